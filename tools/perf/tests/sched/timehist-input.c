// SPDX-License-Identifier: GPL-2.0
/* Recordings of other kernels, machines and perfs, and damaged ones, to exact events. */
#include <linux/kernel.h>
#include <perf/event.h>
#include "util/header.h"
#include "lib/check.h"
#include "lib/random.h"
#include "lib/sampler.h"

#define STATES_2_6 \
	"{ 1, \"S\" }, { 2, \"D\" }, { 4, \"T\" }, { 8, \"t\" }, { 16, \"Z\" }, " \
	"{ 32, \"X\" }, { 64, \"x\" }"
#define STATES_4_4 \
	STATES_2_6 ", { 128, \"K\" }, { 256, \"W\" }, { 512, \"P\" }, { 1024, \"N\" }"

#define FILE_NAME		"/dev/fd/99"

static int check_bytes(const char *bytes, size_t size, const char *want)
{
	char *got = recording__transcript(bytes, size);
	bool same = check__string(__FILE__, __LINE__, "the transcript", got, want);

	free(got);
	return same ? TEST_OK : TEST_FAIL;
}

/* Deletes @r. */
static int check(struct recording *r, const char *want)
{
	size_t size;
	char *bytes = recording__finish(r, &size);
	int result = check_bytes(bytes, size, want);

	recording__delete(r);
	return result;
}

static const char all_events[] =
	"0@0 task - [10/10] parent 1\n"
	"0@0 task - old[10/10] parent -1\n"
	"100@1 wakeup [0/0] old[10]:120 to 1 hardirq\n"
	"105@5000 running [8/7] -\n"
	"110@1 switch idle[0/0]:120 old[10]:120 R\n"
	"120@1 fork [10/10] [11/10]\n"
	"121@1 fork old[10/10] old[11]\n"
	"122@1 new [10/10] old[11]:-1 to 0\n"
	"125@5000 migrate [8/7] fifteen-letters[11]:0 1 to 5000 softirq\n"
	"130@5000 rename - renamed[8/7]\n"
	"135@5000 lost - - 42\n"
	"142@1 crash [10/10] [10/10] signal 11\n"
	"150@1 exit [10/10] [10/10]\n"
	"160@1 switch old[10]:0 idle[0]:0 X\n"
	"= 0\n";

static int test__containers(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	for (u32 bits = 0; bits < 8; bits++) {
		struct recording_options options = sampler__variant(bits);

		pr_debug("variant %u\n", bits);
		CHECK_EQUAL(check(sampler__new(&options), all_events), TEST_OK);
	}
	return TEST_OK;
}

static int test__optional(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	for (u32 bits = 0; bits < 2; bits++) {
		struct recording_options options = sampler__variant(bits);
		struct recording *r;

		options.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CGROUP;
		r = recording__new(&options);
		recording__record(r, TIMELESS, PERF_RECORD_CGROUP, 0, "8s", 9005ULL, "/web");
		recording__record(r, TIMELESS, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, "44888s",
				  5ULL, 5ULL, 0x1000ULL, 0x1000ULL, 0ULL, "/bin/a");
		recording__sample(r, AT(16, 0, 5, 5), "sched_switch",
				  "prev_pid=5 prev_state=0x100");
		CHECK_EQUAL(check(r, "0@0 cgroup - - /web cgroup 9005\n"
				     "0@0 map - [5/5] 0x1000 /bin/a\n"
				     "16@0 switch [5/5]:0 [0]:0 R+ cgroup 9005 at 0x1010\n"
				     "= 0\n"), TEST_OK);
	}
	return TEST_OK;
}

/* @values and @want have a state for each of a few switches. */
static int check_states(struct recording_event format, bool swapped, const u32 *values,
			const char * const *want)
{
	struct recording_options options = { { format }, swapped, .sample_type = PERF_SAMPLE_CPU };
	struct recording *r = recording__new(&options);
	char text[512], fields[64];
	int len = 0;

	for (int i = 0; want[i]; i++) {
		snprintf(fields, sizeof(fields), "prev_pid=3 prev_state=%u next_pid=4", values[i]);
		recording__sample(r, AT(10 + i, 0, 3, 3), "sched_switch", fields);
		len += sprintf(text + len, "%d@0 switch [3/3]:0 [4]:0 %s\n", 10 + i, want[i]);
	}
	sprintf(text + len, "= 0\n");
	return check(r, text);
}

static int test__states(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	/* A 32-bit 2.6.38, whose common fields end with the depth of the big kernel lock. */
	const struct recording_event v2_6 = {
		"sched:sched_switch", "-:4 " PREV " prev_state:4 " NEXT,
		STATES_2_6 ", { 128, \"W\" }"
	}, v4_4 = { "sched:sched_switch", PREV " prev_state:8 " NEXT, STATES_4_4 }, v4_14 = SWITCH;

	for (int swapped = 0; swapped < 2; swapped++) {
		CHECK_EQUAL(check_states(v2_6, swapped, (u32[]) { 0, 1, 2, 130, 132, 64 },
					 (const char *[]) { "R", "S", "D", "D", "T", "X", NULL }),
			    TEST_OK);
		CHECK_EQUAL(check_states(v4_4, swapped, (u32[]) { 2048, 1026, 512, 16, 64 },
					 (const char *[]) { "R+", "I", "P", "Z", "X", NULL }),
			    TEST_OK);
		CHECK_EQUAL(check_states(v4_14, swapped, (u32[]) { 256, 128, 64, 32, 16, 8 },
					 (const char *[]) { "R+", "I", "P", "Z", "X", "t", NULL }),
			    TEST_OK);
	}
	return TEST_OK;
}

static int test__old_wakeup(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	struct recording_options options = {
		{ SWITCH, { "sched:sched_wakeup", "-:4 " TASK " success:4 target_cpu:4", NULL } },
		.sample_type = PERF_SAMPLE_CPU,
	};
	struct recording *r = recording__new(&options);

	recording__sample(r, AT(10, 0, 3, 3), "sched_wakeup",
			  "comm=a pid=4 success=1 target_cpu=2");
	return check(r, "10@0 wakeup [3/3] a[4]:0 to 2\n= 0\n");
}

/* Task 2 inside is 502 outside, and its child 3 is 503. Task 90 is outside. */
static int test__namespace(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	struct recording *r = recording__new(&sampler_options);

	sampler__comm(r, TIMELESS, 2, 2, "inside");
	sampler__comm(r, TIMELESS, 9, 9, "never-runs");
	recording__sample(r, AT(10, 0, 0, 0), "sched_switch",
			  "common_pid=90 prev_pid=90 next_pid=502");
	sampler__comm(r, AT(11, 1, 0, 0), 0, 0, "outside");
	sampler__task(r, AT(20, 0, 2, 2), PERF_RECORD_FORK, 3, 3);
	recording__sample(r, AT(21, 0, 2, 2), "sched_wakeup_new", "common_pid=502 pid=503");
	sampler__comm(r, AT(30, 1, 3, 3), 3, 3, "child");
	return check(r, "10@0 switch [90]:0 [502]:0 R\n"
			"0@0 task - inside[502/502] parent -1\n"
			"21@0 fork [502/502] [503/503]\n"
			"21@0 new [502/502] [503]:0 to 0\n"
			"30@1 rename - child[503/503]\n"
			"= 0\n");
}

/* Tasks 3 and 4 are traced, and 9 is not. */
static int test__wakeup_twice(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	struct recording_options options = sampler_options;
	struct recording *r;

	options.per_task = true;
	r = recording__new(&options);
	sampler__comm(r, TIMELESS, 3, 3, "a");
	sampler__comm(r, TIMELESS, 3, 4, "b");
	for (int i = 0; i < 4; i++)
		recording__sample(r, AT(10 + i, 0, 3, 3), "sched_waking", "pid=4");
	for (int i = 0; i < 2; i++)
		recording__sample(r, AT(20 + i, 0, 3, 3), "sched_waking", "pid=9");
	recording__sample(r, AT(30, 0, 3, 3), "sched_waking", "pid=4");
	recording__sample(r, AT(31, 1, 3, 4), "sched_switch", "prev_pid=4 prev_state=1");
	recording__sample(r, AT(32, 0, 3, 3), "sched_waking", "pid=4");
	return check(r, "0@0 task - a[3/3] parent -1\n0@0 task - b[4/3] parent -1\n"
			"10@0 wakeup [3/3] [4]:0 to 0\n12@0 wakeup [3/3] [4]:0 to 0\n"
			"20@0 wakeup [3/3] [9]:0 to 0\n21@0 wakeup [3/3] [9]:0 to 0\n"
			"30@0 wakeup [3/3] [4]:0 to 0\n31@1 switch [4/3]:0 [0]:0 S\n"
			"32@0 wakeup [3/3] [4]:0 to 0\n= 0\n");
}

static int test__switch_records(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	struct recording_options options = { { { .name = "dummy" } },
					     .sample_type = PERF_SAMPLE_CPU };
	const u16 out = PERF_RECORD_MISC_SWITCH_OUT, preempt = PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	struct recording *r = recording__new(&options);

	recording__record(r, AT(10, 2, 3, 4), PERF_RECORD_SWITCH_CPU_WIDE, out | preempt, "44",
			  5ULL, 6ULL);
	recording__record(r, AT(11, 2, 5, 6), PERF_RECORD_SWITCH_CPU_WIDE, 0, "44", 3ULL, 4ULL);
	recording__record(r, AT(12, 2, -1, -1), PERF_RECORD_SWITCH_CPU_WIDE, out, "44", 0ULL, 0ULL);
	CHECK_EQUAL(check(r, "10@2 switch [4/3] [6/5] R\n12@2 switch [6/5] [0/0] X\n= 0\n"),
		    TEST_OK);

	options.sample_type = 0;
	r = recording__new(&options);
	recording__record(r, AT(10, 0, 3, 3), PERF_RECORD_SWITCH, 0, "");
	recording__record(r, AT(11, 0, 3, 4), PERF_RECORD_SWITCH, 0, "");
	recording__record(r, AT(12, 0, 3, 3), PERF_RECORD_SWITCH, out, "");
	sampler__task(r, AT(13, 0, 3, 4), PERF_RECORD_EXIT, 3, 4);
	return check(r, "10@0 switch - [3/3] S\n11@1 switch - [4/3] S\n"
			"12@0 switch [3/3] - S\n13@1 exit [4/3] [4/3]\n13@1 switch [4/3] - X\n"
			"The recording has no CPU numbers, so these are made up: record with --sample-cpu.\n"
			"= 0\n");
}

#define SHORT_EVENTS "10@0 wakeup [3/3] a[4]:0 to 0\n20@0 switch [3/3]:0 [4]:0 S\n"

/* A wakeup, a switch, and from @third on another switch. */
static struct recording *short_recording(size_t *third)
{
	struct recording *r = recording__new(&sampler_options);

	recording__sample(r, AT(10, 0, 3, 3), "sched_waking", "comm=a pid=4");
	recording__sample(r, AT(20, 0, 3, 3), "sched_switch", "prev_pid=3 prev_state=1 next_pid=4");
	*third = recording__offset(r);
	recording__sample(r, AT(30, 0, 4, 4), "sched_switch", "prev_pid=4 next_pid=3");
	return r;
}

static int test__damage(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	size_t third, size;
	struct recording *r = short_recording(&third);
	char *bytes = recording__finish(r, &size), want[512];
	struct perf_event_header *header = (void *)(bytes + third);
	u32 *raw_size = (void *)(header + 1) + 4 * sizeof(u64);
	int failed;

	snprintf(want, sizeof(want), "%s has lost its tracepoint formats. %s\n%s\n" SHORT_EVENTS
		 "20@0 off - -\n%s is truncated at offset %#zx; %s\n= -74\n", FILE_NAME,
		 "Reading the switches and wakeups,",
		 "which can be recognized by their contents, and no other event.", FILE_NAME, third,
		 "only what comes before that was read.");
	failed = check_bytes(bytes, third, want) || check_bytes(bytes, third + 20, want);

	*raw_size = 5000;
	snprintf(want, sizeof(want), SHORT_EVENTS
		 "%s: skipped 1 corrupt record, the first at offset %#zx.\n= -74\n", FILE_NAME,
		 third);
	failed |= check_bytes(bytes, size, want);

	header->size = 0;
	snprintf(want, sizeof(want),
		 SHORT_EVENTS "20@0 off - -\n%s is corrupt at offset %#zx; %s\n= -74\n",
		 FILE_NAME, third, "only what comes before that was read.");
	failed |= check_bytes(bytes, size, want);
	recording__delete(r);
	return failed ? TEST_FAIL : TEST_OK;
}

static int test__no_payload(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	size_t third, size;
	struct recording *r = short_recording(&third);
	char *bytes = recording__finish(r, &size), *text;
	const struct perf_file_header *header = (void *)bytes;

	for (u64 at = 0; at < header->attrs.size; at += header->attr_size)
		*(u64 *)(bytes + header->attrs.offset + at +
			 offsetof(struct perf_event_attr, sample_type)) &= ~(u64)PERF_SAMPLE_RAW;
	text = recording__transcript(bytes, third);
	recording__delete(r);
	CHECK(strstr(text, "none of its samples looks like a switch"));
	free(text);
	return TEST_OK;
}

static int test__ignored_first(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	struct recording *r = recording__new(&sampler_options);

	for (u64 i = 1; i < 5; i++)
		recording__sample(r, AT(i, 0, 3, 3), "sched_wakeup", "comm=a pid=4");
	recording__sample(r, AT(10, 0, 3, 3), "sched_waking", "comm=a pid=4");
	recording__sample(r, AT(20, 0, 3, 3), "sched_switch", "prev_pid=3 prev_state=1 next_pid=4");
	return check(r, SHORT_EVENTS "= 0\n");
}

/* Either all is well, or it says what is not. */
static bool is_explained(const char *bytes, size_t size, bool must_fail)
{
	char *text = recording__transcript(bytes, size);
	bool failed = !strstr(text, "= 0\n");
	bool explained = failed ? strchr(text, '.') || strstr(text, "matching") ||
				  strstr(text, "corrupt") || strstr(text, "format") : !must_fail;

	if (!explained)
		pr_debug("%zu bytes gave:\n%s", size, text);
	free(text);
	return explained;
}

static int mutate(const char *original, size_t size, u32 seed)
{
	static const u8 extremes[] = { 0, 1, 8, 0x7f, 0x80, 0xff };
	struct random random = random__new(seed);
	char *bytes = memcpy(malloc(size), original, size);
	bool explained;

	for (u32 nr = 1 + random__below(&random, 3); nr; nr--) {
		u32 at = random__below(&random, size), choice = random__below(&random, 12);

		memset(bytes + at,
		       choice < sizeof(extremes) ? extremes[choice] : random__below(&random, 256),
		       min_t(size_t, size - at, 1 << random__below(&random, 4)));
	}
	explained = is_explained(bytes, size, false);
	free(bytes);
	return explained ? TEST_OK : TEST_FAIL;
}

static int test__any_damage(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	u32 nr_seeds = getenv("SCHED_TEST_LONG") ? 5000 : 60;
	int failed = 0;

	for (u32 bits = 0; bits < 8 && !failed; bits++) {
		struct recording_options options = sampler__variant(bits);
		struct recording *r = sampler__new(&options);
		size_t size;
		char *bytes = recording__finish(r, &size);

		/* A pipe that ends between records is whole. */
		for (size_t cut = 1; cut < size - 8 && !failed; cut += 199)
			failed = !is_explained(bytes, cut, !options.pipe);
		for (u32 seed = 0; seed < nr_seeds && !failed; seed++) {
			pr_debug("variant %u, seed %u\n", bits, seed);
			failed = mutate(bytes, size, seed * 8 + bits);
		}
		recording__delete(r);
	}
	return failed ? TEST_FAIL : TEST_OK;
}

static struct test_case cases[] = {
	TEST_CASE("File or pipe, either byte order, this perf or a later one", containers),
	TEST_CASE("Callchains, mappings and cgroups", optional),
	TEST_CASE("Task states of kernels from 2.6.38 on", states),
	TEST_CASE("sched_wakeup stands in for sched_waking", old_wakeup),
	TEST_CASE("Ids from a PID namespace become global", namespace),
	TEST_CASE("A wakeup between traced tasks counts once", wakeup_twice),
	TEST_CASE("Context-switch records", switch_records),
	TEST_CASE("Damage gives what is readable, and its offset", damage),
	TEST_CASE("Samples with neither format nor payload are refused", no_payload),
	TEST_CASE("The first samples may all be of no use", ignored_first),
	TEST_CASE("Any truncation or mutation is survived and explained", any_damage),
	{ .name = NULL, }
};

struct test_suite suite__timehist_input = {
	.desc = "timehist: reading recordings",
	.test_cases = cases,
};
