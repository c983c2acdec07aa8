// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "lib/check.h"
#include "lib/window-rig.h"

#define FOREVER_NS	(86400 * NSEC_PER_SEC)

static struct window_load varied_load(u32 seed, u64 max_bytes, struct seen *want)
{
	static const u32 cpus[] = { 1, 2, 7, 300 };

	return (struct window_load) {
		.synth = {
			.seed = seed, .nr_cpus = cpus[seed % 4], .nr_tasks = 5 + seed * 97 % 600,
			.nr_events = 120000, .churn = true, .losses = true,
			.running = seed % 3 == 0,
		},
		.limits = { .keep_ns = FOREVER_NS, .max_bytes = max_bytes },
		.varied = true,
		.seen = want,
	};
}

static u64 allocated_bytes(void)
{
	struct stat st;

	return stat("window", &st) ? 0 : st.st_blocks * 512;
}

static int round_trip(void)
{
	for (u32 seed = 1; seed <= 4; seed++) {
		struct seen want, got;
		struct window_load load = varied_load(seed, 64 << 20, &want);
		u64 lost = 0;

		CHECK_EQUAL(seen__init(&want) ?: window_load__run(&load), 0);
		CHECK_EQUAL(seen__read_window(&got, NULL), 0);
		CHECK_EQUAL(seen__match(&got, &want), want.nr);
		CHECK_EQUAL(got.stats.events, want.nr);
		CHECK_EQUAL(got.stats.start_ns, want.events[0].time_ns);
		CHECK_EQUAL(got.stats.end_ns, want.events[want.nr - 1].time_ns);
		CHECK(got.stats.recorder_down);
		for (size_t i = 0; i < want.nr; i++)
			lost += want.events[i].type == SCHED_EVENT__LOST;
		CHECK(got.stats.lost >= lost && !got.stats.lost == !lost);
		seen__exit(&want);
		seen__exit(&got);
		unlink("window");
	}
	return TEST_OK;
}

static int evict_by_size(void)
{
	for (u32 seed = 1; seed <= 4; seed++) {
		struct seen want, got;
		struct window_load load = varied_load(seed, WINDOW_MIN_BYTES, &want);

		CHECK_EQUAL(seen__init(&want) ?: window_load__run(&load), 0);
		CHECK_EQUAL(seen__read_window(&got, NULL), 0);
		/* The coverage may repeat the last event that was evicted. */
		CHECK(seen__match(&got, &want) - got.stats.events <= 1);
		CHECK(got.stats.events < want.nr);
		CHECK_EQUAL(got.stats.total_events, want.nr);
		CHECK(got.stats.bytes > WINDOW_MIN_BYTES * 3 / 4);
		CHECK(allocated_bytes() <= WINDOW_MIN_BYTES);
		/* Every CPU is covered from the same moment. */
		for (u32 cpu = 0, i = 0; cpu < load.synth.nr_cpus; cpu++, i++) {
			i += got.events[i].type == SCHED_EVENT__RUNNING;
			CHECK_EQUAL(got.events[i].cpu, cpu);
			CHECK_EQUAL(got.events[i].time_ns, got.stats.start_ns);
		}
		seen__exit(&want);
		seen__exit(&got);
		unlink("window");
	}
	return TEST_OK;
}

static long count_between(const struct seen *seen, u64 start_ns, u64 end_ns)
{
	long nr = 0;

	for (size_t i = 0; i < seen->nr; i++)
		nr += seen->events[i].time_ns >= start_ns && seen->events[i].time_ns <= end_ns;
	return nr;
}

static int evict_by_time(void)
{
	struct seen want, got;
	struct window_load load = varied_load(1, 64 << 20, &want);

	load.synth.nr_events = 500000;
	load.limits.keep_ns = NSEC_PER_SEC / 2;
	CHECK_EQUAL(seen__init(&want) ?: window_load__run(&load), 0);
	CHECK_EQUAL(seen__read_window(&got, NULL), 0);
	CHECK_EQUAL(got.stats.end_ns - got.stats.start_ns, load.limits.keep_ns);
	CHECK_EQUAL(seen__match(&got, &want),
		    count_between(&want, got.stats.start_ns, got.stats.end_ns));
	CHECK(got.stats.bytes < got.stats.total_bytes / 2);
	/* Memory follows what is held. File systems other than tmpfs take some for themselves. */
	CHECK(allocated_bytes() <= got.stats.bytes + (256 << 10));
	seen__exit(&want);
	seen__exit(&got);
	return TEST_OK;
}

static int ranges(void)
{
	struct seen want, got;
	struct window_load load = varied_load(2, 2 << 20, &want);

	CHECK_EQUAL(seen__init(&want) ?: window_load__run(&load), 0);
	for (size_t i = 1; i < 12; i++) {
		u64 start_ns = want.events[want.nr * i / 12].time_ns + i % 2;
		u64 end_ns = i % 3 ? want.events[want.nr * (i + 12) / 24].time_ns : 0;
		u64 last_ns = want.events[want.nr - 1].time_ns;
		struct window_range range = { .end_ns = end_ns };

		if (i % 4)
			range.start_ns = start_ns;
		else
			range.last_ns = (end_ns ?: last_ns) - start_ns;
		CHECK_EQUAL(seen__read_window(&got, &range), 0);
		CHECK_EQUAL(got.stats.start_ns, start_ns);
		CHECK_EQUAL(got.stats.end_ns, end_ns ?: last_ns);
		CHECK_EQUAL(seen__match(&got, &want),
			    count_between(&want, start_ns, end_ns ?: last_ns));
		seen__exit(&got);
	}
	seen__exit(&want);
	return TEST_OK;
}

static int take_back(void)
{
	static const u64 sizes[] = { 4 << 20, 8 << 20, 3 << 20 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct seen want, got;
		struct window_load load = varied_load(2, 4 << 20, &want);
		u64 stop_ns;
		u32 down = 0;

		load.synth.churn = false;
		CHECK_EQUAL(seen__init(&want) ?: window_load__run(&load), 0);
		stop_ns = want.events[want.nr - 1].time_ns;
		load.shift_ns = stop_ns;
		load.limits.max_bytes = sizes[i];
		load.varied = false;
		load.seen = NULL;
		CHECK_EQUAL(window_load__run(&load), 0);

		CHECK_EQUAL(seen__read_window(&got, &(struct window_range) { .end_ns = stop_ns }),
			    0);
		CHECK_EQUAL(seen__match(&got, &want), want.nr);
		for (size_t j = 0; j < got.nr; j++)
			down += got.events[j].off_reason == SCHED_OFF__RECORDER_DOWN &&
				got.events[j].time_ns == stop_ns;
		CHECK_EQUAL(down, load.synth.nr_cpus);
		CHECK_EQUAL(got.stats.limits.max_bytes, sizes[i]);
		CHECK(got.stats.total_events >= want.nr + load.synth.nr_events);
		seen__exit(&want);
		seen__exit(&got);
		unlink("window");
	}
	return TEST_OK;
}

static int quiet_time(void)
{
	struct sched_source source = { .info = { .nr_cpus = 1, .start_ns = NSEC_PER_SEC } };
	struct window_limits limits = { .keep_ns = 30 * NSEC_PER_SEC, .max_bytes = 1 << 20 };
	struct sched_event spin = {
		.time_ns = NSEC_PER_SEC, .type = SCHED_EVENT__RUNNING,
		.curr = { 42, 42, 120, "spinner\0--------" }, .task = SCHED_ACTOR_UNKNOWN,
	};
	struct window_writer *writer;
	struct sched_sink *sink;
	struct seen got;

	CHECK_EQUAL(window_writer__open(AT_FDCWD, &limits, &writer), 0);
	sink = window_writer__sink(writer);
	CHECK_EQUAL(sched_sink__begin(sink, &source) ?: sink->event(sink, &spin), 0);
	for (u64 tick = 3; tick <= 2000; tick++)
		CHECK_EQUAL(window_writer__tick(writer, tick * NSEC_PER_SEC / 2), 0);

	CHECK_EQUAL(seen__read_window(&got, NULL), 0);
	CHECK(!got.stats.recorder_down);
	CHECK_EQUAL(got.stats.start_ns, 970 * NSEC_PER_SEC);
	CHECK_EQUAL(got.stats.end_ns, 1000 * NSEC_PER_SEC);
	CHECK_EQUAL(got.stats.events, 0);
	CHECK(got.stats.total_bytes < 256);
	CHECK_EQUAL(got.nr, 2);
	CHECK_EQUAL(got.events[0].type, SCHED_EVENT__CPU_ON);
	CHECK_EQUAL(got.events[1].holder, 42);
	CHECK_STRING(sched_tasks__find(&got.tasks, 42, 0)->comm, "spinner");
	window_writer__close(writer);
	seen__exit(&got);
	return TEST_OK;
}

#define SECONDS(n)	((u64)(n) * NSEC_PER_SEC)

/* A writer with a limit of 30 s has an event each second, except from @stop_s until @go_s. */
static int record_seconds(u64 first_s, u64 stop_s, u64 go_s, u64 last_s)
{
	struct sched_source source = { .info = { .nr_cpus = 1, .start_ns = SECONDS(first_s) } };
	struct window_limits limits = { .keep_ns = SECONDS(30), .max_bytes = 1 << 20 };
	struct sched_event event = {
		.type = SCHED_EVENT__WAKEUP, .curr = SCHED_ACTOR_UNKNOWN,
		.task = { 42, 42, 120, "ticker\0---------" },
	};
	struct window_writer *writer;
	struct sched_sink *sink;
	int err = window_writer__open(AT_FDCWD, &limits, &writer);

	if (err)
		return err;
	sink = window_writer__sink(writer);
	err = sched_sink__begin(sink, &source);
	for (u64 s = first_s; !err && s <= last_s; s = s == stop_s ? go_s : s + 1) {
		event.time_ns = SECONDS(s) - 1;
		if (s != first_s && s != go_s)
			err = sink->event(sink, &event);
		err = err ?: window_writer__tick(writer, SECONDS(s));
	}
	window_writer__close(writer);
	return err;
}

static int check_history(u64 start_s, u64 down_s, int nr_wakeups)
{
	struct seen got;

	CHECK_EQUAL(seen__read_window(&got, NULL), 0);
	CHECK_EQUAL(got.stats.start_ns, SECONDS(start_s));
	CHECK_EQUAL(got.stats.down_ns, SECONDS(down_s));
	for (size_t i = 0; i < got.nr; i++)
		nr_wakeups -= got.events[i].type == SCHED_EVENT__WAKEUP;
	CHECK_EQUAL(nr_wakeups, 0);
	seen__exit(&got);
	return TEST_OK;
}

static int outages(void)
{
	CHECK_EQUAL(record_seconds(1, 0, 0, 100) ?: check_history(70, 0, 30), 0);
	/* A late restart, then a crash loop. */
	CHECK_EQUAL(record_seconds(1000, 0, 0, 1029) ?: check_history(70, 900, 59), 0);
	CHECK_EQUAL(record_seconds(1100, 0, 0, 1101) ?: check_history(70, 971, 60), 0);
	CHECK_EQUAL(record_seconds(1200, 0, 0, 1230) ?: check_history(1200, 0, 30), 0);
	CHECK_EQUAL(record_seconds(1235, 0, 0, 1236) ?: check_history(1200, 5, 31), 0);
	return TEST_OK;
}

static int stalls(void)
{
	CHECK_EQUAL(record_seconds(1, 100, 1000, 1029) ?: check_history(70, 0, 59), 0);
	unlink("window");
	CHECK_EQUAL(record_seconds(1, 100, 1000, 1030) ?: check_history(1000, 0, 30), 0);
	return TEST_OK;
}

static int cede(void)
{
	struct window_load load = varied_load(1, 1 << 20, NULL);
	struct sched_source source = { .info.nr_cpus = 2 };
	struct window_writer *writer;
	struct window_stats stats;
	struct seen got;

	load.synth.nr_events = 500000;
	CHECK_EQUAL(window_load__run(&load), 0);
	CHECK_EQUAL(window_writer__open(AT_FDCWD, &load.limits, &writer), 0);
	CHECK_EQUAL(sched_sink__begin(window_writer__sink(writer), &source), 0);
	for (u64 quarters = 1; quarters <= 8; quarters *= 2) {
		u64 left_bytes = (quarters < 3 ? 4 - quarters : 1) << 18;

		window_writer__cede(writer, quarters << 18);
		CHECK_EQUAL(window_writer__publish(writer, 0), 0);
		window_writer__stats(writer, &stats);
		CHECK(stats.bytes <= left_bytes && stats.bytes > left_bytes - (128 << 10));
	}
	window_writer__close(writer);
	CHECK(allocated_bytes() <= 512 << 10);
	CHECK_EQUAL(seen__read_window(&got, NULL), 0);
	seen__exit(&got);
	return TEST_OK;
}

static int many_threads(void)
{
	struct seen want, got;
	struct window_load load = varied_load(3, 64 << 20, &want);

	/* More than a chunk has slots for. */
	load.synth.nr_tasks = 90000;
	load.synth.nr_events = 300000;
	CHECK_EQUAL(seen__init(&want) ?: window_load__run(&load), 0);
	CHECK_EQUAL(seen__read_window(&got, NULL), 0);
	CHECK_EQUAL(seen__match(&got, &want), want.nr);
	seen__exit(&want);
	seen__exit(&got);
	return TEST_OK;
}

WINDOW_TEST(round_trip)
WINDOW_TEST(evict_by_size)
WINDOW_TEST(evict_by_time)
WINDOW_TEST(ranges)
WINDOW_TEST(take_back)
WINDOW_TEST(quiet_time)
WINDOW_TEST(outages)
WINDOW_TEST(stalls)
WINDOW_TEST(cede)
WINDOW_TEST(many_threads)

static struct test_case cases[] = {
	TEST_CASE("Every kind of event comes back as it went in", round_trip),
	TEST_CASE("Facts outlive the chunks that size evicts", evict_by_size),
	TEST_CASE("It keeps its time, and frees the rest", evict_by_time),
	TEST_CASE("A range begins with coverage and facts", ranges),
	TEST_CASE("A new writer takes it back, and marks the gap", take_back),
	TEST_CASE("Quiet time takes no room", quiet_time),
	TEST_CASE("History outlasts an outage and a crash loop", outages),
	TEST_CASE("History outlasts a stall of the writer", stalls),
	TEST_CASE("It cedes memory, down to a quarter", cede),
	TEST_CASE("90,000 threads", many_threads),
	{ .name = NULL, }
};

struct test_suite suite__schedmon_window = {
	.desc = "schedmon: the window",
	.test_cases = cases,
};
