/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sched event: what every source yields and every consumer takes. Nothing
 * that reads one knows whether it came from a file, a ring, BPF or the window.
 *
 * Facts about a task (process, parent, name, cgroup) are sticky. An event
 * states those it knows and leaves the rest unknown; tasks.h remembers them.
 *
 * An event and all it points to are valid only during the call that delivers it.
 */
#ifndef __PERF_TIMEHIST_EVENT_H
#define __PERF_TIMEHIST_EVENT_H

#include <limits.h>
#include <stdbool.h>
#include <linux/types.h>

struct ip_callchain;
struct perf_record_mmap2;

#define SCHED_COMM_LEN		16
#define SCHED_ID_UNKNOWN	(-1)
/* Not -1, which is the priority of SCHED_DEADLINE. */
#define SCHED_PRIO_UNKNOWN	INT_MIN

/* The kernel's own limits: PID_MAX_LIMIT, and the largest NR_CPUS. Sources enforce them. */
#define SCHED_TID_LIMIT		(4 * 1024 * 1024)
#define SCHED_CPU_LIMIT		8192

enum sched_event_type {
	/*
	 * @curr leaves the CPU in @sw.state and @task takes it. Per-task
	 * context-switch records know one side only: the other's tid is unknown.
	 */
	SCHED_EVENT__SWITCH,
	/* @curr, or an interrupt on top of it (@context), wakes @task. */
	SCHED_EVENT__WAKEUP,
	/* The same, for a task that has never run. */
	SCHED_EVENT__WAKEUP_NEW,
	/* @task moves between run queues while @curr holds this CPU. */
	SCHED_EVENT__MIGRATE,
	/* @curr creates @task, a process or a thread. May be reported twice. */
	SCHED_EVENT__FORK,
	/* @task is called @task.comm from now on. */
	SCHED_EVENT__RENAME,
	/* @task has begun to exit. Its last switch is still to come. */
	SCHED_EVENT__EXIT,
	/* @task takes @crash.signal, whose action is to dump core. */
	SCHED_EVENT__CRASH,
	/* Facts about @task, which exists already. Nothing happened to it. */
	SCHED_EVENT__TASK,
	/* The cgroup with the id @cgroup is at @cgroup_path. */
	SCHED_EVENT__CGROUP,
	/* The process @task.tgid has the executable mapping @map. */
	SCHED_EVENT__MAP,
	/* @curr was seen holding the CPU by some event that we do not decode. */
	SCHED_EVENT__RUNNING,
	/* The kernel dropped @lost.count events of this CPU since its previous one. */
	SCHED_EVENT__LOST,
	/* Nothing is known of this CPU from now on, because of @off.reason. */
	SCHED_EVENT__CPU_OFF,
	/* This CPU's events are complete from now on. Its first event implies as much. */
	SCHED_EVENT__CPU_ON,
	SCHED_EVENT__NR_TYPES,
};

enum sched_context {
	SCHED_CONTEXT__TASK,
	SCHED_CONTEXT__SOFTIRQ,
	SCHED_CONTEXT__HARDIRQ,
};

enum sched_off_reason {
	SCHED_OFF__OFFLINE,
	SCHED_OFF__RECORDER_DOWN,
	/* The stored events are damaged, or were overwritten before they were read. */
	SCHED_OFF__UNREADABLE,
	SCHED_OFF__NR_REASONS,
};

struct sched_actor {
	/* As the tracepoints count them; 0 is the idle task of the event's CPU. */
	s32		tid;
	s32		tgid;
	s32		prio;
	/* NULL, or SCHED_COMM_LEN readable bytes with anything after the first NUL. */
	const char	*comm;
};

#define SCHED_ACTOR_UNKNOWN ((struct sched_actor) {	\
	.tid = SCHED_ID_UNKNOWN,			\
	.tgid = SCHED_ID_UNKNOWN,			\
	.prio = SCHED_PRIO_UNKNOWN,			\
})

struct sched_event {
	/* TASK, CGROUP and MAP have no place in time: they may carry 0. */
	u64				time_ns;
	u32				cpu;
	u8				type;		/* enum sched_event_type */
	u8				context;	/* enum sched_context */
	/* The task on the CPU, and the one that the event is about. */
	struct sched_actor		curr;
	struct sched_actor		task;
	/* Of @task for TASK, of @curr for the rest; 0 if unknown. */
	u64				cgroup;
	/* @curr's stack as the kernel walked it, or NULL. */
	const struct ip_callchain	*callchain;
	union {
		struct {
			/* The kernel's letter: R S D T t X Z P I. */
			char		state;
			/* R+: preempted in the kernel, whatever it was about to do. */
			bool		preempted;
		} sw;
		struct {
			/* A hint, or -1: sched_waking fires before the CPU is chosen. */
			s32		target_cpu;
		} wakeup;
		struct {
			u32		orig_cpu;
			u32		dest_cpu;
		} migrate;
		struct {
			bool		exec;
		} rename;
		struct {
			s32		signal;
		} crash;
		struct {
			/* The parent as perf has it: for a thread, its own process. */
			s32		ppid;
		} facts;
		struct {
			u64		count;
		} lost;
		struct {
			u8		reason;		/* enum sched_off_reason */
		} off;
		const char			*cgroup_path;
		/* Up to the NUL of the file name; a sample id need not follow. */
		const struct perf_record_mmap2	*map;
	};
};

#endif /* __PERF_TIMEHIST_EVENT_H */
