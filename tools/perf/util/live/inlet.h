/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the events of every back end pass on their way to the session's owner.
 * It counts them, keeps time from running backwards, and keeps the watched tree,
 * the cgroups and the address spaces as of the event being delivered.
 */
#ifndef __PERF_LIVE_INLET_H
#define __PERF_LIVE_INLET_H

#include "util/timehist/source.h"
#include "cgroups.h"

struct live_scope;
struct sched_stacks;

struct live_inlet {
	struct sched_sink	sink;
	struct sched_sink	*owner;
	/* What happened before the first is dropped, and before the second is late. */
	u64			start_ns;
	u64			complete_ns;
	/* As in struct live_stats. */
	u64			events;
	u64			lost;
	u64			late;
	struct live_scope	*scope;
	/* NULL without stacks. */
	struct sched_stacks	*stacks;
	struct live_cgroups	cgroups;
};

/* @cgroup is the watched one, or NULL. Call live_inlet__exit() even if this fails. */
int live_inlet__init(struct live_inlet *inlet, const char *cgroup);
/* Also takes an inlet that is all zeroes. */
void live_inlet__exit(struct live_inlet *inlet);

#endif /* __PERF_LIVE_INLET_H */
