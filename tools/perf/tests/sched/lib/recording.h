/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes a perf.data as some other machine or perf would have, record by record,
 * and reads it back as a transcript of its sched events. It shares no code with
 * the product's writer, so that the two cannot agree on a mistake.
 */
#ifndef __PERF_TESTS_SCHED_RECORDING_H
#define __PERF_TESTS_SCHED_RECORDING_H

#include <stdbool.h>
#include <stdio.h>
#include <linux/types.h>

#define RECORDING_MAX_EVENTS	10

struct recording_event {
	/* "system:name"; "dummy" is a software event that has context-switch records. */
	const char	*name;
	/*
	 * After the common ones, "name:size" each. Size 16 is a string, and "loc" a
	 * __data_loc one. A field named "-" is padding.
	 */
	const char	*fields;
	/* The arguments of __print_flags() for prev_state, or NULL. */
	const char	*states;
};

struct recording_options {
	struct recording_event	events[RECORDING_MAX_EVENTS];
	bool			swapped;
	bool			pipe;
	bool			per_task;
	/* Added to IDENTIFIER, TID, TIME and RAW: CPU, CALLCHAIN and CGROUP are known. */
	u64			sample_type;
	/* As a later perf: a larger attr, an unknown feature, records in COMPRESSED2. */
	bool			newer;
};

/* Who and where the next record is from. */
struct recording_origin {
	u64	time_ns;
	u32	cpu;
	s32	pid;
	s32	tid;
};

struct recording;

struct recording *recording__new(const struct recording_options *options);
void recording__delete(struct recording *recording);

/* @values is "field=value ...". A field is 0 unless given, and common_pid the origin's tid. */
void recording__sample(struct recording *recording, struct recording_origin origin,
		       const char *name, const char *values);
/* @layout has '4' or '8' for each number that follows, as a u64, and 's' for a string. */
void recording__record(struct recording *recording, struct recording_origin origin, u32 type,
		       u16 misc, const char *layout, ...);

/* The file, once; the caller may damage it. It lasts until the recording is deleted. */
char *recording__finish(struct recording *recording, size_t *size);
/* Where in the file the records are, and where the next would have gone. */
size_t recording__offset(const struct recording *recording);

/*
 * Reads @size bytes as a perf.data. Returns a line for each event, then what was
 * reported, then "= <result>"; for the caller to free.
 */
char *recording__transcript(const char *bytes, size_t size);

#endif /* __PERF_TESTS_SCHED_RECORDING_H */
