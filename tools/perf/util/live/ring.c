// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/ring_buffer.h>
#include "budget.h"
#include "ring.h"

/* By this size the cost of waking is spread thin, and more would only lengthen the queue. */
#define WAKEUP_MAX_BYTES	(1024 * 1024)

void live_ring__set_wakeup(struct perf_event_attr *attr, u32 pages)
{
	/* The other three quarters are for what comes before the reader gets to run. */
	attr->watermark = 1;
	attr->wakeup_watermark = min_t(u64, (u64)pages * page_size / 4, WAKEUP_MAX_BYTES);
}

int live_ring__map(struct live_ring *ring, int fd, u32 pages, struct live_budget *budget)
{
	size_t size_bytes = (size_t)pages * page_size;
	u8 *base = mmap(NULL, page_size + size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return -errno;
	*ring = (struct live_ring) {
		.control = (struct perf_event_mmap_page *)base,
		.data = base + page_size,
		.size_bytes = size_bytes,
		.budget = budget,
	};
	live_budget__take(budget, page_size + size_bytes);
	return 0;
}

void live_ring__unmap(struct live_ring *ring)
{
	if (!ring->control)
		return;
	munmap(ring->control, page_size + ring->size_bytes);
	live_budget__give(ring->budget, page_size + ring->size_bytes);
	memset(ring, 0, sizeof(*ring));
}

size_t live_ring__pending(const struct live_ring *ring)
{
	/* Acquires; pairs with the smp_wmb() in perf_output_put_handle(). */
	return ring_buffer_read_head(ring->control) - live_ring__tail(ring);
}

void live_ring__release(struct live_ring *ring, u64 position)
{
	/* Releases; pairs with the control dependency on data_tail in __perf_output_begin(). */
	ring_buffer_write_tail(ring->control, position);
}
