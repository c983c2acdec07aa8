/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded random numbers that are the same on every machine: POSIX fixes nrand48(). */
#ifndef __PERF_TESTS_SCHED_RANDOM_H
#define __PERF_TESTS_SCHED_RANDOM_H

#include <stdlib.h>
#include <linux/types.h>

struct random {
	unsigned short state[3];
};

static inline struct random random__new(u32 seed)
{
	return (struct random) { { 0x330e, seed & 0xffff, seed >> 16 } };
}

/* A number from 0 to @limit - 1, where @limit is at most 2^31. */
static inline u32 random__below(struct random *random, u32 limit)
{
	return ((u64)nrand48(random->state) * limit) >> 31;
}

#endif /* __PERF_TESTS_SCHED_RANDOM_H */
