/* SPDX-License-Identifier: GPL-2.0 */
/* The columns of a segment of the window, and their compressed form. See codec.h. */
#ifndef __PERF_SCHEDMON_SEGMENT_H
#define __PERF_SCHEDMON_SEGMENT_H

#include <zstd.h>
#include "varint.h"

/* Few enough for the columns to stay in the second-level cache. */
#define SEGMENT_MAX_OPS		32768

/* Columns of 16-bit words. */
enum segment_column {
	SEGMENT_COLUMN__TIME,
	SEGMENT_COLUMN__CPU,
	SEGMENT_COLUMN__TASK,
	SEGMENT_COLUMN__TARGET,
	SEGMENT_COLUMN__NR,
};

/* Columns of varints. */
enum segment_stream {
	SEGMENT_STREAM__WIDE,
	SEGMENT_STREAM__STACKS,
	SEGMENT_STREAM__NOTES,
	SEGMENT_STREAM__NR,
};

/*
 * An op takes at most two words of a column, so neither side has to check an
 * index, and both may touch the word after the last.
 */
struct segment_columns {
	u32	nr_ops;
	u32	nr[SEGMENT_COLUMN__NR];
	u8	ops[SEGMENT_MAX_OPS];
	u16	words[SEGMENT_COLUMN__NR][2 * SEGMENT_MAX_OPS + 32];
};

/* Both start as zeroes. */
struct segment_writer {
	struct varint_writer	streams[SEGMENT_STREAM__NR];
	struct varint_writer	plain;
	struct varint_writer	packed;
	ZSTD_CCtx		*zstd;
	struct segment_columns	columns;
};

struct segment_reader {
	struct varint_reader	streams[SEGMENT_STREAM__NR];
	struct varint_writer	plain;
	ZSTD_DCtx		*zstd;
	struct segment_columns	columns;
};

/* Compresses the columns into @writer->packed, and empties them. Returns 0 or -ENOMEM. */
int segment_writer__pack(struct segment_writer *writer);
void segment_writer__exit(struct segment_writer *writer);

/* Takes any bytes. Returns 0, -EBADMSG or -ENOMEM. */
int segment_reader__unpack(struct segment_reader *reader, const void *packed, size_t size);
void segment_reader__exit(struct segment_reader *reader);

#endif /* __PERF_SCHEDMON_SEGMENT_H */
