/* SPDX-License-Identifier: GPL-2.0 */
/* perf sched timehist live: a live session, written out by a report as it happens. */
#ifndef __PERF_LIVE_FOLLOW_H
#define __PERF_LIVE_FOLLOW_H

#include "util/timehist/options.h"
#include "session.h"

struct live_follow_options {
	struct timehist_options	show;
	struct live_options	capture;
	/* 0, or how often to write a summary and start afresh. */
	u64			interval_ns;
	/* Shows the tasks outside the watched tree too. */
	bool			all_tasks;
};

/*
 * Runs until SIGINT, SIGTERM or SIGHUP, until the watched processes have ended, or
 * until the reader goes. Returns the exit code of a command that ended by itself,
 * or 0, or a negative errno that it has reported. Leaves those signals blocked.
 */
int live_follow__run(const struct live_follow_options *options);

#endif /* __PERF_LIVE_FOLLOW_H */
