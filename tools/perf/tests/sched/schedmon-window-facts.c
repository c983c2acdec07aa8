// SPDX-License-Identifier: GPL-2.0
/* What the window still knows of processes once the events that told it are evicted. */
#include <fcntl.h>
#include <malloc.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include "util/event.h"
#include "lib/check.h"
#include "lib/window-rig.h"

#define SHELL	100

struct script {
	struct sched_source	source;
	struct window_writer	*writer;
	u64			time_ns;
	int			err;
};

static int script__start(struct script *script)
{
	const struct window_limits limits = { .keep_ns = 2 * NSEC_PER_SEC, .max_bytes = 4 << 20 };

	*script = (struct script) {
		.source.info = { .nr_cpus = 1, .start_ns = NSEC_PER_SEC },
		.time_ns = NSEC_PER_SEC,
	};
	return window_writer__open(AT_FDCWD, &limits, &script->writer) ?:
	       sched_sink__begin(window_writer__sink(script->writer), &script->source);
}

static struct sched_actor process(s32 pid)
{
	return (struct sched_actor) { pid, pid, SCHED_PRIO_UNKNOWN, NULL };
}

static void play(struct script *script, u8 type, s32 curr, s32 task, struct sched_event event)
{
	struct sched_sink *sink = window_writer__sink(script->writer);
	const char *comm = event.task.comm;

	event.type = type;
	event.time_ns = script->time_ns += 10 * NSEC_PER_USEC;
	event.curr = process(curr);
	event.task = process(task);
	event.task.comm = comm;
	script->err = script->err ?: sink->event(sink, &event) ?:
		      window_writer__tick(script->writer, script->time_ns);
}

#define PLAY(type, curr, task, ...) \
	play(script, SCHED_EVENT__##type, curr, task, (struct sched_event) { __VA_ARGS__ })

#define COMM(name)	((char[SCHED_COMM_LEN]) { name })

static void map(struct script *script, s32 pid, u64 start, u64 len, const char *file)
{
	struct perf_record_mmap2 record = { .pid = pid, .tid = pid, .start = start, .len = len };

	strlcpy(record.filename, file, sizeof(record.filename));
	PLAY(MAP, -1, pid, .map = &record);
}

/* Wakeups by whoever holds the CPU, for long enough to evict all before them. */
static void pass_time(struct script *script, s32 curr, u64 span_ns)
{
	for (u64 end_ns = script->time_ns + span_ns; script->time_ns < end_ns; ) {
		script->time_ns += 100 * NSEC_PER_MSEC;
		PLAY(WAKEUP, curr, 9, .wakeup.target_cpu = 0);
	}
}

/* Lists the mappings that it is given. */
struct map_list {
	struct sched_sink	sink;
	char			text[256];
};

static int list_map(struct sched_sink *sink, const struct sched_event *event)
{
	struct map_list *list = container_of(sink, struct map_list, sink);
	size_t len = strlen(list->text);

	if (event->type == SCHED_EVENT__MAP)
		scnprintf(list->text + len, sizeof(list->text) - len, "%d:%s ", event->map->pid,
			  event->map->filename);
	return 0;
}

static void sleep_at(struct script *script, s32 curr, s32 next, u64 ip1, u64 ip2)
{
	const u64 chain[] = { 3, PERF_CONTEXT_USER, ip1, ip2 };

	PLAY(SWITCH, curr, next, .sw.state = 'S', .callchain = (const void *)chain);
}

static int mappings(void)
{
	struct map_list list = { .sink.event = list_map };
	struct script storage, *script = &storage;
	struct window_reader *reader;
	struct sched_source *source;

	CHECK_EQUAL(script__start(script), 0);
	map(script, SHELL, 0x1000, 0x4000, "sh");
	map(script, SHELL, 0x2000, 0x1000, "patch");
	map(script, SHELL, 0x8000, 0x1000, "unused");
	PLAY(FORK, SHELL, 101);
	PLAY(FORK, SHELL, 102);
	PLAY(RENAME, 102, 102, .task.comm = COMM("ls"), .rename.exec = true);
	map(script, 102, 0x1000, 0x1000, "ls");
	map(script, SHELL, 0x9000, 0x1000, "later");
	pass_time(script, 101, 10 * NSEC_PER_SEC);

	/* A child has what its parent had at the fork, and loses it at an exec. */
	sleep_at(script, 101, 102, 0x1100, 0x9100);
	sleep_at(script, 102, SHELL, 0x1100, 0x4100);
	sleep_at(script, SHELL, 101, 0x9100, 0x9200);
	CHECK_EQUAL(script->err, 0);
	window_writer__close(script->writer);

	CHECK_EQUAL(window_reader__open(AT_FDCWD, NULL, &reader), 0);
	source = window_reader__source(reader);
	CHECK_EQUAL(source->read(source, &list.sink), 0);
	CHECK_STRING(list.text, "101:sh 101:patch 102:ls 100:later ");
	sched_source__delete(source);
	return TEST_OK;
}

static int ancestors(void)
{
	struct script storage, *script = &storage;
	const struct sched_task *task;
	struct seen got;

	CHECK_EQUAL(script__start(script), 0);
	PLAY(TASK, -1, 1, .task.comm = COMM("init"), .facts.ppid = 0);
	PLAY(TASK, -1, SHELL, .task.comm = COMM("sh"), .facts.ppid = 1);
	PLAY(TASK, -1, 50, .task.comm = COMM("bystander"), .facts.ppid = 1);
	PLAY(FORK, SHELL, 101);
	pass_time(script, 101, 10 * NSEC_PER_SEC);
	PLAY(RENAME, 101, 101, .task.comm = COMM("spinner"), .rename.exec = true);
	CHECK_EQUAL(script->err ?: window_writer__publish(script->writer, script->time_ns + 1000),
		    0);
	window_writer__close(script->writer);

	/* A range with no event in it. */
	CHECK_EQUAL(seen__read_window(&got, &(struct window_range) { .last_ns = 500 }), 0);
	CHECK_EQUAL(got.nr, 2);
	CHECK_EQUAL(got.events[1].holder, 101);
	task = sched_tasks__find(&got.tasks, 101, 0);
	CHECK_STRING(task->comm, "spinner");
	CHECK(task = sched_tasks__parent(&got.tasks, task));
	CHECK_STRING(task->comm, "sh");
	CHECK(task = sched_tasks__parent(&got.tasks, task));
	CHECK_STRING(task->comm, "init");
	CHECK(!sched_tasks__find(&got.tasks, 50, 0));
	seen__exit(&got);
	return TEST_OK;
}

static void short_life(struct script *script, s32 pid)
{
	PLAY(FORK, SHELL, pid);
	PLAY(WAKEUP_NEW, SHELL, pid);
	sleep_at(script, SHELL, pid, 0x1100, 0x1200);
	PLAY(RENAME, pid, pid, .task.comm = COMM("true"), .rename.exec = true);
	map(script, pid, 0x1000, 0x1000, "true");
	PLAY(CGROUP, -1, -1, .cgroup = pid, .cgroup_path = "/one/for/each");
	PLAY(EXIT, pid, pid, .cgroup = pid);
	PLAY(SWITCH, pid, SHELL, .sw.state = 'Z');
}

/* 0 under a sanitizer. */
static size_t heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static int flat_memory(void)
{
	struct script storage, *script = &storage;
	size_t peak[2] = {};

	if (!heap_bytes())
		return TEST_SKIP;
	CHECK_EQUAL(script__start(script), 0);
	map(script, SHELL, 0x1000, 0x4000, "sh");
	for (s32 n = 0; n < 200000; n++) {
		short_life(script, 1000 + n);
		if (n % 256 == 0)
			peak[n >= 50000] = max(peak[n >= 50000], heap_bytes());
	}
	CHECK_EQUAL(script->err, 0);
	window_writer__close(script->writer);
	pr_debug("heap: %zu at first, %zu later\n", peak[0], peak[1]);
	CHECK(peak[1] <= peak[0] + (512 << 10));
	return TEST_OK;
}

WINDOW_TEST(mappings)
WINDOW_TEST(ancestors)
WINDOW_TEST(flat_memory)

static struct test_case cases[] = {
	TEST_CASE("A stack comes with the mappings that it needs", mappings),
	TEST_CASE("A task comes with its name and its ancestors", ancestors),
	TEST_CASE_REASON("200,000 short-lived processes leave nothing behind", flat_memory,
			 "a sanitizer's heap cannot be measured"),
	{ .name = NULL, }
};

struct test_suite suite__schedmon_window_facts = {
	.desc = "schedmon: facts in the window",
	.test_cases = cases,
};
