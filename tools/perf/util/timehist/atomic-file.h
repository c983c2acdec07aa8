/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An output file that only its owner can read, and that appears whole or not
 * at all. A file that had the name is kept as NAME.old, or if that is taken as
 * NAME.old.1 and so on. "-", a device or a FIFO is written to as it is.
 *
 *	atomic_file__open()
 *	write to ->fd
 *	atomic_file__commit()	unless writing failed
 *	atomic_file__close()	always; removes what was not committed
 *
 * Failures are reported, and returned as a negative errno.
 */
#ifndef __PERF_TIMEHIST_ATOMIC_FILE_H
#define __PERF_TIMEHIST_ATOMIC_FILE_H

#include <stdbool.h>
#include <linux/list.h>

struct atomic_file {
	int			fd;
	/* For messages: the caller's path, or "standard output". */
	const char		*name;
	/* Not a file of our own: it may not be seekable, and needs no commit. */
	bool			is_stream;
	char			*path;
	char			*temp_path;
	struct list_head	node;
};

/* @path must outlive @file. After a failure there is nothing to close. */
int atomic_file__open(struct atomic_file *file, const char *path);
/* Leaves ->fd open, so a file that should be watched as it grows can commit first. */
int atomic_file__commit(struct atomic_file *file);
void atomic_file__close(struct atomic_file *file);

#endif /* __PERF_TIMEHIST_ATOMIC_FILE_H */
