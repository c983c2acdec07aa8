// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include "util/schedmon/archive.h"
#include "util/schedmon/retention.h"
#include "lib/check.h"

/* Four incidents of 100 bytes in all, at the time 1000, with 500 bytes free. */
static int plan(struct retention retention, u64 new_bytes)
{
	static const struct archive_entry entries[] = {
		{ .wall_ns = 100, .size_bytes = 40 },
		{ .wall_ns = 600, .size_bytes = 30 },
		{ .wall_ns = 900, .size_bytes = 20 },
		/* Saved before the clock was set back. */
		{ .wall_ns = 5000, .size_bytes = 10 },
	};
	const struct retention_state state = {
		.entries = entries,
		.nr = ARRAY_SIZE(entries),
		.wall_ns = 1000,
		.free_bytes = 500,
		.new_bytes = new_bytes,
	};

	return retention__plan(&retention, &state);
}

#define PLAN(new_bytes, ...) plan((struct retention) { __VA_ARGS__ }, new_bytes)

static int test__count(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	CHECK_EQUAL(PLAN(5), 0);
	CHECK_EQUAL(PLAN(0, .max_count = 4), 0);
	CHECK_EQUAL(PLAN(5, .max_count = 4), 1);
	CHECK_EQUAL(PLAN(0, .max_count = 1), 3);
	CHECK_EQUAL(PLAN(5, .max_count = 1), 4);
	return TEST_OK;
}

static int test__age(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	CHECK_EQUAL(PLAN(0, .max_age_ns = 900), 0);
	CHECK_EQUAL(PLAN(0, .max_age_ns = 899), 1);
	CHECK_EQUAL(PLAN(5, .max_age_ns = 399), 2);
	CHECK_EQUAL(PLAN(0, .max_age_ns = 1), 3);
	return TEST_OK;
}

static int test__bytes(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	CHECK_EQUAL(PLAN(5, .max_bytes = 105), 0);
	CHECK_EQUAL(PLAN(5, .max_bytes = 104), 1);
	CHECK_EQUAL(PLAN(5, .max_bytes = 64), 2);
	CHECK_EQUAL(PLAN(5, .max_bytes = 5), 4);
	CHECK_EQUAL(PLAN(5, .max_bytes = 4), -EFBIG);
	return TEST_OK;
}

static int test__floor(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	CHECK_EQUAL(PLAN(5, .min_free_bytes = 500), 0);
	CHECK_EQUAL(PLAN(5, .min_free_bytes = 540), 1);
	CHECK_EQUAL(PLAN(5, .min_free_bytes = 541), 2);
	CHECK_EQUAL(PLAN(5, .min_free_bytes = 600), 4);
	CHECK_EQUAL(PLAN(5, .min_free_bytes = 601), -ENOSPC);
	CHECK_EQUAL(PLAN(0, .min_free_bytes = 601), 0);
	CHECK_EQUAL(PLAN(0, .min_free_bytes = 601, .max_count = 3), 1);
	return TEST_OK;
}

static int test__info(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	char good[] =
		"perf schedmon incident\r\nid: a\r\ninstance:b\nnote\nwall_ns: 7\nreason: c: d\n";
	char foreign[] = "notes\nid: a\ninstance: b\nwall_ns: 7\n";
	char partial[] = "perf schedmon incident\nid: a\n";
	char empty[] = "";
	struct archive_info info;

	CHECK_EQUAL(archive_info__parse(&info, good), 0);
	CHECK_EQUAL(info.nr, 4);
	CHECK_STRING(archive_info__get(&info, "id"), "a");
	CHECK_STRING(archive_info__get(&info, "reason"), "c: d");
	CHECK(!archive_info__get(&info, "note"));
	CHECK_EQUAL(archive_info__parse(&info, foreign), -EINVAL);
	CHECK_EQUAL(archive_info__parse(&info, partial), -EINVAL);
	CHECK_EQUAL(archive_info__parse(&info, empty), -EINVAL);
	return TEST_OK;
}

static struct test_case cases[] = {
	TEST_CASE("The count includes the new incident", count),
	TEST_CASE("One from the future is not old", age),
	TEST_CASE("One too large for the cap costs no other", bytes),
	TEST_CASE("Nothing is deleted for a floor out of reach", floor),
	TEST_CASE("Only our own info files are recognized", info),
	{ .name = NULL, }
};

struct test_suite suite__schedmon_retention = {
	.desc = "schedmon: retention",
	.test_cases = cases,
};
