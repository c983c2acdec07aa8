/* SPDX-License-Identifier: GPL-2.0 */
/* The command line in a recording's header: the only place that has some of its options. */
#ifndef __PERF_TIMEHIST_RECORD_COMMAND_H
#define __PERF_TIMEHIST_RECORD_COMMAND_H

#include <stdbool.h>

/*
 * Whether perf record was given the option whose short form is @letter, in any
 * spelling. Option values and the workload's arguments do not count.
 */
bool record_command__has(int argc, const char *const *argv, char letter);

#endif /* __PERF_TIMEHIST_RECORD_COMMAND_H */
