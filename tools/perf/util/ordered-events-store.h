/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the ordered queue stores events. Private to ordered-events.c.
 *
 * Runs lie one after another in slabs. Two times that no event can have give
 * them their shape: END follows a run's last entry, and LINK says that the run
 * goes on in the next slab. A slab counts the runs that have yet to leave it,
 * and is reused when there are none.
 */
#ifndef __PERF_ORDERED_EVENTS_STORE_H
#define __PERF_ORDERED_EVENTS_STORE_H

#include <limits.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "ordered-events.h"

#define LINK		0
#define END		ULLONG_MAX
#define MARK_SIZE	sizeof(u64)
#define SLAB_SIZE	(64 * 1024)
#define ENTRY_SIZE_MASK	((1 << OE_ENTRY_BITS) - sizeof(u64))

struct oe_slab {
	/* Where a LINK leads, or the next spare. */
	struct oe_slab	*next;
	/* Runs, and one for being the queue's tail_slab. */
	u32		users;
	u32		size;
	u64		data[];
};

struct oe_run {
	struct oe_entry	*head;
	struct oe_slab	*slab;
	const char	*file_path;
	/* Of @head, while the run is in the heap. */
	u64		timestamp;
	u64		serial;
};

static inline void slab__free(struct oe_slab *slab, struct ordered_events *oe)
{
	oe->cur_alloc_size -= slab->size;
	free(slab);
}

static inline void slab__put(struct oe_slab *slab, struct ordered_events *oe)
{
	if (!slab || --slab->users)
		return;
	if (slab->size == SLAB_SIZE) {
		slab->next = oe->spare_slabs;
		oe->spare_slabs = slab;
	} else {
		slab__free(slab, oe);
	}
}

static inline void free_spare_slabs(struct ordered_events *oe)
{
	while (oe->spare_slabs) {
		struct oe_slab *slab = oe->spare_slabs;

		oe->spare_slabs = slab->next;
		slab__free(slab, oe);
	}
}

/* A slab that holds @entry_size: of the usual size, but for the very largest records. */
static inline struct oe_slab *slab__get(struct ordered_events *oe, size_t entry_size)
{
	size_t size = max_t(size_t, SLAB_SIZE, sizeof(struct oe_slab) + entry_size + MARK_SIZE);
	struct oe_slab *slab = oe->spare_slabs;

	if (slab && size == SLAB_SIZE) {
		oe->spare_slabs = slab->next;
	} else {
		if (oe->cur_alloc_size + size > oe->max_alloc_size)
			free_spare_slabs(oe);
		if (oe->cur_alloc_size + size > oe->max_alloc_size)
			return NULL;
		slab = malloc(size);
		if (!slab)
			return NULL;
		slab->size = size;
		oe->cur_alloc_size += size;
	}
	slab->users = 1;
	return slab;
}

static inline struct oe_entry *entry__next(struct oe_entry *entry)
{
	return (void *)entry + (entry->info & ENTRY_SIZE_MASK);
}

static inline bool entry__is_mark(const struct oe_entry *entry)
{
	return entry->timestamp == LINK || entry->timestamp == END;
}

static inline union perf_event *entry__event(struct oe_entry *entry)
{
	void *payload = entry->payload;

	return entry->info & OE_ENTRY_BORROWED ? *(union perf_event **)payload : payload;
}

#endif /* __PERF_ORDERED_EVENTS_STORE_H */
