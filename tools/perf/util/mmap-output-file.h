/* SPDX-License-Identifier: GPL-2.0 */
/* One file of a recording, written through a mapping and readable at every instant. */
#ifndef __PERF_MMAP_OUTPUT_FILE_H
#define __PERF_MMAP_OUTPUT_FILE_H

#include <errno.h>
#include <sys/types.h>
#include "mmap-output-window.h"

/* The error for a file that someone else has truncated. */
#define MMAP_FILE_TRUNCATED ESPIPE

struct perf_data_file;

struct mmap_file_options {
	struct mmap_window_options	window;
	/* See session-unfinished.h. NULL for a file with no header. Borrowed until the close. */
	const void			*description;
	size_t				description_bytes;
	/* Called once, on the thread that was writing, when no more records can be kept. */
	void				(*failed)(void *arg, const char *path, int err);
	void				*arg;
};

/*
 * In calling order. From the open, which starts at the descriptor's position,
 * to the stop, file->mapped takes what perf_data_file__write() is given.
 */
int mmap_file__open(struct perf_data_file *file, const struct mmap_file_options *options);

/*
 * Each write must be whole records, with two exceptions: an AUX record's data
 * may follow it in any pieces, and any write may be declared partial beforehand.
 * After a failure, writes are discarded, so that perf record ends as it normally
 * does and finishes the file.
 */
void mmap_file__set_partial(struct perf_data_file *file, bool partial);
ssize_t mmap_file__write(struct perf_data_file *file, const void *buf, size_t size);

/* Like lseek(fd, 0, SEEK_CUR), whether or not @file is mapped. */
off_t mmap_file__tell(struct perf_data_file *file);

/* Unmaps, and returns the end of the whole records, where it leaves the descriptor. */
u64 mmap_file__stop(struct perf_data_file *file);

/* Cuts the file off at @size, description and all. */
int mmap_file__close(struct perf_data_file *file, u64 size);

#endif /* __PERF_MMAP_OUTPUT_FILE_H */
