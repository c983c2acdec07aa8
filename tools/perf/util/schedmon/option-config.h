/* SPDX-License-Identifier: GPL-2.0 */
/* A table of options, set from perf's configuration files: a long name is a key. */
#ifndef __PERF_SCHEDMON_OPTION_CONFIG_H
#define __PERF_SCHEDMON_OPTION_CONFIG_H

struct option;
struct strlist;

/*
 * Sets @options from [@section], or from [@section "@subsection"] if that is not
 * NULL. Strings are kept in @strings. A line that perf cannot parse, an unknown
 * key and a bad value are reported with their file, and -EINVAL.
 */
int options__read_config(const struct option *options, const char *section,
			 const char *subsection, struct strlist *strings);

#endif /* __PERF_SCHEDMON_OPTION_CONFIG_H */
