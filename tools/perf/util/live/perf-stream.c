// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <perf/event.h>
#include "util/debug.h"
#include "util/timehist/array.h"
#include "perf-stream.h"
#include "session.h"

/* The header, a word of ids or of payload, and the time. */
#define LEAST_RECORD_BYTES	24
/* What the kernel puts in front of the first record after a loss. */
#define LOST_RECORD_BYTES	(sizeof(struct perf_record_lost) + 16)

int perf_stream__add_fd(struct perf_stream *stream, int fd, u32 pages, struct live_budget *budget)
{
	if (array__reach(stream->fds, stream->max_fds, stream->nr_fds)) {
		close(fd);
		return -ENOMEM;
	}
	stream->fds[stream->nr_fds++] = fd;
	if (stream->nr_fds == 1)
		return live_ring__map(&stream->ring, fd, pages, budget);
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, stream->fds[0]) ? -errno : 0;
}

int perf_stream__enable(struct perf_stream *stream)
{
	for (size_t i = 0; i < stream->nr_fds; i++) {
		if (ioctl(stream->fds[i], PERF_EVENT_IOC_ENABLE, 0))
			return -errno;
	}
	return 0;
}

void perf_stream__close(struct perf_stream *stream)
{
	/* Writers first: unmapping a ring that others write to waits for RCU once for each. */
	while (stream->nr_fds)
		close(stream->fds[--stream->nr_fds]);
	live_ring__unmap(&stream->ring);
	zfree(&stream->fds);
	stream->max_fds = 0;
	stream->lost_in_records = 0;
	stream->lost_queued = 0;
}

/* The ring has lost @total records in all by @time_ns. */
static int perf_stream__lost(struct perf_stream *stream, struct live_queue *queue, u64 total,
			     u64 time_ns)
{
	struct sched_event event = live__loss(stream->cpu, total - stream->lost_queued, time_ns);

	if (total <= stream->lost_queued)
		return 0;
	stream->lost_queued = total;
	return live_queue__add_event(queue, &event);
}

static u64 perf_stream__read_lost(struct perf_stream *stream)
{
	u64 total = 0;

	for (size_t i = 0; i < stream->nr_fds; i++) {
		/* The event's value, then its losses if it was opened to count them. */
		u64 values[2] = {};

		if (read(stream->fds[i], values, sizeof(values)) > 0)
			total += values[1];
	}
	return total;
}

static u64 word_at(const struct live_ring *ring, u64 position)
{
	return *(const u64 *)live_ring__at(ring, position);
}

static __always_inline u64 time_at(const struct perf_stream *stream, u64 position)
{
	const struct live_ring *ring = &stream->ring;
	const struct perf_event_header *header = live_ring__at(ring, position);

	if (header->type == PERF_RECORD_SAMPLE)
		return word_at(ring, position + stream->time_offset);
	return word_at(ring, position + header->size - sizeof(u64));
}

static __always_inline int perf_stream__queue_record(struct perf_stream *stream,
						     struct live_queue *queue, u64 position,
						     struct perf_event_header header)
{
	const struct live_ring *ring = &stream->ring;
	u64 time_ns = time_at(stream, position);
	void *copy;
	int err;

	if (unlikely(header.type == PERF_RECORD_LOST)) {
		stream->lost_in_records += word_at(ring, position +
						   offsetof(struct perf_record_lost, lost));
		/* It is written together with the next record, and may be stamped after it. */
		return perf_stream__lost(stream, queue, stream->lost_in_records,
					 min(time_ns, time_at(stream, position + header.size)));
	}
	stream->newest_ns = time_ns;
	err = live_queue__reserve(queue, &stream->records, time_ns, header.size, &copy);
	if (!err)
		live_ring__copy(ring, position, copy, header.size);
	return err;
}

static int perf_stream__copy(struct perf_stream *stream, struct live_queue *queue)
{
	struct live_ring *ring = &stream->ring;
	u64 position = live_ring__tail(ring);
	size_t taken = live_ring__pending(ring);
	u64 head = position + taken;
	int err = 0;

	if (!taken)
		return 0;
	while (!err && position != head) {
		const struct perf_event_header *header = live_ring__at(ring, position);

		if (header->size < LEAST_RECORD_BYTES || header->size > head - position) {
			pr_err("The ring of CPU %u holds a record of %u bytes, which cannot be.\n",
			       stream->cpu, header->size);
			return -EBADMSG;
		}
		err = perf_stream__queue_record(stream, queue, position, *header);
		position += header->size;
	}
	live_ring__release(ring, position);
	/* It went on filling while we copied, and we may have been kept from running. */
	if (taken + live_ring__pending(ring) + stream->record_bytes + LOST_RECORD_BYTES >=
	    ring->size_bytes)
		stream->was_full = true;
	return err;
}

int perf_stream__drain(struct perf_stream *stream, struct live_queue *queue)
{
	u64 total, time_ns;
	int err;

	if (!stream->ring.control)
		return 0;
	err = perf_stream__copy(stream, queue);
	if (err || !stream->was_full)
		return err;

	stream->was_full = false;
	total = perf_stream__read_lost(stream);
	time_ns = live__now_ns();
	/* A LOST record from before the count goes first, as it knows the place better. */
	return perf_stream__copy(stream, queue) ?: perf_stream__lost(stream, queue, total, time_ns);
}
