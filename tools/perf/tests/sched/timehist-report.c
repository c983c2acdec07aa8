// SPDX-License-Identifier: GPL-2.0
/* What a simple recording cannot show of a report: intervals, cgroups, no end, stacks. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/timehist/report.h"
#include "lib/check.h"
#include "lib/story.h"

struct rig {
	struct timehist_options	options;
	struct sched_source	source;
	struct output		out;
	struct timehist_report	*report;
	FILE			*stream;
	char			*text;
	size_t			size;
	int			err;
};

static int rig__write(struct output *out, const void *data, size_t size)
{
	struct rig *rig = container_of(out, struct rig, out);

	return fwrite(data, size, 1, rig->stream) == 1 && !fflush(rig->stream) ? 0 : -ENOMEM;
}

static void rig__send(struct rig *rig, const struct sched_event *event)
{
	struct sched_sink *sink = timehist_report__sink(rig->report);

	rig->err = rig->err ?: sink->event(sink, event);
}

/* Each task is in the cgroup numbered by its tid. */
static void rig__switch(struct rig *rig, u64 ms, s32 prev, char state, s32 next)
{
	rig__send(rig, &(struct sched_event) {
		.time_ns = ms * NSEC_PER_MSEC,
		.type = SCHED_EVENT__SWITCH,
		.curr = { prev, prev, 120, NULL },
		.task = { next, next, 120, NULL },
		.cgroup = prev < 10 ? prev : 0,
		.sw.state = state,
	});
}

static bool rig__said(struct rig *rig, const char *words)
{
	bool found = !output__flush(&rig->out) && rig->text && strstr(rig->text, words);

	if (!found)
		pr_debug("No '%s' in:\n%.2000s\n", words, rig->text ?: "");
	return found && !rig->err;
}

static int check_intervals(struct rig *rig)
{
	rig__switch(rig, 2, 0, 'R', 7);
	rig__switch(rig, 5, 7, 'S', 0);
	CHECK_EQUAL(timehist_report__interval(rig->report, 11 * NSEC_PER_MSEC), 0);
	CHECK(rig__said(rig, "\"start_ns\":1000000,\"end_ns\":11000000,\"cpu\":0,\"switches\":2,"));
	CHECK(rig__said(rig, "\"idle_ns\":7000000,\"busy_ns\":3000000,\"unknown_ns\":0"));
	rig__switch(rig, 15, 0, 'R', 7);
	rig__switch(rig, 16, 7, 'S', 0);
	CHECK_EQUAL(timehist_report__interval(rig->report, 21 * NSEC_PER_MSEC), 0);
	CHECK(rig__said(rig, "\"idle_ns\":9000000,\"busy_ns\":1000000,\"unknown_ns\":0"));
	CHECK(rig__said(rig, "\"end_ns\":21000000,\"tasks\":1,\"switches\":2,\"run_ns\":1000000"));
	return TEST_OK;
}

static int check_cgroups(struct rig *rig)
{
	rig__send(rig, &(struct sched_event) {
		.type = SCHED_EVENT__CGROUP, .cgroup = 7, .cgroup_path = "/a\"b",
	});
	rig__switch(rig, 2, 0, 'R', 7);
	rig__switch(rig, 5, 7, 'R', 8);
	rig__switch(rig, 9, 8, 'S', 7);
	rig__switch(rig, 10, 7, 'S', 0);
	CHECK_EQUAL(timehist_report__finish(rig->report), 0);
	CHECK(rig__said(rig,
		"\"/a\\\"b\",\"switches\":2,\"run_ns\":4000000,\"delays\":1,\"delay_ns\":4"));
	CHECK(rig__said(rig,
			"\"id\":8,\"path\":null,\"switches\":1,\"run_ns\":4000000,\"delays\":0"));
	return TEST_OK;
}

static int check_exits(struct rig *rig)
{
	rig__switch(rig, 10, 0, 'R', 10);
	for (s32 tid = 10; tid < 10510; tid++)
		rig__switch(rig, tid + 1, tid, 'X', tid + 1);
	CHECK_EQUAL(timehist_report__finish(rig->report), 0);
	CHECK(rig__said(rig, "exited\\u003e\",\"ppid\":null,\"switches\":500,\"runs\":500,"));
	CHECK(rig__said(rig, "\"tasks\":10500,\"switches\":10501,\"run_ns\":10500000000,"));
	return TEST_OK;
}

static int check_many_cgroups(struct rig *rig)
{
	for (u64 id = 1; id <= 10500; id++) {
		rig__send(rig, &(struct sched_event) {
			.time_ns = id * NSEC_PER_MSEC,
			.type = SCHED_EVENT__SWITCH,
			.curr = { 20 + id % 2, 20, 120, NULL },
			.task = { 21 - id % 2, 20, 120, NULL },
			.cgroup = id,
			.sw.state = 'R',
		});
	}
	CHECK_EQUAL(timehist_report__finish(rig->report), 0);
	CHECK(rig__said(rig, "\"id\":10000,\"path\":null,\"switches\":1,"));
	CHECK(rig__said(rig, "\"id\":0,\"path\":null,\"switches\":500,\"run_ns\":500000000,"));
	return TEST_OK;
}

static int check_tree(struct rig *rig)
{
	rig__switch(rig, 10, 0, 'R', 10);
	for (s32 tid = 10; tid < 100510; tid++)
		rig__switch(rig, tid + 1, tid, 'X', tid + 1);
	CHECK_EQUAL(timehist_report__finish(rig->report), 0);
	CHECK(rig__said(rig, "\"tree\",\"tid\":510,"));
	CHECK(!strstr(rig->text, "\"tree\",\"tid\":509,"));
	return TEST_OK;
}

static int test__report(struct test_suite *t __maybe_unused, int subtest)
{
	static int (* const checks[])(struct rig *) = {
		check_intervals, check_cgroups, check_exits, check_many_cgroups, check_tree,
	};
	struct rig rig = {
		.options = { .format = TIMEHIST_FORMAT__JSON, .summary_only = true,
			     .endless = true },
		.source.info = { .features = SCHED_FEATURE__ALL_TASKS, .start_ns = NSEC_PER_MSEC },
	};
	int result = TEST_FAIL;

	rig.options.process_tree = checks[subtest] == check_tree;
	rig.stream = open_memstream(&rig.text, &rig.size);
	CHECK(rig.stream);
	if (!output__init(&rig.out, -1, "memory"))
		rig.report = timehist_report__new(&rig.options, &rig.out);
	rig.out.write = rig__write;
	if (rig.report && !sched_sink__begin(timehist_report__sink(rig.report), &rig.source))
		result = checks[subtest](&rig);
	timehist_report__delete(rig.report);
	output__exit(&rig.out);
	fclose(rig.stream);
	free(rig.text);
	return result;
}

static int check_stacks(struct timehist_options options, const char *words)
{
	struct sched_source *story = story__new("task 7 7 reader; 1 0 switch R 7\n"
						"3 0 switch D 0 in,ner<outer; 8 0 switch R 7");
	FILE *file = tmpfile();
	char text[4096] = "";
	int err = -ENOMEM;

	options.max_stack = 5;
	if (story && file) {
		story->info.features |= SCHED_FEATURE__STACKS;
		err = timehist_report__write(&options, story, fileno(file), "a file");
	}
	if (!err && pread(fileno(file), text, sizeof(text) - 1, 0) < 0)
		err = -errno;
	if (file)
		fclose(file);
	sched_source__delete(story);
	pr_debug("%s", text);
	CHECK_EQUAL(err, 0);
	CHECK(strstr(text, words));
	return TEST_OK;
}

static int test__stacks(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	static const struct {
		struct timehist_options	options;
		const char		*words;
	} examples[] = {
		{ { .stacks = true }, "2.000    in,ner <- outer\n" },
		{ { .stacks = false }, "2.000\x20\n" },
		{ { .stacks = true, .format = TIMEHIST_FORMAT__JSON },
		  ":[\"in,ner\",\"outer\"]}\n" },
		{ { .stacks = true, .format = TIMEHIST_FORMAT__CSV }, ",\"in,ner <- outer\",," },
		{ { .stacks = true, .summary_only = true, .idle_hist = true },
		  "5.000         1  in,ner <- outer\n" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		CHECK_EQUAL(check_stacks(examples[i].options, examples[i].words), TEST_OK);
	return TEST_OK;
}

static struct test_case cases[] = {
	TEST_CASE("Each interval has its own share of a CPU's time", report),
	TEST_CASE("Delays are summed by cgroup", report),
	TEST_CASE("Exited tasks beyond the limit share a row, and still count", report),
	TEST_CASE("Cgroups beyond the limit share a row", report),
	TEST_CASE("An endless tree keeps the latest exits", report),
	TEST_CASE("Stacks appear in every format, and under -I", stacks),
	{ .name = NULL, }
};

struct test_suite suite__timehist_report = {
	.desc = "timehist: intervals, cgroups, endless reports and stacks",
	.test_cases = cases,
};
