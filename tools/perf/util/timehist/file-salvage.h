/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf writes the tracepoints' formats last, so a truncated file has lost them,
 * and its tracepoints are mere numbers that differ from boot to boot. Switches
 * and wakeups have kept one layout since Linux 4.3, though, and their samples
 * have properties by which to tell them from any other.
 */
#ifndef __PERF_TIMEHIST_FILE_SALVAGE_H
#define __PERF_TIMEHIST_FILE_SALVAGE_H

struct perf_session;
struct perf_tool;

/*
 * If @session's tracepoints lack formats, gives one to those that it can
 * recognize, and says so. @tool is the session's. Returns 0, or a negative
 * errno that is reported, also if no switches were found.
 */
int file_salvage__formats(struct perf_session *session, struct perf_tool *tool);

#endif /* __PERF_TIMEHIST_FILE_SALVAGE_H */
