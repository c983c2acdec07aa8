/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_TIMEHIST_SAMPLE_EXIT_H
#define __PERF_TIMEHIST_SAMPLE_EXIT_H

#include <stdlib.h>
#include "util/sample.h"

#define sample__free_regs(regs)	free(_Generic(regs, struct regs_dump *: regs, default: NULL))

/*
 * Follows evsel__parse_sample(), even one that failed. Later releases of 6.12.y
 * allocate the registers; earlier ones embed them, and lack perf_sample__exit().
 */
static inline void sample__exit(struct perf_sample *sample)
{
	sample__free_regs(sample->user_regs);
	sample__free_regs(sample->intr_regs);
}

#endif /* __PERF_TIMEHIST_SAMPLE_EXIT_H */
