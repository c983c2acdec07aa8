/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The verbs of perf schedmon. Each takes its own name as argv[0], and returns an
 * exit code or a negative errno that it has reported.
 */
#ifndef __PERF_BUILTIN_SCHEDMON_H
#define __PERF_BUILTIN_SCHEDMON_H

int cmd_schedmon(int argc, const char **argv);

int cmd_schedmon_check(int argc, const char **argv);
int cmd_schedmon_dump(int argc, const char **argv);
int cmd_schedmon_event(int argc, const char **argv);
int cmd_schedmon_list(int argc, const char **argv);
int cmd_schedmon_start(int argc, const char **argv);
int cmd_schedmon_status(int argc, const char **argv);
int cmd_schedmon_stop(int argc, const char **argv);
int cmd_schedmon_why(int argc, const char **argv);

#endif /* __PERF_BUILTIN_SCHEDMON_H */
