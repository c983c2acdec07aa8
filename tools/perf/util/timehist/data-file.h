/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A perf.data being written: buffers records that come in time order,
 * compresses them if asked, and puts the header around them.
 *
 * The first failure is reported and kept in ->err. Later calls go on doing
 * nothing, so the caller may check once after several records.
 */
#ifndef __PERF_TIMEHIST_DATA_FILE_H
#define __PERF_TIMEHIST_DATA_FILE_H

#include <stdbool.h>
#include <string.h>
#include <linux/compiler.h>
#include "util/compress.h"
#include "data-header.h"

struct atomic_file;

/* Small enough to stay in the second-level cache while the kernel copies it. */
#define DATA_FILE_BUFFER_BYTES	(256 * 1024UL)

/* What every sample has, and what ends every other record. */
#define DATA_FILE_SAMPLE_TYPE \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

struct data_sample_id {
	s32	pid;
	s32	tid;
	u64	time_ns;
	u32	cpu;
	u32	reserved;
	u64	id;
};

struct data_file {
	struct data_header	header;
	struct atomic_file	*output;
	int			err;
	char			*buffer;
	size_t			used;
	/* Only when compressing. */
	char			*packed;
	struct zstd_data	zstd;
};

int data_file__init(struct data_file *file, struct atomic_file *output, bool compress);
/* Once all events are in the header, and before any record. */
int data_file__begin(struct data_file *file, const struct sched_source_info *info);
/* Writes the maps of the running kernel and its modules. */
void data_file__kernel_maps(struct data_file *file);
int data_file__flush(struct data_file *file);
int data_file__finish(struct data_file *file);
void data_file__exit(struct data_file *file);

/* Notes that @err went wrong, unless something did before. Returns ->err. */
int data_file__fail(struct data_file *file, int err);

/* Room for one record of up to 64 KiB. Follow with data_file__advance(). */
static inline void *data_file__next(struct data_file *file)
{
	if (unlikely(file->used >= DATA_FILE_BUFFER_BYTES))
		data_file__flush(file);
	return file->buffer + file->used;
}

/* The record that data_file__next() gave room for ends at @end. */
static inline void data_file__advance(struct data_file *file, void *end)
{
	struct perf_event_header *header = (void *)(file->buffer + file->used);

	header->size = (char *)end - (char *)header;
	file->used += header->size;
}

/* The same for a record that is not a sample. Those belong to the file's first event. */
static inline void data_file__end_record(struct data_file *file, void *end,
					 struct data_sample_id id)
{
	id.id = data_header__id(0);
	data_file__advance(file, mempcpy(end, &id, sizeof(id)));
}

#endif /* __PERF_TIMEHIST_DATA_FILE_H */
