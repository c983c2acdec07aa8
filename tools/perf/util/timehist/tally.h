/* SPDX-License-Identifier: GPL-2.0 */
/* Adds up time by key, to find who has the largest share. */
#ifndef __PERF_TIMEHIST_TALLY_H
#define __PERF_TIMEHIST_TALLY_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>
#include "id-map.h"

struct tally_entry {
	long	key;
	u64	sum_ns;
	u32	count;
	/* The end of the latest span. */
	u64	last_ns;
};

/* Starts as zeroes. Running out of memory sticks in ->err, and later spans are dropped. */
struct tally {
	struct tally_entry	*entries;
	size_t			nr;
	int			err;

	/* Private. */
	size_t			capacity;
	struct hashmap		indexes;
};

void tally__add(struct tally *tally, long key, u64 length_ns, u64 end_ns);
/* All zeroes if @key was never added. */
struct tally_entry tally__get(const struct tally *tally, long key);
/* Puts the largest sums first. Only ->entries may be used afterwards. */
void tally__sort(struct tally *tally);
/* Returns ->err. */
int tally__exit(struct tally *tally);

#endif /* __PERF_TIMEHIST_TALLY_H */
