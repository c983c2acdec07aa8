/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a dump says about itself and perf.data has no feature for: its span,
 * reason, stall and boot. It goes in the header's command line as key=value
 * words, where any perf keeps it and `perf report --header-only` shows it.
 */
#ifndef __PERF_TIMEHIST_DATA_NOTE_H
#define __PERF_TIMEHIST_DATA_NOTE_H

struct perf_env;
struct sched_source_info;

#define DATA_NOTE_MAX_WORDS	10

/* Fills @words with strings for the caller to free. Returns how many, or -ENOMEM. */
int data_note__write(const struct sched_source_info *info, char *words[DATA_NOTE_MAX_WORDS]);

/* Leaves @info alone unless the file is a dump. Its strings then point into @env. */
void data_note__read(const struct perf_env *env, struct sched_source_info *info);

#endif /* __PERF_TIMEHIST_DATA_NOTE_H */
