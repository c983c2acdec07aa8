/* SPDX-License-Identifier: GPL-2.0 */
/* A bit for every possible tid: half a MiB, of which only the pages written to take memory. */
#ifndef __PERF_LIVE_TID_SET_H
#define __PERF_LIVE_TID_SET_H

#include <stdbool.h>
#include <linux/bitmap.h>
#include <linux/bitops.h>
#include "util/timehist/event.h"

struct tid_set {
	DECLARE_BITMAP(bits, SCHED_TID_LIMIT);
};

/* The idle task and unknown ids are in no set. */
static inline bool tid_set__has(const struct tid_set *set, s32 tid)
{
	return tid > 0 && tid < SCHED_TID_LIMIT && test_bit(tid, set->bits);
}

static inline void tid_set__put(struct tid_set *set, s32 tid, bool member)
{
	if (tid > 0 && tid < SCHED_TID_LIMIT && test_bit(tid, set->bits) != member)
		set->bits[BIT_WORD(tid)] ^= BIT_MASK(tid);
}

#endif /* __PERF_LIVE_TID_SET_H */
