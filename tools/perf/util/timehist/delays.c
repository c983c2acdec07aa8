// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "delays.h"

#define DELAYS_ROW_BITS		5
#define DELAYS_ROW_SIZE		(1 << DELAYS_ROW_BITS)
#define DELAYS_NR_ROWS		(64 - DELAYS_ROW_BITS + 1)

#define FIRST_ROOM		4

static u32 delays__row(u64 delay_ns)
{
	return 64 - DELAYS_ROW_BITS - __builtin_clzll(delay_ns | (DELAYS_ROW_SIZE - 1));
}

/* Rows 0 and 1 count single nanoseconds, and each later row is twice as coarse. */
static u32 delays__shift(u32 row)
{
	return row - !!row;
}

void delays__exit(struct delays *delays)
{
	for (u32 row = 0; delays->rows && row < DELAYS_NR_ROWS; row++)
		free(delays->rows[row]);
	free(delays->rows);
	free(delays->values);
	*delays = (struct delays) {};
}

/* NULL if out of memory. */
static inline u64 *delays__bucket(struct delays *delays, u32 row, u32 column)
{
	if (!delays->rows[row])
		delays->rows[row] = calloc(DELAYS_ROW_SIZE, sizeof(u64));
	return delays->rows[row] ? &delays->rows[row][column] : NULL;
}

/* Counts the values of @from, which may be @delays itself. */
static int delays__count_values(struct delays *delays, const struct delays *from)
{
	u64 *buckets[DELAYS_EXACT];
	u32 nr = from->nr_values;

	if (!delays->rows)
		delays->rows = calloc(DELAYS_NR_ROWS, sizeof(*delays->rows));
	if (!delays->rows)
		return -ENOMEM;
	/* Few of the buckets are in the cache, so all are fetched before any is needed. */
	for (u32 i = 0; i < nr; i++) {
		u64 value = from->values[i];
		u32 row = delays__row(value);

		buckets[i] = delays__bucket(delays, row,
					    (value >> delays__shift(row)) % DELAYS_ROW_SIZE);
		if (!buckets[i])
			return -ENOMEM;
		__builtin_prefetch(buckets[i], 1);
	}
	for (u32 i = 0; i < nr; i++)
		++*buckets[i];
	return 0;
}

static int delays__flush(struct delays *delays)
{
	int err = delays__count_values(delays, delays);

	delays->nr_values = 0;
	return err;
}

int delays__make_room(struct delays *delays)
{
	u32 room = delays->room ? 2 * delays->room : FIRST_ROOM;
	u64 *values;

	if (room > DELAYS_EXACT)
		return delays__flush(delays);
	values = realloc(delays->values, room * sizeof(*values));
	if (!values)
		return -ENOMEM;
	delays->values = values;
	delays->room = room;
	return 0;
}

int delays__merge(struct delays *delays, const struct delays *other)
{
	int err = delays__count_values(delays, other);

	for (u32 row = 0; !err && other->rows && row < DELAYS_NR_ROWS; row++) {
		u64 *counts = other->rows[row] ? delays__bucket(delays, row, 0) : NULL;

		if (other->rows[row] && !counts)
			err = -ENOMEM;
		for (u32 column = 0; counts && column < DELAYS_ROW_SIZE; column++)
			counts[column] += other->rows[row][column];
	}
	if (other->max_ns > delays->max_ns || !delays->nr) {
		delays->max_ns = other->max_ns;
		delays->max_at_ns = other->max_at_ns;
	}
	delays->nr += other->nr;
	delays->total_ns += other->total_ns;
	return err;
}

static int compare_values(const void *a, const void *b)
{
	u64 x = *(const u64 *)a, y = *(const u64 *)b;

	return (x > y) - (x < y);
}

int delays__settle(struct delays *delays)
{
	if (delays->rows)
		return delays__flush(delays);
	if (delays->nr_values > 1)
		qsort(delays->values, delays->nr_values, sizeof(u64), compare_values);
	return 0;
}

static u64 bucket_middle(u32 row, u32 column)
{
	u64 width = 1ULL << delays__shift(row);

	return (row ? DELAYS_ROW_SIZE + column : column) * width + width / 2;
}

u64 delays__percentile(const struct delays *delays, u32 percent)
{
	u64 rank = DIV_ROUND_UP(delays->nr * percent, 100), below = 0;

	if (rank >= delays->nr)
		return delays->max_ns;
	if (!delays->rows)
		return delays->values[rank - 1];
	for (u32 row = 0; row < DELAYS_NR_ROWS; row++) {
		for (u32 column = 0; delays->rows[row] && column < DELAYS_ROW_SIZE; column++) {
			below += delays->rows[row][column];
			if (below >= rank)
				return min(bucket_middle(row, column), delays->max_ns);
		}
	}
	return delays->max_ns;
}
