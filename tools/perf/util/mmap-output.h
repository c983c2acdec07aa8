/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf record --mmap-output: a recording written through a mapping.
 *
 *   mmap-output.c         the option, and the life of a recording's files
 *   mmap-output-events.c  whether the events would record the writer's page faults
 *   mmap-output-file.c    one file, kept readable at every instant
 *   mmap-output-window.c  its pages, made ready ahead of time
 *   session-unfinished.c  reading such a file before it is finished
 */
#ifndef __PERF_MMAP_OUTPUT_H
#define __PERF_MMAP_OUTPUT_H

#include <stdbool.h>
#include <linux/bitmap.h>
#include <linux/types.h>
#include "header.h"
#include "mmap-output-file.h"

struct evlist;
struct option;
struct perf_data;
struct perf_session;
struct target;

struct mmap_output {
	bool			enabled;
	/* Set in perf config only, so write() stands in where a mapping cannot apply. */
	bool			optional;
	struct mmap_window_options window;
	/* Ends the recording as a signal would. Called on any thread. */
	void			(*interrupt)(void);

	struct perf_session	*session;
	void			*description;
	size_t			description_bytes;
	DECLARE_BITMAP(described, HEADER_FEAT_BITS);
	/* The first failure, already reported. */
	int			error;
};

int mmap_output__parse_option(const struct option *opt, const char *text, int unset);
int mmap_output__config(struct mmap_output *output, const char *var, const char *value);

/*
 * In calling order. Those that fail have said why, and all do nothing unless
 * the option is on. The start opens the first file, header and all;
 * --switch-output repeats stop, finish and open.
 */
int mmap_output__check(struct mmap_output *output, const struct perf_data *data, bool aio);
int mmap_output__start(struct mmap_output *output, struct perf_session *session,
		       struct target *target, int realtime_prio);
int mmap_output__open(struct mmap_output *output);
/* Leaves the descriptors and header.data_size as write() would have. */
void mmap_output__stop(struct mmap_output *output);
/* Writes the header and features; returns false if that is left to the caller. */
bool mmap_output__finish(struct mmap_output *output);
void mmap_output__exit(struct mmap_output *output);

/* How the events respond to a page fault in the recorder. */
struct fault_feedback {
	/* Bytes recorded per fault, on average. 0 if its faults are not recorded. */
	u64		bytes_per_fault;
	/* The event that contributes the most. */
	struct evsel	*evsel;
	/* The largest sample of the other events. */
	u64		sample_bytes;
};

struct fault_feedback mmap_output__fault_feedback(struct evlist *evlist,
						  struct target *target);

#endif /* __PERF_MMAP_OUTPUT_H */
