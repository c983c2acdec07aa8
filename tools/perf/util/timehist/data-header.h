/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All of a perf.data but its data section, in file and in pipe format.
 *
 * perf's own header code describes the running machine and reads formats from
 * tracefs. A dump describes its source, and must work where tracefs does not.
 * The layouts are in Documentation/perf.data-file-format.txt.
 */
#ifndef __PERF_TIMEHIST_DATA_HEADER_H
#define __PERF_TIMEHIST_DATA_HEADER_H

#include <stdio.h>
#include <linux/perf_event.h>
#include <linux/types.h>

struct data_event;
struct sched_source_info;

struct data_header_event {
	struct perf_event_attr	attr;
	char			*name;
	char			*system;
	char			*format;
};

/* Start from all zeroes. */
struct data_header {
	struct data_header_event	*events;
	u32				nr_events;
	/* The caller's to set. */
	const struct sched_source_info	*info;
	u64				first_sample_ns;
	u64				last_sample_ns;
	u64				data_bytes;
	/* 0, or the most that one compressed record unpacks to. */
	u32				unpacked_record_bytes;
	u64				unpacked_bytes;
};

#define DATA_HEADER_ZSTD_LEVEL	1

/* The id of the event at @index. Readers take 0 for "the first event", so avoid it. */
static inline u64 data_header__id(u32 index)
{
	return (u64)index + 1;
}

/* Copies @event. Returns its index, or -ENOMEM. */
int data_header__add(struct data_header *header, const struct data_event *event);
void data_header__exit(struct data_header *header);

enum data_header_part {
	/* Before the data of a pipe. */
	DATA_HEADER__PIPE,
	/* Before the data of a file. Its size depends only on the number of events. */
	DATA_HEADER__FILE_START,
	/* After the data of a file. */
	DATA_HEADER__FILE_END,
};

/* Returns the bytes of @part for the caller to free, or NULL if out of memory. */
char *data_header__build(const struct data_header *header, enum data_header_part part,
			 size_t *size);

#endif /* __PERF_TIMEHIST_DATA_HEADER_H */
