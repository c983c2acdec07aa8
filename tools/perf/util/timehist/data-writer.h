/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sink that writes sched events as a perf.data which stock perf opens.
 *
 *	data_writer__new()
 *	data_writer__add_event()	for each event other than the scheduler's
 *	the sink's begin()		source->read() calls it
 *	the sink's event(), data_writer__record()	in time order
 *	data_writer__finish()
 *	data_writer__delete()
 *
 * For a file of added events alone, begin with a source that has no features,
 * and name their tasks with TASK events.
 * Failures are reported, and returned as a negative errno.
 */
#ifndef __PERF_TIMEHIST_DATA_WRITER_H
#define __PERF_TIMEHIST_DATA_WRITER_H

#include <stdbool.h>
#include <linux/types.h>

struct atomic_file;
struct data_writer;
struct perf_event_attr;
struct sched_sink;
union perf_event;

struct data_event {
	/* Its sample_type must have PERF_SAMPLE_IDENTIFIER and PERF_SAMPLE_TIME. */
	const struct perf_event_attr	*attr;
	const char			*name;
	/* For a tracepoint: its system, and the text of its format file. */
	const char			*system;
	const char			*format;
	/* Its samples have addresses to resolve, so the file needs the kernel's maps. */
	bool				has_symbols;
};

/* Writes perf's pipe format if @file is a stream. The caller commits and closes @file. */
int data_writer__new(struct atomic_file *file, bool compress, struct data_writer **writer);
struct sched_sink *data_writer__sink(struct data_writer *writer);

/* Copies @event. Returns a number for data_writer__record(). */
int data_writer__add_event(struct data_writer *writer, const struct data_event *event);
/* Writes a sample of the added event @number, with this file's identifier for it. */
int data_writer__record(struct data_writer *writer, int number, const union perf_event *sample);
/* Notes that the kernel dropped @count of its samples. */
int data_writer__lost(struct data_writer *writer, int number, u64 time_ns, u32 cpu, u64 count);
/* Makes all that was written so far deliverable by the reader of a stream. */
int data_writer__flush(struct data_writer *writer);

int data_writer__finish(struct data_writer *writer);
/* Samples and context-switch records so far. */
u64 data_writer__nr_events(const struct data_writer *writer);
void data_writer__delete(struct data_writer *writer);

#endif /* __PERF_TIMEHIST_DATA_WRITER_H */
