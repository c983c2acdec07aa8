/* SPDX-License-Identifier: GPL-2.0 */
/* Assertions for our C suites. Unlike TEST_ASSERT_EQUAL(), they take 64-bit values. */
#ifndef __PERF_TESTS_SCHED_CHECK_H
#define __PERF_TESTS_SCHED_CHECK_H

#include <stdlib.h>
#include <string.h>
#include "tests/tests.h"
#include "util/debug.h"

#define CHECK(cond) TEST_ASSERT_VAL(#cond, cond)

/* For a helper that has no way to fail its case. */
#define REQUIRE(cond)								\
do {										\
	if (!(cond)) {								\
		pr_err("FAILED %s:%d %s\n", __FILE__, __LINE__, #cond);		\
		abort();							\
	}									\
} while (0)

static inline bool check__equal(const char *file, int line, const char *what,
				long long got, long long want)
{
	if (got != want)
		pr_debug("FAILED %s:%d %s is %lld, not %lld\n", file, line, what, got, want);
	return got == want;
}

static inline bool check__string(const char *file, int line, const char *what,
				 const char *got, const char *want)
{
	bool equal = got && !strcmp(got, want);

	if (!equal)
		pr_debug("FAILED %s:%d %s is '%s', not '%s'\n", file, line, what,
			 got ?: "(null)", want);
	return equal;
}

#define CHECK_EQUAL(got, want) \
	CHECK(check__equal(__FILE__, __LINE__, #got, (long long)(got), (long long)(want)))
#define CHECK_STRING(got, want) \
	CHECK(check__string(__FILE__, __LINE__, #got, got, want))

#endif /* __PERF_TESTS_SCHED_CHECK_H */
