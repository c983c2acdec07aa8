/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_BUILTIN_SCHED_TIMEHIST_H
#define __PERF_BUILTIN_SCHED_TIMEHIST_H

#include <stdbool.h>

struct option;

/* @parent is the options of perf sched, which also work after the verb; @force is its -f. */
int cmd_sched_timehist(int argc, const char **argv, const struct option *parent,
		       const bool *force);
int cmd_sched_timehist_live(int argc, const char **argv);

#endif /* __PERF_BUILTIN_SCHED_TIMEHIST_H */
