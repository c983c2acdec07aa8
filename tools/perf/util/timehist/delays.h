/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The distribution of some delays, in bounded memory. The first DELAYS_EXACT are
 * kept as they are. Beyond that they are counted in 32 buckets to a power of
 * two, so that a percentile is within 1/64 of the truth. All zeroes is empty.
 */
#ifndef __PERF_TIMEHIST_DELAYS_H
#define __PERF_TIMEHIST_DELAYS_H

#include <errno.h>
#include <linux/compiler.h>
#include <linux/types.h>

#define DELAYS_EXACT 128

struct delays {
	/*
	 * The latest delays, not yet in the buckets. Counting them in batches keeps
	 * the buckets of hundreds of tasks from crowding the cache.
	 */
	u64	*values;
	u32	nr_values;
	u32	room;
	u64	nr;
	u64	total_ns;
	u64	max_ns;
	/* When the longest one ended. */
	u64	max_at_ns;
	/* A row of counts for each power of two that has occurred; NULL until it is needed. */
	u64	**rows;
};

void delays__exit(struct delays *delays);

/* These return 0 or -ENOMEM. */
int delays__merge(struct delays *delays, const struct delays *other);
int delays__make_room(struct delays *delays);

static inline int delays__add(struct delays *delays, u64 delay_ns, u64 at_ns)
{
	if (unlikely(delays->nr_values == delays->room) && delays__make_room(delays))
		return -ENOMEM;
	delays->values[delays->nr_values++] = delay_ns;
	if (unlikely(delay_ns > delays->max_ns || !delays->nr)) {
		delays->max_ns = delay_ns;
		delays->max_at_ns = at_ns;
	}
	delays->nr++;
	delays->total_ns += delay_ns;
	return 0;
}

/* Call it after adding, and before asking for percentiles. */
int delays__settle(struct delays *delays);
/* The smallest delay that @percent of them do not exceed. There must be some. */
u64 delays__percentile(const struct delays *delays, u32 percent);

#endif /* __PERF_TIMEHIST_DELAYS_H */
