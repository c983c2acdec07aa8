/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the stalls in a recording and explains them. */
#ifndef __PERF_TIMEHIST_WHY_H
#define __PERF_TIMEHIST_WHY_H

#include <stdbool.h>
#include <stdio.h>

struct sched_source;

/*
 * Each string is as the user typed it, or NULL. With none, the stall is the one
 * that the source was saved for (its focus), or else the worst few.
 */
struct why_options {
	const char	*tid;
	const char	*pid;
	const char	*comm;
	const char	*at;
	bool		json;
};

/*
 * Reads @source to its end and writes the explanation to @out. Returns 0, or a
 * negative errno that it has reported. After -EBADMSG, @out still explains
 * what was readable.
 */
int why__explain(struct sched_source *source, const struct why_options *options, FILE *out);

#endif /* __PERF_TIMEHIST_WHY_H */
