/* SPDX-License-Identifier: GPL-2.0 */
/* Stalls and their causes, as facts. why-text.c and why-json.c put them into words. */
#ifndef __PERF_TIMEHIST_STALL_H
#define __PERF_TIMEHIST_STALL_H

#include <linux/time64.h>
#include "timeline.h"

struct timehist_filter;

/* Anything shorter is the scheduler at work. */
#define STALL_MIN_NS		NSEC_PER_MSEC
/* How far a stall may lie from the moment asked for, and before a crash. */
#define STALL_NEAR_NS		NSEC_PER_SEC
#define STALL_CRASH_NEAR_NS	(5ULL * NSEC_PER_SEC)
/* The most wakers to follow. */
#define STALL_MAX_CHAIN		6

#define STALL_MAX_STALLS	5
#define STALL_MAX_CRASHES	3
#define STALL_MAX_HOLDERS	4
#define STALL_MAX_WAKERS	3

#define KERNEL_PRIO_NICE_0	120
/* Those below are real-time priorities. */
#define KERNEL_PRIO_NICE_MIN	100

struct stall_holder {
	enum stall_holder_kind {
		HOLDER__THREAD,
		/* @count threads of the process @task. */
		HOLDER__PROCESS,
		/* @count new processes that descend from @task. */
		HOLDER__BURST,
		HOLDER__NR_KINDS,
	}				kind;
	const struct timeline_task	*task;
	u32				count;
	u64				held_ns;
	/* The thread that held the CPU longest, the time to name it by, and its priority. */
	const struct timeline_task	*leading;
	u64				named_ns;
	s32				prio;
	/* All of a burst's processes have ended, each soon after its start. */
	bool				short_lived;
};

/* The time spent runnable. The holders and the four lengths after them add up to it. */
struct stall_queue {
	/* Where it waited longest, or -1; and in how many queues it waited. */
	s32			cpu;
	u32			nr_cpus;
	s32			prio;

	struct stall_holder	holders[STALL_MAX_HOLDERS];
	u32			nr_holders;
	/* The threads that are in none of the holders. */
	u32			nr_others;
	u64			others_ns;
	/* It was likely not allowed to run, so whoever ran then was not in its way. */
	u64			throttled_ns;
	/* Brief idling, as when a CPU wakes up. */
	u64			idle_ns;
	u64			unknown_ns;

	/* The part of throttled_ns in which the CPU did idle. */
	u64			throttled_idle_ns;
	enum timeline_reason	unknown_reason;
	/* Another cgroup whose tasks held the CPU for most of the time, or NULL. */
	const char		*neighbour;
	u64			neighbour_ns;
};

struct stall_waker {
	enum span_waker			kind;
	/* For WAKER__TASK; and what it did during these sleeps, if they are long enough to ask. */
	const struct timeline_task	*task;
	struct stall_account		*account;
	u32				count;
	u64				slept_ns;
	u64				last_ns;
};

/* The time spent in one kind of sleep. The wakers and others_ns add up to it. */
struct stall_sleep {
	u32				count;
	struct stall_waker		wakers[STALL_MAX_WAKERS];
	u32				nr_wakers;
	u64				others_ns;
	/* Where it slept longest, or NULL. */
	const struct sched_stack	*stack;
	u64				stack_ns;
};

/* What a thread did in some stretches of time. The parts add up to total_ns. */
struct stall_account {
	const struct timeline_task	*task;
	u64				last_ns;
	u64				total_ns;
	u64				part_ns[SPAN__NR_KINDS];
	enum timeline_reason		unknown_reason;
	struct stall_queue		queue;
	struct stall_sleep		sleeps[SPAN__NR_KINDS - SPAN__BLOCKED];
};

static inline const struct stall_sleep *stall_account__sleep(const struct stall_account *account,
							     enum span_kind kind)
{
	return &account->sleeps[kind - SPAN__BLOCKED];
}

struct stall {
	const struct timeline_task	*task;
	u64				start_ns;
	u64				end_ns;
	/* It is what the thread did at the moment asked for, and maybe no stall at all. */
	bool				asked_for;
	/* It may have begun earlier; it had not ended when the events did. */
	bool				open_start;
	bool				open_end;
	struct stall_account		*account;

	/* Private: the rank, and the waker whose stall this one passes on. */
	u64				score;
	const struct timeline_task	*behind;
};

struct stall_query {
	/* Its tasks count, and its times do not. */
	const struct timehist_filter	*filter;
	/* Stalls must overlap these. */
	u64				from_ns;
	u64				to_ns;
	/* A moment of interest, or 0. */
	u64				at_ns;
	/* A thread whose wait or crash at that moment comes first whatever else there is, or 0. */
	s32				focus_tid;
};

struct stall_report {
	const struct timeline		*timeline;
	const struct stall_query	*query;
	/* The threads that the query selects. */
	size_t				nr_threads;
	/* If it picks tasks: those first seen after half of the recording, and the latest. */
	size_t				nr_unseen;
	const struct timeline_task	*unseen;
	u64				unseen_ns;
	/* The worst first. */
	struct stall			stalls[STALL_MAX_STALLS];
	u32				nr_stalls;
	/* The one in focus, then the latest. */
	const struct timeline_crash	*crashes[STALL_MAX_CRASHES];
	u32				nr_crashes;
	size_t				nr_more_crashes;

	/* Private: the query's thread in focus, and the thread that it selects if that is one. */
	const struct timeline_task	*focus;
	const struct timeline_task	*only;
};

/* Asks about what an incident was saved for, unless the filter wants other tasks or times. */
void stall_query__focus(struct stall_query *query, const struct sched_source_info *info);
bool stall_query__picks_tasks(const struct stall_query *query);

/* Returns 0, or -ENOMEM, which it has reported. Call stall_report__exit() in either case. */
int stall_report__init(struct stall_report *report, const struct timeline *timeline,
		       const struct stall_query *query);
void stall_report__exit(struct stall_report *report);

/* The crash of @stall's process, if it came soon after the stall. */
const struct timeline_crash *stall__crash(const struct stall *stall);

/* NULL without memory. */
struct stall_account *stall_account__new(const struct timeline *timeline,
					 const struct timeline_task *task, u64 from_ns, u64 to_ns);
void stall_account__delete(struct stall_account *account);

#endif /* __PERF_TIMEHIST_STALL_H */
