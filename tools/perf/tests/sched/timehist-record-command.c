// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/timehist/record-command.h"
#include "lib/check.h"

static bool has(char letter, const char *line)
{
	int argc;
	char **argv = argv_split(line, &argc);
	bool found;

	REQUIRE(argv);
	found = record_command__has(argc, (const char *const *)argv, letter);
	argv_free(argv);
	return found;
}

static int test__spellings(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	CHECK(has('G', "perf record -e cs -G web"));
	CHECK(has('G', "perf record -e cs -agGweb make"));
	CHECK(has('G', "perf record --event cs --cgroup=web"));
	CHECK(has('G', "perf record --call-gr dwarf -z --cgr web"));
	CHECK(has('G', "perf record --of-a-later-perf value -G web"));
	CHECK(has('G', "perf sched -i rec.data rec -m 8 -G web"));
	CHECK(has('a', "perf sched record make"));
	CHECK(has('p', "perf record -qp 1"));
	return TEST_OK;
}

static int test__lookalikes(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	CHECK(!has('G', "perf record -a -- cmake -G Ninja"));
	CHECK(!has('G', "perf record -a --switch-events cmake -G Ninja"));
	CHECK(!has('G', "perf record -a --no-call-graph cmake -G Ninja"));
	CHECK(!has('G', "perf record -a -I cmake -G Ninja"));
	CHECK(!has('G', "perf record -a --threads cmake -G Ninja"));
	CHECK(!has('G', "perf record -a --all-cgroups -oGood.data"));
	CHECK(!has('G', "perf record -a -o -G.data"));
	CHECK(!has('a', "perf record -e cs ls -a sched"));
	CHECK(!has('t', "perf schedmon dump -t"));
	return TEST_OK;
}

static struct test_case cases[] = {
	TEST_CASE("An option is found in any spelling", spellings),
	TEST_CASE("A value or the workload's argument is no option", lookalikes),
	{ .name = NULL, }
};

struct test_suite suite__timehist_record_command = {
	.desc = "timehist: the recorder's command line",
	.test_cases = cases,
};
