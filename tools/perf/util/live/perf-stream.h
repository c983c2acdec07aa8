/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU's perf ring on its way into the queue, and the count of what it lost.
 *
 * The kernel tells of a loss twice. A LOST record marks the place, but only comes
 * with the next record that fits, which may be never. Each event's own count can
 * be read at any time, but interrupts the CPU. So the counts are read when the
 * ring has been full, and whichever total is further ahead is believed.
 */
#ifndef __PERF_LIVE_PERF_STREAM_H
#define __PERF_LIVE_PERF_STREAM_H

#include <stdbool.h>
#include <linux/types.h>
#include "queue.h"
#include "ring.h"

struct perf_stream {
	/* Its deliver() gets every record but LOST, and is set by the owner. */
	struct live_stream	records;
	struct live_ring	ring;
	u32			cpu;
	/* The largest record that the ring may be sent. */
	u32			record_bytes;
	/* Where a sample has its time. Other records end with it. */
	u32			time_offset;
	/* The events that write to the ring. The first one owns it. */
	int			*fds;
	size_t			nr_fds;
	size_t			max_fds;
	u64			newest_ns;
	/* Since the counts were last read. */
	bool			was_full;
	u64			lost_in_records;
	u64			lost_queued;
};

/* Takes over @fd. The first is mapped with @pages, and the rest are sent to it. */
int perf_stream__add_fd(struct perf_stream *stream, int fd, u32 pages, struct live_budget *budget);
int perf_stream__enable(struct perf_stream *stream);
/* The stream can be used again, and what it has queued stays valid. */
void perf_stream__close(struct perf_stream *stream);

int perf_stream__drain(struct perf_stream *stream, struct live_queue *queue);

#endif /* __PERF_LIVE_PERF_STREAM_H */
