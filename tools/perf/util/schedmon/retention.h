/* SPDX-License-Identifier: GPL-2.0 */
/* Which incidents to give up. The oldest always go first. */
#ifndef __PERF_SCHEDMON_RETENTION_H
#define __PERF_SCHEDMON_RETENTION_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

struct archive_entry;

/* A member that is 0 sets no limit. */
struct retention {
	unsigned int	max_count;
	u64		max_age_ns;
	u64		max_bytes;
	u64		min_free_bytes;
};

/* An instance's incidents, oldest first, and their surroundings. */
struct retention_state {
	const struct archive_entry	*entries;
	size_t				nr;
	u64				wall_ns;
	u64				free_bytes;
	/* The size of one more that has been written and wants to stay, or 0. */
	u64				new_bytes;
};

/*
 * How many of the oldest to delete. If the new one could not stay even without
 * them all, it is the one to go: -EFBIG or -ENOSPC, by the limit that it breaks.
 * None is deleted for a floor of free space that cannot be reached.
 */
int retention__plan(const struct retention *retention, const struct retention_state *state);

#endif /* __PERF_SCHEDMON_RETENTION_H */
