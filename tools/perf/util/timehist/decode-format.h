/* SPDX-License-Identifier: GPL-2.0 */
/* Where things are in the records of one evsel, worked out once. */
#ifndef __PERF_TIMEHIST_DECODE_FORMAT_H
#define __PERF_TIMEHIST_DECODE_FORMAT_H

#include <stdbool.h>
#include <linux/types.h>

struct evsel;

enum sample_kind {
	SAMPLE_KIND__SWITCH,
	SAMPLE_KIND__WAKING,
	SAMPLE_KIND__WAKEUP,
	SAMPLE_KIND__WAKEUP_NEW,
	SAMPLE_KIND__MIGRATE,
	SAMPLE_KIND__FORK,
	SAMPLE_KIND__NEWTASK,
	SAMPLE_KIND__RENAME,
	SAMPLE_KIND__EXIT,
	SAMPLE_KIND__SIGNAL,
	SAMPLE_KIND__COVERAGE,
	SAMPLE_KIND__RUNNING,
	/* Tells only who was on the CPU. */
	SAMPLE_KIND__OTHER,
	SAMPLE_KIND__IGNORED,
};

/* Fields by what they mean. The COMM, PID and PRIO of an actor are adjacent. */
enum raw_field {
	RAW__CURR_COMM,
	RAW__CURR_PID,
	RAW__CURR_PRIO,
	RAW__TASK_COMM,
	RAW__TASK_PID,
	RAW__TASK_PRIO,
	/* What else the kind has, in the order of the table in decode-format.c. */
	RAW__ARG0,
	RAW__ARG1,
	RAW__FLAGS,
	RAW__NR_FIELDS,
};

/* Which fields a format has, if it is one of the usual ones and no string is dynamic. */
enum sample_shape {
	SAMPLE_SHAPE__ANY,
	SAMPLE_SHAPE__SWITCH,
	SAMPLE_SHAPE__WAKEUP,
};

static inline u32 sample_shape__fields(enum sample_shape shape)
{
	u32 fields = ((1 << RAW__NR_FIELDS) - 1) & ~(1 << RAW__ARG1);

	return shape == SAMPLE_SHAPE__SWITCH ? fields :
	       fields & ~(1 << RAW__CURR_COMM | 1 << RAW__CURR_PRIO);
}

struct raw_location {
	/* 0, where common_type lies, if the field is missing. Of a number, its low 32 bits. */
	u16	offset;
	/* A string that is elsewhere: 32 bits here give its length and offset. */
	bool	dynamic;
};

/* Offsets of the fields that say whose record it is; 0 for one that is missing. */
struct id_layout {
	u8	id;
	u8	tid;
	u8	time;
	u8	cpu;
	u8	size;
};

struct record_format {
	u8			kind;		/* enum sample_kind */
	u8			shape;		/* enum sample_shape */
	/* From the start of a sample, and back from the end of any other record. */
	struct id_layout	sample;
	struct id_layout	trailer;
	/* What follows a sample's fixed part, in order. A group has a count of its members. */
	u8			group_header_size;
	u8			group_member_size;
	bool			has_callchain;
	bool			has_raw;
	/* Back from the end of a sample. */
	u8			cgroup;
	/* Raw data of this size holds all the @fields. */
	u32			raw_size;
	struct raw_location	fields[RAW__NR_FIELDS];
	/* The state of a task by the lowest bit of prev_state; 0 means preempted. */
	char			states[32];
	/* TASK_NOLOAD, before kernel 4.14 folded it into a state of its own. */
	u32			noload_state;
	struct evsel		*evsel;
};

/* As perf sched record makes them, with or without stacks. */
static inline bool record_format__is_plain(const struct record_format *format)
{
	return format->sample.id && format->sample.tid && format->sample.cpu && format->has_raw &&
	       !format->group_header_size && !format->cgroup;
}

/* Returns 0, or -EINVAL, reported, for a tracepoint that we know by name but not by format. */
int record_format__init(struct record_format *format, struct evsel *evsel, bool big_endian);
/* Once its kind is final. */
void record_format__set_shape(struct record_format *format);

#endif /* __PERF_TIMEHIST_DECODE_FORMAT_H */
