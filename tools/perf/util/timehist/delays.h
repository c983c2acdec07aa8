/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The distribution of some delays, in bounded memory. The first DELAYS_EXACT are
 * kept as they are. Beyond that they are counted in 32 buckets to a power of
 * two, so that a percentile is within 1/64 of the truth. All zeroes is empty.
 */
#ifndef __PERF_TIMEHIST_DELAYS_H
#define __PERF_TIMEHIST_DELAYS_H

#include <linux/compiler.h>
#include <linux/types.h>

#define DELAYS_EXACT		128
#define DELAYS_ROW_BITS		5
#define DELAYS_ROW_SIZE		(1 << DELAYS_ROW_BITS)
#define DELAYS_NR_ROWS		(64 - DELAYS_ROW_BITS + 1)

struct delays {
	u64	nr;
	u64	total_ns;
	u64	max_ns;
	/* When the longest one ended. */
	u64	max_at_ns;
	/* A row of counts for each power of two that has occurred; NULL while values are kept. */
	u64	**rows;
	u64	*values;
};

void delays__exit(struct delays *delays);

/* The smallest delay that @percent of them do not exceed. There must be some. */
u64 delays__percentile(struct delays *delays, u32 percent);

/* These return 0 or -ENOMEM. */
int delays__merge(struct delays *delays, const struct delays *other);
int delays__store(struct delays *delays, u64 delay_ns);

static inline u32 delays__row(u64 delay_ns)
{
	return 64 - DELAYS_ROW_BITS - __builtin_clzll(delay_ns | (DELAYS_ROW_SIZE - 1));
}

/* Rows 0 and 1 count single nanoseconds, and each later row is twice as coarse. */
static inline u32 delays__shift(u32 row)
{
	return row - !!row;
}

static inline u32 delays__column(u64 delay_ns, u32 row)
{
	return (delay_ns >> delays__shift(row)) % DELAYS_ROW_SIZE;
}

static inline int delays__add(struct delays *delays, u64 delay_ns, u64 at_ns)
{
	u32 row = delays__row(delay_ns);

	if (likely(delays->rows && delays->rows[row])) {
		delays->rows[row][delays__column(delay_ns, row)]++;
	} else {
		int err = delays__store(delays, delay_ns);

		if (err)
			return err;
	}
	if (unlikely(delay_ns > delays->max_ns || !delays->nr)) {
		delays->max_ns = delay_ns;
		delays->max_at_ns = at_ns;
	}
	delays->nr++;
	delays->total_ns += delay_ns;
	return 0;
}

#endif /* __PERF_TIMEHIST_DELAYS_H */
