/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A source that tells a short story. Its lines end in a newline or ';', and
 * need not be in time order:
 *
 *	task TID PID NAME [PRIO [CGROUP [PPID]]]	before any line that names TID
 *	MS CPU switch STATE TID [FRAME<FRAME...]	the CPU's task leaves; 0 is idle
 *	MS CPU wake|irq|softirq TID			by that task, or on top of it
 *	MS CPU fork TID					and its first wakeup
 *	MS CPU migrate TID DEST				out of this CPU's queue
 *	MS CPU rename NAME | exit | crash SIGNAL	the CPU's task
 *	MS CPU lost COUNT TID				TID holds the CPU afterwards
 *
 * Time 0 is at 100 s, and at noon UTC on 2025-01-01. Every CPU is idle then.
 */
#ifndef __PERF_TESTS_SCHED_STORY_H
#define __PERF_TESTS_SCHED_STORY_H

#include <linux/time64.h>

#define STORY_START_NS (100 * (u64)NSEC_PER_SEC)

struct sched_source;

/* NULL, with a message, if a line is wrong. */
struct sched_source *story__new(const char *script);

#endif /* __PERF_TESTS_SCHED_STORY_H */
