/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tracepoints of a dump. They have the kernel's names for events and
 * fields, which is how readers find them, but one layout on every kernel.
 */
#ifndef __PERF_TIMEHIST_DATA_TRACEPOINTS_H
#define __PERF_TIMEHIST_DATA_TRACEPOINTS_H

#include <stddef.h>
#include <linux/types.h>
#include "event.h"

enum data_tracepoint_type {
	DATA_TRACEPOINT__SWITCH,
	DATA_TRACEPOINT__WAKING,
	DATA_TRACEPOINT__WAKEUP_NEW,
	DATA_TRACEPOINT__MIGRATE,
	/* Not PERF_RECORD_EXIT, at which stock perf forgets a name before the last switch. */
	DATA_TRACEPOINT__EXIT,
	DATA_TRACEPOINT__SIGNAL,
	/* Ours: CPU_OFF and CPU_ON, and RUNNING. */
	DATA_TRACEPOINT__COVERAGE,
	DATA_TRACEPOINT__RUNNING,
	DATA_TRACEPOINT__NR_TYPES,
};

/* A kernel's ids count up from 0, so those of added events stay below these. */
#define DATA_TRACEPOINT_FIRST_ID	65000

/* The kernel's bits of common_flags. */
#define DATA_FLAG_HARDIRQ		0x08
#define DATA_FLAG_SOFTIRQ		0x10

struct raw_common {
	u16	type;
	u8	flags;
	u8	preempt_count;
	s32	pid;
};

struct raw_task {
	char	comm[SCHED_COMM_LEN];
	s32	pid;
	s32	prio;
};

struct raw_switch {
	struct raw_common	common;
	struct raw_task		prev;
	u32			prev_state;
	struct raw_task		next;
};

struct raw_wakeup {
	struct raw_common	common;
	struct raw_task		task;
	s32			target_cpu;
};

struct raw_migrate {
	struct raw_common	common;
	struct raw_task		task;
	u32			orig_cpu;
	u32			dest_cpu;
};

struct raw_about {
	struct raw_common	common;
	struct raw_task		task;
};

struct raw_signal {
	struct raw_common	common;
	s32			sig;
	u32			sa_handler;
};

struct raw_coverage {
	struct raw_common	common;
	u32			covered;
	u32			reason;
};

struct data_field {
	const char	*type;
	const char	*name;
	u32		offset;
	u32		size;
};

#define DATA_FIELD(type, name, raw, member) \
	{ type, name, offsetof(struct raw, member), sizeof(((struct raw *)0)->member) }

struct data_tracepoint {
	const char		*system;
	const char		*name;
	/* Those after the common ones; ended by an empty one. */
	struct data_field	fields[8];
	const char		*print;
	/* The enum sched_feature bits that a source must have for it to be written. */
	u32			features;
};

extern const struct data_tracepoint data_tracepoints[DATA_TRACEPOINT__NR_TYPES];

/* The text of a tracefs format file for the caller to free, or NULL. */
char *data_tracepoint__format(const struct data_tracepoint *tracepoint, u16 id);

/* The value of prev_state for a SWITCH event. */
static inline u32 data_tracepoint__state(const struct sched_event *event)
{
	static const u8 bits[1 << 8] = {
		['S'] = 0x01, ['D'] = 0x02, ['T'] = 0x04, ['t'] = 0x08,
		['X'] = 0x10, ['Z'] = 0x20, ['P'] = 0x40, ['I'] = 0x80,
	};

	return event->sw.preempted ? 0x100 : bits[(u8)event->sw.state];
}

#endif /* __PERF_TIMEHIST_DATA_TRACEPOINTS_H */
