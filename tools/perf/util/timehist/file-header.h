/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording says about itself: in a file's header, and in the records that perf adds. */
#ifndef __PERF_TIMEHIST_FILE_HEADER_H
#define __PERF_TIMEHIST_FILE_HEADER_H

#include <stdbool.h>
#include <linux/types.h>

struct perf_session;
struct sched_source_info;
union perf_event;

enum file_scope {
	FILE_SCOPE__UNSTATED,
	FILE_SCOPE__CPUS,
	FILE_SCOPE__TASKS,
	FILE_SCOPE__CGROUPS,
};

/*
 * Takes one of perf's own records, from before the first of the kernel's. Returns
 * how many bytes it read on in a pipe, or -EBADMSG. The record may be overwritten.
 */
s64 file_header__record(struct perf_session *session, union perf_event *record, u64 offset,
			enum file_scope *scope);

/* Fills in all of @info but the features that depend on the events, and settles the scope. */
enum file_scope file_header__describe(struct perf_session *session, enum file_scope scope,
				      struct sched_source_info *info);

#endif /* __PERF_TIMEHIST_FILE_HEADER_H */
