// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include "util/timehist/units.h"
#include "lib/check.h"

struct example {
	const char	*text;
	/* The value, or the error. */
	s64		want;
};

static int check_examples(int (*parse)(const char *, u64 *), const struct example *examples,
			  size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		u64 value = 0;
		int err = parse(examples[i].text, &value);

		pr_debug("'%s'\n", examples[i].text);
		CHECK_EQUAL(err ?: (s64)value, examples[i].want);
	}
	return TEST_OK;
}

static int test__times(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	static const struct example examples[] = {
		{ "250ms", 250000000 }, { "1.5s", 1500000000 }, { "2m", 120000000000 },
		{ "0.3s", 300000000 }, { ".5 ms", 500000 }, { " 20MS\r\n", 20000000 },
		{ "7\u00b5s", 7000 }, { "1.000000001s", 1000000001 }, { "0", 0 },
		{ "7 days", 604800000000000 },
		{ "30", -EINVAL }, { "", -EINVAL }, { "ms", -EINVAL }, { "-1s", -EINVAL },
		{ "1,5s", -EINVAL }, { "1s 2", -EINVAL }, { "1e3s", -EINVAL }, { "0x", -EINVAL },
		{ "9999999999999d", -ERANGE }, { "9223372036854775808ns", -ERANGE },
	};

	return check_examples(units__parse_time, examples, ARRAY_SIZE(examples));
}

static int test__sizes(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	static const struct example examples[] = {
		{ "512K", 512 << 10 }, { "64M", 64 << 20 }, { "64 MiB", 64 << 20 },
		{ "64mb", 64 << 20 }, { "1.5G", 3 << 29 }, { "4096", 4096 },
		{ "M", -EINVAL }, { "64Q", -EINVAL }, { "1,024K", -EINVAL },
		{ "99999999T", -ERANGE },
	};

	return check_examples(units__parse_size, examples, ARRAY_SIZE(examples));
}

static int test__printing(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	CHECK_STRING(units__time(0).text, "0 ns");
	CHECK_STRING(units__time(39612345).text, "39.6 ms");
	CHECK_STRING(units__time(1500000000).text, "1.50 s");
	CHECK_STRING(units__time(120000000000).text, "120 s");
	CHECK_STRING(units__size(512 << 10).text, "512 KiB");
	CHECK_STRING(units__size(64 << 20).text, "64.0 MiB");
	return TEST_OK;
}

static struct test_case cases[] = {
	TEST_CASE("Times parse exactly, and need a unit", times),
	TEST_CASE("Sizes parse as binary multiples", sizes),
	TEST_CASE("Three significant digits are printed", printing),
	{ .name = NULL, }
};

struct test_suite suite__timehist_units = {
	.desc = "timehist: times and sizes",
	.test_cases = cases,
};
