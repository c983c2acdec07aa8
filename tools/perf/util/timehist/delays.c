// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "delays.h"

void delays__exit(struct delays *delays)
{
	for (u32 row = 0; delays->rows && row < DELAYS_NR_ROWS; row++)
		free(delays->rows[row]);
	free(delays->rows);
	free(delays->values);
	*delays = (struct delays) {};
}

static int delays__count(struct delays *delays, u32 row, u32 column, u64 count)
{
	if (!delays->rows[row])
		delays->rows[row] = calloc(DELAYS_ROW_SIZE, sizeof(u64));
	if (!delays->rows[row])
		return -ENOMEM;
	delays->rows[row][column] += count;
	return 0;
}

static int delays__count_values(struct delays *delays, const u64 *values, u64 nr)
{
	int err = 0;

	for (u64 i = 0; i < nr && !err; i++) {
		u32 row = delays__row(values[i]);

		err = delays__count(delays, row, delays__column(values[i], row), 1);
	}
	return err;
}

static int delays__use_buckets(struct delays *delays)
{
	int err;

	if (delays->rows)
		return 0;
	delays->rows = calloc(DELAYS_NR_ROWS, sizeof(*delays->rows));
	if (!delays->rows)
		return -ENOMEM;
	err = delays__count_values(delays, delays->values, delays->nr);
	zfree(&delays->values);
	return err;
}

int delays__store(struct delays *delays, u64 delay_ns)
{
	u64 nr = delays->nr;

	if (delays->rows || nr >= DELAYS_EXACT)
		return delays__use_buckets(delays) ?: delays__count_values(delays, &delay_ns, 1);

	/* The array is full whenever its length is a power of two. */
	if (!(nr & (nr - 1))) {
		u64 *values = realloc(delays->values, (nr ? 2 * nr : 1) * sizeof(*values));

		if (!values)
			return -ENOMEM;
		delays->values = values;
	}
	delays->values[nr] = delay_ns;
	return 0;
}

int delays__merge(struct delays *delays, const struct delays *other)
{
	int err = delays__use_buckets(delays);

	if (!err && !other->rows)
		err = delays__count_values(delays, other->values, other->nr);
	for (u32 row = 0; other->rows && row < DELAYS_NR_ROWS; row++) {
		for (u32 column = 0; other->rows[row] && column < DELAYS_ROW_SIZE; column++)
			err = err ?: delays__count(delays, row, column, other->rows[row][column]);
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

static u64 bucket_middle(u32 row, u32 column)
{
	u64 width = 1ULL << delays__shift(row);

	return (row ? DELAYS_ROW_SIZE + column : column) * width + width / 2;
}

u64 delays__percentile(struct delays *delays, u32 percent)
{
	u64 rank = DIV_ROUND_UP(delays->nr * percent, 100), below = 0;

	if (rank >= delays->nr)
		return delays->max_ns;
	if (!delays->rows) {
		qsort(delays->values, delays->nr, sizeof(u64), compare_values);
		return delays->values[rank - 1];
	}
	for (u32 row = 0; row < DELAYS_NR_ROWS; row++) {
		for (u32 column = 0; delays->rows[row] && column < DELAYS_ROW_SIZE; column++) {
			below += delays->rows[row][column];
			if (below >= rank)
				return min(bucket_middle(row, column), delays->max_ns);
		}
	}
	return delays->max_ns;
}
