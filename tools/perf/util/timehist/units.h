/* SPDX-License-Identifier: GPL-2.0 */
/* Times and sizes as users type and read them. */
#ifndef __PERF_TIMEHIST_UNITS_H
#define __PERF_TIMEHIST_UNITS_H

#include <linux/types.h>

struct option;

/*
 * A decimal number and a unit, in either case, perhaps with blanks around:
 * "250ms", "1.5 s", "2m"; "512K", "64MiB". Sizes are binary and default to
 * bytes. A time other than 0 needs its unit, because perf's commands disagree
 * on the default. Returns 0, -EINVAL or -ERANGE, and prints nothing.
 */
int units__parse_time(const char *text, u64 *time_ns);
int units__parse_size(const char *text, u64 *size_bytes);

/* The same, but a failure is reported as being in the setting @what. */
int units__read_time(const char *what, const char *text, u64 *time_ns);
int units__read_size(const char *what, const char *text, u64 *size_bytes);

int units__time_option(const struct option *opt, const char *text, int unset);
int units__size_option(const struct option *opt, const char *text, int unset);

/* Options that store into the u64 at @v. */
#define OPT_TIME_NS(s, l, v, h) \
	OPT_CALLBACK(s, l, check_vtype(v, u64 *), "time", h, units__time_option)
#define OPT_SIZE_BYTES(s, l, v, h) \
	OPT_CALLBACK(s, l, check_vtype(v, u64 *), "size", h, units__size_option)

/* Returned by value, so that units__time(ns).text can be an argument of printf(). */
struct units_text {
	char text[24];
};

/* Three significant digits or more: "39.6 ms", "1.50 s"; "512 KiB", "64.0 MiB". */
struct units_text units__time(u64 time_ns);
struct units_text units__size(u64 size_bytes);

#endif /* __PERF_TIMEHIST_UNITS_H */
