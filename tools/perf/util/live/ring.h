/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ring of a perf event, read only by copying: space goes back to the kernel
 * after its bytes are elsewhere, so no record is ever seen wrapped or overwritten.
 */
#ifndef __PERF_LIVE_RING_H
#define __PERF_LIVE_RING_H

#include <stddef.h>
#include <linux/types.h>

struct live_budget;
struct perf_event_attr;
struct perf_event_mmap_page;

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
/* Moves the oldest @size_bytes, no more than are pending, to @to. */
void live_ring__take(struct live_ring *ring, void *to, size_t size_bytes);

#endif /* __PERF_LIVE_RING_H */
