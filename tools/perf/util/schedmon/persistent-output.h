/* SPDX-License-Identifier: GPL-2.0 */
/* `perf schedmon event read`. Failures are reported, and returned as a negative errno. */
#ifndef __PERF_SCHEDMON_PERSISTENT_OUTPUT_H
#define __PERF_SCHEDMON_PERSISTENT_OUTPUT_H

#include <stdbool.h>

struct atomic_file;
struct persistent_reader;

/*
 * Writes the samples as a perf.data, and says on standard error what is missing
 * from them. With @follow it goes on until the event is deleted, or SIGINT or
 * SIGTERM comes. The caller commits @file. Returns the number of samples.
 */
long long persistent_output__write(struct persistent_reader *reader, struct atomic_file *file,
				   bool follow);

/* The same, as text: @script is perf script's main function, run in a child on that perf.data. */
int persistent_output__print(struct persistent_reader *reader, bool follow,
			     int (*script)(int argc, const char **argv));

#endif /* __PERF_SCHEDMON_PERSISTENT_OUTPUT_H */
