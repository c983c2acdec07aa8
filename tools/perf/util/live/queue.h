/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The session's use of perf's ordered queue: records are copied in, a buffer's
 * worth at a time, and handed back in time order. Ties keep their order.
 */
#ifndef __PERF_LIVE_QUEUE_H
#define __PERF_LIVE_QUEUE_H

#include <stddef.h>
#include <linux/types.h>

struct live_queue;
struct perf_event_header;
struct sched_event;

/*
 * Where records come from, usually one CPU's buffer; embedded in its owner, and
 * valid as long as the back end. A record begins with a struct perf_event_header
 * whose size is a multiple of 8. The rest of it is the back end's business.
 */
struct live_stream {
	u64 (*time)(const struct live_stream *stream, const struct perf_event_header *record);
	/* Decodes @record into the host's sink. Returns what the sink does. */
	int (*deliver)(struct live_stream *stream, const struct perf_event_header *record,
		       u64 time_ns);
};

/*
 * Room for @size_bytes of whole records, or NULL without memory. Fill it, and
 * commit as much as was filled before any other call on the queue.
 */
void *live_queue__reserve(struct live_queue *queue, size_t size_bytes);
int live_queue__commit(struct live_queue *queue, struct live_stream *stream, size_t size_bytes);

/* Queues a copy of an event that points to nothing, such as LOST. */
int live_queue__add_event(struct live_queue *queue, const struct sched_event *event);

#endif /* __PERF_LIVE_QUEUE_H */
