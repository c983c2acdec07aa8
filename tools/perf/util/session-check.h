/* SPDX-License-Identifier: GPL-2.0 */
/*
 * header.c trusts the sizes and counts in a file's header. For a session that
 * has a scan, these check them first, and keep it to the features that a scan
 * uses. Other sessions pass unchecked.
 */
#ifndef __PERF_SESSION_CHECK_H
#define __PERF_SESSION_CHECK_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

struct perf_file_section;
struct perf_header;
struct perf_session;
struct tep_handle;

/* Far above the longest command line, the build ids of a machine, or an old perf's kallsyms. */
#define SESSION_MAX_FEATURE_BYTES	(64 << 20)

/* What holds the formats of @session's tracepoints. NULL if out of memory. */
struct tep_handle *perf_session__formats(struct perf_session *session);
/* Gives the evsels their formats from tracing data. Returns false if that is damaged. */
bool perf_session__parse_formats(struct perf_session *session, const void *data, size_t size);

bool session_check__wants(u64 feature);
/* Whether header.c can safely parse these @size bytes as @feature, one that is wanted. */
bool session_check__feature(u64 feature, const void *data, size_t size, bool swapped);

/* Hooks. The first reports what it finds; the scan reports for the second. */
int perf_session__check_header(struct perf_session *session);
bool perf_header__skips_feature(struct perf_header *header, int feature,
				const struct perf_file_section *section, int fd);
/* A scan's tool has to cope with tracepoints that have no format. */
bool perf_session__has_scan(const struct perf_session *session);

#endif /* __PERF_SESSION_CHECK_H */
