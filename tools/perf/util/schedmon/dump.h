/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading an instance out, in the reader's own process.
 * Failures are reported, and returned as a negative errno.
 */
#ifndef __PERF_SCHEDMON_DUMP_H
#define __PERF_SCHEDMON_DUMP_H

#include <stdbool.h>

struct atomic_file;
struct data_writer;
struct persistent_reader;
struct persistent_record;
struct sched_source;
struct schedmon_instance;
struct window_range;
struct window_reader;

/*
 * Opens @instance, has its daemon catch up with this moment, and takes a
 * snapshot of @range. The caller closes @instance either way.
 */
int dump__snapshot(struct schedmon_instance *instance, const struct window_range *range,
		   struct window_reader **reader);

/*
 * Writes @window as a perf.data, with the samples that the persistent events in
 * @dir_fd hold for its span. Set the reason and focus in its info first. The
 * caller commits @file. Returns the number of events written.
 */
long long dump__write(struct sched_source *window, int dir_fd, struct atomic_file *file,
		      bool compress);

/* Adds a persistent event to a perf.data. Returns a number for dump__persistent_record(). */
int dump__add_persistent(struct data_writer *writer, const struct persistent_reader *reader);
/* Writes a sample after the maps that it needs, or a loss. Its task is the caller's to name. */
int dump__persistent_record(struct data_writer *writer, int number,
			    const struct persistent_record *record);

#endif /* __PERF_SCHEDMON_DUMP_H */
