/* SPDX-License-Identifier: GPL-2.0 */
/* A writable mapping that slides along a file, its pages made ready by a thread of its own. */
#ifndef __PERF_MMAP_OUTPUT_WINDOW_H
#define __PERF_MMAP_OUTPUT_WINDOW_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

struct mmap_window;

struct mmap_window_options {
	/* The most that is mapped at once; rounded up to two pages or more. */
	u64	size_bytes;
	/* How much the writer is expected to store in one go. */
	u64	burst_bytes;
	/* If not 0, populate again just before storing, this much at a time. */
	u64	recheck_bytes;
	/* The writer's SCHED_FIFO priority, or 0. */
	int	realtime_prio;
};

/* Makes the file at least @end long, with the space allocated. Runs on either thread. */
typedef int (*mmap_window_grow_t)(void *arg, u64 end);

/* Whether pages can be made ready without page faults: Linux 5.14 and later. */
bool mmap_window__can_populate(void);

/* 0 if @fd can be mapped shared and writable, or negative errno. */
int mmap_window__probe(int fd);

/* Returns NULL and sets errno on failure. */
struct mmap_window *mmap_window__new(int fd, u64 offset, const struct mmap_window_options *options,
				     mmap_window_grow_t grow, void *arg);
void mmap_window__delete(struct mmap_window *window);

/*
 * For one thread at a time. Returns false if any of the range is behind the
 * window, could not be made ready or raised SIGBUS; pwrite() then either
 * succeeds or tells why.
 */
bool mmap_window__store(struct mmap_window *window, u64 offset, const void *buf, size_t size);

/* Lets the window slide up to @offset. */
void mmap_window__advance(struct mmap_window *window, u64 offset);

#endif /* __PERF_MMAP_OUTPUT_WINDOW_H */
