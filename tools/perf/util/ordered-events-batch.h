/* SPDX-License-Identifier: GPL-2.0 */
/*
 * ordered_events__borrow() for an inner loop. A batch holds the end of the open
 * run where the compiler can keep it in registers, and only ever extends that
 * run. The queue must not be used between its beginning and its end.
 */
#ifndef __PERF_ORDERED_EVENTS_BATCH_H
#define __PERF_ORDERED_EVENTS_BATCH_H

#include <string.h>
#include "ordered-events.h"

#define OE_BORROWED_SIZE	(sizeof(struct oe_entry) + sizeof(u64))

struct oe_batch {
	char	*tail;
	char	*end;
	u64	time;
};

static inline struct oe_batch ordered_events__begin_batch(struct ordered_events *oe,
							  const char *file_path)
{
	/* Late events have to be counted, so they go the usual way. */
	bool open = file_path == oe->tail_path && oe->tail_time >= oe->last_flush;
	size_t room = open ? oe->tail_room - oe->tail_room % OE_BORROWED_SIZE : 0;

	return (struct oe_batch) { oe->tail, room ? oe->tail + room : oe->tail, oe->tail_time };
}

/* Returns false if the event has to go the usual way, after the batch's end. */
static __always_inline bool oe_batch__borrow(struct oe_batch *batch, union perf_event *event,
					     u64 timestamp, u64 file_offset)
{
	struct oe_entry *entry = (struct oe_entry *)batch->tail;

	if (timestamp + 1 <= batch->time || batch->tail == batch->end)
		return false;
	entry->timestamp = timestamp;
	entry->info = file_offset << OE_ENTRY_BITS | OE_BORROWED_SIZE | OE_ENTRY_BORROWED;
	memcpy(entry->payload, &event, sizeof(event));
	batch->tail += OE_BORROWED_SIZE;
	batch->time = timestamp;
	return true;
}

static inline void ordered_events__end_batch(struct ordered_events *oe,
					     const struct oe_batch *batch)
{
	size_t size = batch->tail - oe->tail;

	if (!size)
		return;
	oe->nr_events += size / OE_BORROWED_SIZE;
	oe->tail_room -= size;
	oe->tail = batch->tail;
	oe->tail_time = batch->time;
	ordered_events__skip(oe, batch->time);
}

#endif /* __PERF_ORDERED_EVENTS_BATCH_H */
