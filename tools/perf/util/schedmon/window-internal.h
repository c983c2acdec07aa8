/* SPDX-License-Identifier: GPL-2.0 */
/* What the window's writer and its readers share. */
#ifndef __PERF_SCHEDMON_WINDOW_INTERNAL_H
#define __PERF_SCHEDMON_WINDOW_INTERNAL_H

#include "store.h"
#include "window.h"

#define WINDOW_FILE	"window"

/* The note in the store's state: the latest writer's limits, and its source's info. */
struct window_note {
	struct window_limits	limits;
	u64			total_unstored;
	/* When the last writer with stacks stopped, if this one has none. */
	u64			stacks_until_ns;
	u64			clock_ns;
	u64			wall_ns;
	u32			features;
	u32			nr_cpus;
	u32			nr_cpus_online;
	char			hostname[68];
	char			release[68];
	char			boot_id[44];
	/* The latest interruption ended at @resumed_ns; see window_note__horizon(). */
	u64			resumed_ns;
	u64			held_from_ns;
	u64			held_until_ns;
	/* The time since @held_from_ns in which there was no writer. */
	u64			down_ns;
};

_Static_assert(sizeof(struct window_note) <= STORE_NOTE_BYTES, "the note does not fit");

/* With its strings ended, and its numbers within their limits. */
void window_note__read(struct window_note *note, const struct store *store);

/*
 * Where history begins in a window that ends at @end_ns. That is the time limit
 * before, except after an interruption: what led up to that is evidence, and is
 * held until recording has gone on for as long as the limit.
 */
u64 window_note__horizon(const struct window_note *note, u64 end_ns);

/*
 * All but recorder_down and damaged_chunks, of the part from @start_ns on.
 * @snapshot may be NULL.
 */
void window__count(const struct store *store, const struct store_snapshot *snapshot, u64 start_ns,
		   struct window_stats *stats);

#endif /* __PERF_SCHEDMON_WINDOW_INTERNAL_H */
