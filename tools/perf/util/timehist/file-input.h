/* SPDX-License-Identifier: GPL-2.0 */
/* Opens a recording, however the shell has handed it over. */
#ifndef __PERF_TIMEHIST_FILE_INPUT_H
#define __PERF_TIMEHIST_FILE_INPUT_H

struct perf_data;
struct perf_session;
struct perf_tool;

/* perf_session__new() for reading @data, whose path is as for -i. Failures are reported. */
struct perf_session *file_input__open(struct perf_data *data, struct perf_tool *tool);

#endif /* __PERF_TIMEHIST_FILE_INPUT_H */
