/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a persistent event's store holds.
 *
 * The description is a struct persistent_description, an attr for each evsel,
 * and then for each its name, subsystem and format, each ended by a NUL.
 *
 * Every record is a chunk, and a run of perf records of three types:
 *
 *	PERF_RECORD_MMAP2		for the samples after it; no sample id
 *	PERF_RECORD_SAMPLE		then, beyond its size, its task's name
 *	PERF_RECORD_LOST_SAMPLES	as struct persistent_loss
 */
#ifndef __PERF_SCHEDMON_PERSISTENT_FORMAT_H
#define __PERF_SCHEDMON_PERSISTENT_FORMAT_H

#include <stdio.h>
#include "persistent.h"
#include "store.h"

#define PERSISTENT_FILE_PREFIX	"event."
#define PERSISTENT_MAX_EVSELS	1024

#define PERSISTENT_SAMPLE_TYPE \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_CPU)

struct persistent_description {
	struct persistent_spec	spec;
	u32			nr_evsels;
	u32			attr_bytes;
};

/* How every sample begins. */
struct persistent_sample {
	struct perf_event_header	header;
	u64				id;
	u64				ip;
	s32				pid;
	s32				tid;
	u64				time_ns;
	u64				rest[];
};

struct persistent_loss {
	struct perf_event_header	header;
	u64				count;
	u64				time_ns;
	u64				cpu;
};

/* The index of the CPU in a sample's rest[]. The period and the callchain follow. */
static inline u32 persistent_sample__cpu_index(const struct perf_event_attr *attr)
{
	return !!(attr->sample_type & PERF_SAMPLE_ADDR) + !!(attr->sample_type & PERF_SAMPLE_ID) +
	       !!(attr->sample_type & PERF_SAMPLE_STREAM_ID);
}

static inline bool persistent_attr__has_symbols(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_TRACEPOINT || attr->sample_type & PERF_SAMPLE_CALLCHAIN;
}

struct persistent_file {
	char name[STORE_NAME_LEN];
};

static inline struct persistent_file persistent__file(const char *name)
{
	struct persistent_file file;

	snprintf(file.name, sizeof(file.name), PERSISTENT_FILE_PREFIX "%.*s",
		 PERSISTENT_NAME_LEN - 1, name);
	return file;
}

/*
 * Takes any @size bytes that a NUL follows. Sets the spec, the evsels and
 * has_symbols; the evsels point into @description, and the caller frees them.
 * Returns 0, -EBADMSG or -ENOMEM, and prints nothing.
 */
int persistent_info__parse(struct persistent_info *info, const void *description, size_t size);

/*
 * Takes any bytes, aligned to 8. Returns the size of the entry that they begin
 * with, or 0 if it is malformed. @record is all zeroes for a mapping.
 */
size_t persistent_record__parse(struct persistent_record *record,
				const struct persistent_info *info,
				const void *data, size_t size);

#endif /* __PERF_SCHEDMON_PERSISTENT_FORMAT_H */
