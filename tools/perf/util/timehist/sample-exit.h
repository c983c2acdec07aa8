/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_TIMEHIST_SAMPLE_EXIT_H
#define __PERF_TIMEHIST_SAMPLE_EXIT_H

#include <stdlib.h>
#include "util/sample.h"

/*
 * Follows evsel__parse_sample(), even one that failed. Later releases of 6.12.y
 * allocate the registers; earlier ones embed them, and lack perf_sample__exit().
 */
static inline void sample__exit(struct perf_sample *sample)
{
	if (__builtin_types_compatible_p(typeof(sample->user_regs), struct regs_dump))
		return;
	free(*(struct regs_dump **)&sample->user_regs);
	free(*(struct regs_dump **)&sample->intr_regs);
}

#endif /* __PERF_TIMEHIST_SAMPLE_EXIT_H */
