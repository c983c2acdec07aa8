/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Recordings whose recorder was killed, or is still running.
 *
 * perf record fills in the header's data size and appends the feature sections
 * as it exits. Until then the size is 0, and --mmap-output keeps the file so:
 *
 *   header | attrs | whole records | u32 0 | anything, and holes | description
 *
 * The description is a complete perf.data without records, there for its
 * feature sections. The header's event_types, which perf has long ignored, says
 * where it is. It moves as the records approach, and the header is updated
 * before the old copy is overwritten. The data.N files of a directory have the
 * same layout from "whole records" on, with no description to speak of.
 */
#ifndef __PERF_SESSION_UNFINISHED_H
#define __PERF_SESSION_UNFINISHED_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

struct perf_data;
struct perf_data_file;
struct perf_file_header;
struct perf_header;
struct perf_session;
struct perf_tool;

/* How much of a record unfinished__record_size() may need to see. */
#define UNFINISHED_PEEK_BYTES 16

/* The size of the record at @buf with any AUX data after it, or 0 if there is none. */
u64 unfinished__record_size(const void *buf, size_t size, bool needs_swap);

/* Where the whole records from @offset end, no later than @limit; or negative errno. */
s64 unfinished__records_end(int fd, u64 offset, u64 limit, bool needs_swap);

/*
 * Hooks, in calling order. The first sets data->unfinished and tells the user,
 * or says why the file cannot be read. The rest leave a finished file alone.
 */
int perf_data__open_unfinished(struct perf_data *data, int fd);
void perf_session__adopt_unfinished(struct perf_session *session, struct perf_file_header *header);
int perf_header__features_fd(struct perf_header *header, int fd);
int perf_data__trim_unfinished(struct perf_data *data, struct perf_data_file *file);
void perf_data__close_unfinished(struct perf_data *data);

/* For any directory, since one in progress may have been finished by the time it is opened. */
void perf_session__flatten_dir(struct perf_session *session, struct perf_tool *inject);

#endif /* __PERF_SESSION_UNFINISHED_H */
