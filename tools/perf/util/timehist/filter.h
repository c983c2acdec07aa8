/* SPDX-License-Identifier: GPL-2.0 */
/* The tasks, CPUs, priorities and time that the options select. */
#ifndef __PERF_TIMEHIST_FILTER_H
#define __PERF_TIMEHIST_FILTER_H

#include "source.h"
#include "tasks.h"

struct timehist_options;

/* Numbers as in "1,4-7". With no ranges it holds every number. */
struct number_set {
	u32		nr;
	struct number_range {
		s32	first;
		s32	last;
	}		*ranges;
};

struct timehist_filter {
	struct number_set	pids;
	struct number_set	tids;
	struct number_set	cpus;
	struct number_set	prios;
	/* The globs, each ending in a NUL, then an empty one; or NULL. */
	char			*comms;
	/* Both included. They are 0 and ~0 where no limit is set. */
	u64			start_ns;
	u64			end_ns;
};

/* Failures are reported. timehist_filter__exit() is safe after one. */
int timehist_filter__init(struct timehist_filter *filter, const struct timehist_options *options);
void timehist_filter__exit(struct timehist_filter *filter);

/* Reads the text of --time, which may be NULL, once the source's clocks are known. */
int timehist_filter__set_time(struct timehist_filter *filter, const char *text,
			      const struct sched_source_info *info);

/* Fails if -C selects none of a source's CPUs; @nr_cpus is 0 if it does not know them. */
int timehist_filter__check_cpus(const struct timehist_filter *filter, u32 nr_cpus);

/* By -p, -t and --comm. The answer holds until the task's version changes. */
bool timehist_filter__task(const struct timehist_filter *filter, const struct sched_task *task);

static inline bool number_set__has(const struct number_set *set, s32 number)
{
	for (u32 i = 0; i < set->nr; i++) {
		if (number >= set->ranges[i].first && number <= set->ranges[i].last)
			return true;
	}
	return !set->nr;
}

#endif /* __PERF_TIMEHIST_FILTER_H */
