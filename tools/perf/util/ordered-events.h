/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ordered queue: events go in as they were read, ring after ring, and a
 * flush delivers those up to some time, oldest first. Events of equal time
 * come out in the order in which they went in.
 *
 * A queue is not thread-safe, and its deliver callback must not queue or flush.
 */
#ifndef __PERF_ORDERED_EVENTS_H
#define __PERF_ORDERED_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/compiler.h>
#include <linux/types.h>

struct oe_relay;
struct oe_run;
struct oe_slab;
struct ordered_events;
struct perf_sample;
union perf_event;

/* What is delivered. A copy that the queue made is valid only until the callback returns. */
struct ordered_event {
	u64			timestamp;
	u64			file_offset;
	const char		*file_path;
	union perf_event	*event;
};

/* How far a flush goes. */
enum oe_flush {
	/* To next_flush. */
	OE_FLUSH__NONE,
	/* To the end, showing progress. */
	OE_FLUSH__FINAL,
	/* To next_flush, which then becomes the newest time seen: one round's delay. */
	OE_FLUSH__ROUND,
	/* Half way from the oldest event to the one that was queued last. */
	OE_FLUSH__HALF,
	/* To the end. */
	OE_FLUSH__TOP,
	/* To the time given to ordered_events__flush_time(), inclusive. */
	OE_FLUSH__TIME,
};

/* Anything but 0 ends the flush, which returns it. The event stays in the queue. */
typedef int (*ordered_events__deliver_t)(struct ordered_events *oe, struct ordered_event *event);

/* An event as it is stored. Private, and here only for the inline functions. */
struct oe_entry {
	u64	timestamp;
	/* The file offset, above OE_ENTRY_BITS bits of OE_ENTRY_BORROWED and the entry's size. */
	u64	info;
	/* The copy, or a pointer to the event if it is borrowed. */
	u64	payload[];
};

#define OE_ENTRY_BITS		17
#define OE_ENTRY_BORROWED	1

struct ordered_events {
	/* The time of the event delivered last. */
	u64				last_flush;
	u64				next_flush;
	u64				max_timestamp;
	u64				max_alloc_size;
	u64				cur_alloc_size;
	unsigned int			nr_events;
	/* Events that were queued after a later one had been delivered. */
	u32				nr_unordered_events;
	enum oe_flush			last_flush_type;
	bool				copy_on_queue;
	ordered_events__deliver_t	deliver;
	void				*data;
	/* If set, it takes the place of @deliver: see ordered-events-relay.h. */
	struct oe_relay			*relay;

	/* Private from here on. The open run, which the next event may extend: */
	char				*tail;
	size_t				tail_room;
	u64				tail_time;
	const char			*tail_path;
	struct oe_slab			*tail_slab;
	struct oe_slab			*spare_slabs;
	/* Every run that has events, and room to merge that many. */
	struct oe_run			*runs;
	u64				*tree;
	size_t				nr_runs;
	size_t				max_runs;
	u64				nr_runs_ever;
};

void ordered_events__init(struct ordered_events *oe, ordered_events__deliver_t deliver, void *data);
/* Drops what is queued and frees all memory. */
void ordered_events__free(struct ordered_events *oe);
/* The same, and then as after ordered_events__init() with the same callback. */
void ordered_events__reinit(struct ordered_events *oe);

/*
 * Queues a copy of @event if copy_on_queue is set. If not, @event must last
 * until it is delivered; @file_path must in any case. At the allocation limit
 * the oldest events are delivered early. Returns 0, -ETIME if @timestamp is 0
 * or all ones, -ENOMEM, or the error of such an early delivery.
 */
int ordered_events__queue(struct ordered_events *oe, union perf_event *event,
			  u64 timestamp, u64 file_offset, const char *file_path);

int ordered_events__flush(struct ordered_events *oe, enum oe_flush how);
int ordered_events__flush_time(struct ordered_events *oe, u64 timestamp);
/* The time of the oldest event, or 0 if there is none. */
u64 ordered_events__first_time(struct ordered_events *oe);

int __ordered_events__make_room(struct ordered_events *oe, u64 timestamp, size_t entry_size,
				const char *file_path);

static __always_inline int __ordered_events__append(struct ordered_events *oe, u64 timestamp,
						    size_t size, u64 flags, u64 file_offset,
						    const char *file_path, void **payload)
{
	size_t entry_size = sizeof(struct oe_entry) + ((size + 7) & ~7UL);
	struct oe_entry *entry;

	/* All ones wraps to 0, so that both invalid times take the slow path. */
	if (unlikely(timestamp + 1 <= oe->tail_time || entry_size > oe->tail_room ||
		     file_path != oe->tail_path)) {
		int err = __ordered_events__make_room(oe, timestamp, entry_size, file_path);

		if (err)
			return err;
	}
	entry = (struct oe_entry *)oe->tail;
	oe->tail += entry_size;
	oe->tail_room -= entry_size;
	oe->tail_time = timestamp;
	oe->nr_events++;
	oe->nr_unordered_events += timestamp < oe->last_flush;
	if (timestamp > oe->max_timestamp)
		oe->max_timestamp = timestamp;

	entry->timestamp = timestamp;
	entry->info = file_offset << OE_ENTRY_BITS | entry_size | flags;
	*payload = entry->payload;
	return 0;
}

/*
 * The cheapest way to queue a copy: sets @space to @size bytes, aligned to 8,
 * for the caller to fill before it next calls the queue. They need not be a
 * perf record. They are delivered as @event, with @tag (47 bits, a CPU number
 * say) as @file_offset. Returns as ordered_events__queue() does.
 */
static __always_inline int ordered_events__reserve(struct ordered_events *oe, u64 timestamp,
						   u16 size, u64 tag, void **space)
{
	return __ordered_events__append(oe, timestamp, size, 0, tag, NULL, space);
}

/* ordered_events__queue() without a copy, whatever copy_on_queue says. */
static __always_inline int ordered_events__borrow(struct ordered_events *oe,
						  union perf_event *event, u64 timestamp,
						  u64 file_offset, const char *file_path)
{
	void *space;
	int err = __ordered_events__append(oe, timestamp, sizeof(event), OE_ENTRY_BORROWED,
					   file_offset, file_path, &space);

	if (!err)
		*(union perf_event **)space = event;
	return err;
}

/* For an event that nobody wants delivered: its time still moves the rounds on. */
static inline void ordered_events__skip(struct ordered_events *oe, u64 timestamp)
{
	if (timestamp + 1 > oe->max_timestamp)
		oe->max_timestamp = timestamp;
}

/* Memory comes in slabs of 64 KiB, so a smaller limit admits nothing. */
static inline void ordered_events__set_alloc_size(struct ordered_events *oe, u64 size)
{
	oe->max_alloc_size = size;
}

static inline void ordered_events__set_copy_on_queue(struct ordered_events *oe, bool copy)
{
	oe->copy_on_queue = copy;
}

static inline u64 ordered_events__last_flush_time(struct ordered_events *oe)
{
	return oe->last_flush;
}

#endif /* __PERF_ORDERED_EVENTS_H */
