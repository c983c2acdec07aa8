/* SPDX-License-Identifier: GPL-2.0 */
/* As rdclock(), for any clock. */
#ifndef __PERF_TIMEHIST_CLOCK_H
#define __PERF_TIMEHIST_CLOCK_H

#include <time.h>
#include <linux/time64.h>
#include <linux/types.h>

static inline u64 clock__read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	/* Both time_t and NSEC_PER_SEC may have 32 bits. */
	return (u64)now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

#endif /* __PERF_TIMEHIST_CLOCK_H */
