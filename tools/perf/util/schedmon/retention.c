// SPDX-License-Identifier: GPL-2.0
#include "retention.h"

#include <errno.h>
#include "archive.h"

static bool over(u64 value, u64 limit)
{
	return limit && value > limit;
}

int retention__plan(const struct retention *retention, const struct retention_state *state)
{
	u64 floor_bytes = retention->min_free_bytes, free_bytes = state->free_bytes;
	size_t count = state->nr + !!state->new_bytes, doomed;
	u64 old_bytes = 0;

	for (size_t i = 0; i < state->nr; i++)
		old_bytes += state->entries[i].size_bytes;

	if (over(state->new_bytes, retention->max_bytes))
		return -EFBIG;
	if (free_bytes + old_bytes < floor_bytes) {
		if (state->new_bytes)
			return -ENOSPC;
		floor_bytes = 0;
	}

	for (doomed = 0; doomed < state->nr; doomed++) {
		const struct archive_entry *entry = &state->entries[doomed];
		/* The clock may have been set back since. */
		u64 age_ns = state->wall_ns > entry->wall_ns ? state->wall_ns - entry->wall_ns : 0;

		if (!over(count - doomed, retention->max_count) &&
		    !over(age_ns, retention->max_age_ns) &&
		    !over(old_bytes + state->new_bytes, retention->max_bytes) &&
		    free_bytes >= floor_bytes)
			break;
		old_bytes -= entry->size_bytes;
		free_bytes += entry->size_bytes;
	}
	return doomed;
}
