/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ring of a perf event, read only by copying: space goes back to the kernel
 * after its bytes are elsewhere, so no record is ever seen wrapped or overwritten.
 */
#ifndef __PERF_LIVE_RING_H
#define __PERF_LIVE_RING_H

#include <stddef.h>
#include <string.h>
#include <linux/perf_event.h>
#include <linux/types.h>

struct live_budget;

/* All zeroes is a ring that is not mapped. */
struct live_ring {
	struct perf_event_mmap_page	*control;
	u8				*data;
	size_t				size_bytes;
	struct live_budget		*budget;
};

/* Sets the wakeup threshold that suits a ring of @pages, in the event that will be mapped. */
void live_ring__set_wakeup(struct perf_event_attr *attr, u32 pages);

/* Charges @budget. Prints nothing; the kernel's answer to too much pinned memory is -EPERM. */
int live_ring__map(struct live_ring *ring, int fd, u32 pages, struct live_budget *budget);
void live_ring__unmap(struct live_ring *ring);

/* The bytes waiting, which are whole records. */
size_t live_ring__pending(const struct live_ring *ring);

/* Positions count the bytes since the ring was made. */
static inline u64 live_ring__tail(const struct live_ring *ring)
{
	return ring->control->data_tail;
}

/* Records are aligned to 8 bytes, so that many can be read in place. */
static inline const void *live_ring__at(const struct live_ring *ring, u64 position)
{
	return ring->data + (position & (ring->size_bytes - 1));
}

static inline void live_ring__copy(const struct live_ring *ring, u64 position, void *to,
				   size_t size_bytes)
{
	size_t before_wrap = ring->size_bytes - (position & (ring->size_bytes - 1));

	if (size_bytes <= before_wrap) {
		memcpy(to, live_ring__at(ring, position), size_bytes);
		return;
	}
	memcpy(to, live_ring__at(ring, position), before_wrap);
	memcpy((u8 *)to + before_wrap, ring->data, size_bytes - before_wrap);
}

/* Gives back all before @position. Do it once for many records: it is a shared cache line. */
void live_ring__release(struct live_ring *ring, u64 position);

#endif /* __PERF_LIVE_RING_H */
