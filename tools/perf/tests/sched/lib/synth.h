/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A source that simulates a scheduler. The same options give the same events,
 * and they are consistent: only a queued task runs, only a sleeper is woken.
 * Each CPU begins idle, and no two events have the same time.
 */
#ifndef __PERF_TESTS_SCHED_SYNTH_H
#define __PERF_TESTS_SCHED_SYNTH_H

#include <stdbool.h>
#include <linux/types.h>

struct sched_source;

struct synth_options {
	u32	seed;
	u32	nr_cpus;
	/* Alive at any time. Every fourth starts a process, whose threads follow it. */
	u32	nr_tasks;
	/* It stops at the first step that reaches this many, TASK events aside. */
	u64	nr_events;
	/* Tasks exit, are renamed, and are born with pids that were used before. */
	bool	churn;
	/* Now and then a CPU's events are dropped for a while, then a LOST event says so. */
	bool	losses;
	/* A RUNNING event precedes each switch, as sched_stat_runtime does. */
	bool	running;
};

/* NULL if out of memory. */
struct sched_source *synth__new(const struct synth_options *options);

#endif /* __PERF_TESTS_SCHED_SYNTH_H */
