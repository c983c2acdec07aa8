/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Watches the events, through the engine, for the conditions of --on.
 *
 * A stall fires once: when it ends, or as soon as a tick finds that it has
 * lasted too long already. The recorder and what it starts to save an incident
 * never fire, or each incident could bring on the next.
 */
#ifndef __PERF_SCHEDMON_TRIGGER_H
#define __PERF_SCHEDMON_TRIGGER_H

#include "util/timehist/engine.h"
#include "util/timehist/filter.h"
#include "incident.h"

/* Delays up to 2^i ns, and above half that, are counted in @buckets[i]. */
struct delay_histogram {
	u64	buckets[64];
	u64	sum_ns;
};

/* Which tasks may fire. */
struct trigger_scope {
	/* Globs for the name of a thread or its process, as for timehist's --comm; or NULL. */
	const char	*comm;
	/* Whether @tid is in the watched tree; NULL if the whole machine is watched. */
	bool		(*watches)(void *ctx, s32 tid);
	/* The recorder's thread, as the events count it. */
	s32		(*own_tid)(void *ctx);
	void		*ctx;
};

struct trigger_sample;

struct triggers {
	/* Its sink takes the events. */
	struct sched_engine		engine;
	/* Complete after each tick. */
	struct delay_histogram		delays;

	/* Private. */
	struct sched_observer		observer;
	/* For each kind of stall, the longest that does not fire; and the least of those. */
	u64				limit_ns[TRIGGER__NR_STALLS];
	u64				least_ns;
	u64				scanned_ns;
	/* The bucket that lacks the latest delay, or else @no_bucket. */
	u64				*owed;
	u64				no_bucket;
	const struct conditions		*conditions;
	struct trigger_scope		scope;
	struct timehist_filter		names;
	struct incident_gate		*gate;
	/* Samples waiting for the events to catch up; see triggers__sampled(). */
	struct trigger_sample		*samples;
	size_t				nr_samples;
	size_t				max_samples;
	size_t				next_sample;
};

/* @conditions and @gate must outlive @triggers. Exiting is safe after a failure. */
int triggers__init(struct triggers *triggers, const struct conditions *conditions,
		   const struct trigger_scope *scope, struct incident_gate *gate);
void triggers__exit(struct triggers *triggers);

/*
 * The persistent event @name took a sample. Whether its task is watched, and its
 * name, are known only when the events reach that time, so it waits for them.
 * Samples must come in time order.
 */
void triggers__sampled(struct triggers *triggers, const char *name, u64 time_ns, s32 tid);

/* The sink has had every event up to @now_ns. */
void triggers__tick(struct triggers *triggers, u64 now_ns);

#endif /* __PERF_SCHEDMON_TRIGGER_H */
