/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Targets for libFuzzer; `perf test -w sched_fuzz` runs them. A target may
 * write to the working directory. It aborts if the product breaks a promise.
 */
#ifndef __PERF_TESTS_SCHED_FUZZ_H
#define __PERF_TESTS_SCHED_FUZZ_H

#include <stddef.h>
#include <linux/types.h>
#include "tests/sched/lib/check.h"
#include "util/timehist/options.h"

struct atomic_file;
struct sched_source;

struct fuzz_target {
	const char	*name;
	/* Gives fuzz__seed() inputs that are valid, and the same on every machine. */
	void		(*seed)(void);
	void		(*run)(const u8 *data, size_t size);
};

extern const struct fuzz_target fuzz_decoder, fuzz_window, fuzz_control, fuzz_trigger, fuzz_units;

void fuzz__seed(const void *data, size_t size);

/* Any bits choose a command that reads a source, and its options. Zeroes are timehist's rows. */
struct fuzz_command {
	u8	view;
	u8	filter;
	u16	flags;
};

/* Each of timehist's formats, then why in text and in JSON. */
#define FUZZ_NR_VIEWS	(TIMEHIST_FORMAT__NR + 2)

/* Reads @source as that command does, and discards the output. */
void fuzz_command__run(struct fuzz_command command, struct sched_source *source);

/* A new file in memory, for the caller to close. @is_stream makes a perf.data take pipe format. */
struct atomic_file fuzz__output(bool is_stream);

#endif /* __PERF_TESTS_SCHED_FUZZ_H */
