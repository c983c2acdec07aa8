/* SPDX-License-Identifier: GPL-2.0 */
/* A perf.data file, directory or pipe as a source of sched events. */
#ifndef __PERF_TIMEHIST_FILE_H
#define __PERF_TIMEHIST_FILE_H

#include <stdbool.h>

struct sched_source;

/*
 * @path is as for -i: "-" is standard input, and NULL is standard input if
 * that is a pipe, or else perf.data. @force skips the check of ownership.
 * Returns 0, or a negative errno that is reported.
 *
 * A pipe describes itself as it goes, so use @source->info from the sink's
 * begin() on. Reading obeys dump_trace (-D), stops early on session_done, and
 * shows progress if standard error is a terminal and standard output a file.
 * Stacks obey symbol_conf (-k, --kallsyms, --symfs); do not call symbol__init().
 */
int sched_file__open(const char *path, bool force, struct sched_source **source);

/*
 * Shows progress in any case. For a caller that prints only at the end; call it
 * before the pager.
 */
void sched_file__show_progress(struct sched_source *source);

#endif /* __PERF_TIMEHIST_FILE_H */
