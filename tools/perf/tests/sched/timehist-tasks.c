// SPDX-License-Identifier: GPL-2.0
#include <linux/time64.h>
#include "util/timehist/cgroup-paths.h"
#include "util/timehist/tasks.h"
#include "lib/check.h"

#define NAME(text) ((const char [SCHED_COMM_LEN]) { text })

/* Applies an event of @type by @curr about @tid, and returns the latter's task. */
static struct sched_task *apply(struct sched_tasks *tasks, u8 type, s32 curr, s32 tid,
				const char *comm)
{
	struct sched_event event = {
		.time_ns = NSEC_PER_SEC + tasks->next_serial,
		.type = type,
		.curr = SCHED_ACTOR_UNKNOWN,
		.task = SCHED_ACTOR_UNKNOWN,
	};
	struct sched_task *by, *task;

	event.curr.tid = curr;
	event.task.tid = tid;
	event.task.comm = comm;
	if (type == SCHED_EVENT__SWITCH)
		event.sw.state = 'X';
	return sched_tasks__apply(tasks, &event, &by, &task) ? NULL : task;
}

static void last_switch(struct sched_tasks *tasks, s32 tid)
{
	apply(tasks, SCHED_EVENT__SWITCH, tid, 0, NULL);
}

static int check_names(struct sched_tasks *tasks)
{
	struct sched_task *task = apply(tasks, SCHED_EVENT__TASK, -1, 5, NAME("kworker/0:1-eve"));
	u32 version = task->version;

	apply(tasks, SCHED_EVENT__WAKEUP, 1, 5, NAME("kworker/0:1"));
	apply(tasks, SCHED_EVENT__WAKEUP, 1, 5, NAME("kworker/0:1\0abc"));
	CHECK_STRING(task->comm, "kworker/0:1-eve");
	CHECK_EQUAL(task->version, version);

	apply(tasks, SCHED_EVENT__WAKEUP, 1, 5, NAME("kworker/dying"));
	CHECK_STRING(task->comm, "kworker/dying");
	CHECK(task->version > version);

	apply(tasks, SCHED_EVENT__RENAME, -1, 5, "sixteen bytes ok");
	CHECK_STRING(task->comm, "sixteen bytes o");
	CHECK_STRING(apply(tasks, SCHED_EVENT__FORK, 5, 6, NULL)->comm, "sixteen bytes o");
	return TEST_OK;
}

static int check_lives(struct sched_tasks *tasks)
{
	struct sched_task *first = apply(tasks, SCHED_EVENT__FORK, 1, 5, NAME("first"));
	struct sched_task *child, *second, *third;

	CHECK(apply(tasks, SCHED_EVENT__FORK, 1, 5, NULL) == first);
	CHECK(apply(tasks, SCHED_EVENT__WAKEUP_NEW, 1, 5, NULL) == first);
	child = apply(tasks, SCHED_EVENT__FORK, 5, 6, NULL);
	last_switch(tasks, 5);
	CHECK(first->dead && apply(tasks, SCHED_EVENT__EXIT, -1, 5, NULL) == first);

	/* Its fork was not seen; nor was its own last switch. */
	second = apply(tasks, SCHED_EVENT__WAKEUP, 1, 5, NAME("second"));
	third = apply(tasks, SCHED_EVENT__FORK, 1, 5, NAME("third"));
	CHECK(second != first && second->dead && third != second && !third->dead);
	CHECK_STRING(first->comm, "first");
	CHECK(sched_tasks__parent(tasks, child) == first);

	sched_tasks__reap(tasks, ~0ULL);
	CHECK(sched_tasks__find(tasks, 5, 0) == third && !sched_tasks__parent(tasks, child));
	return TEST_OK;
}

static int check_reaping(struct sched_tasks *tasks)
{
	for (s32 tid = 2; tid < 200000; tid++) {
		CHECK(apply(tasks, SCHED_EVENT__FORK, 1, tid, NULL));
		apply(tasks, SCHED_EVENT__EXIT, tid, tid, NULL);
		if (tid % 2)
			last_switch(tasks, tid);
	}
	sched_tasks__reap(tasks, 2 * NSEC_PER_SEC);
	CHECK_EQUAL(tasks->nr, 2 + 99999);
	CHECK(sched_tasks__find(tasks, 199998, 0) && !sched_tasks__find(tasks, 199999, 0));
	sched_tasks__reap(tasks, 60 * NSEC_PER_SEC);
	CHECK_EQUAL(tasks->nr, 2);
	return TEST_OK;
}

static int check_cgroups(struct sched_tasks *tasks)
{
	struct cgroup_paths *paths = cgroup_paths__new();
	u32 nr_kept = 0;

	CHECK(paths);
	apply(tasks, SCHED_EVENT__TASK, -1, 5, NULL)->cgroup = 1;
	for (u64 id = 1; id <= 10000; id++) {
		cgroup_paths__prune(paths, tasks);
		CHECK_EQUAL(cgroup_paths__set(paths, id, id == 1 ? "/used" : "/gone"), 0);
	}
	for (u64 id = 1; id <= 10000; id++)
		nr_kept += !!cgroup_paths__get(paths, id);
	CHECK(nr_kept <= 2049 && cgroup_paths__get(paths, 10000 - 1024));
	CHECK_STRING(cgroup_paths__get(paths, 1), "/used");
	cgroup_paths__delete(paths);
	return TEST_OK;
}

static int test__table(struct test_suite *t __maybe_unused, int subtest)
{
	static int (* const checks[])(struct sched_tasks *) = {
		check_names, check_lives, check_reaping, check_cgroups,
	};
	struct sched_tasks tasks;
	int result;

	CHECK_EQUAL(sched_tasks__init(&tasks, sizeof(struct sched_task), NULL), 0);
	result = checks[subtest](&tasks);
	sched_tasks__exit(&tasks);
	return result;
}

static struct test_case cases[] = {
	TEST_CASE("Names follow the events, but a worker keeps its workqueue", table),
	TEST_CASE("Each life of a tid is a task", table),
	TEST_CASE("Dead tasks are reaped, and in time those whose death was missed", table),
	TEST_CASE("Old paths of cgroups go, unless a task is there", table),
	{ .name = NULL, }
};

struct test_suite suite__timehist_tasks = {
	.desc = "timehist: the table of tasks",
	.test_cases = cases,
};
