// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>
#include <linux/kernel.h>
#include "lib/check.h"
#include "util/live/inlet.h"
#include "util/live/scope.h"

struct witness {
	struct sched_sink	sink;
	struct live_inlet	inlet;
	u32			nr;
	u64			time_ns;
};

static int witness__event(struct sched_sink *sink, const struct sched_event *event)
{
	struct witness *witness = container_of(sink, struct witness, sink);

	witness->nr++;
	witness->time_ns = event->time_ns;
	return 0;
}

static int witness__init(struct witness *witness)
{
	*witness = (struct witness) { .sink.event = witness__event, .inlet.owner = &witness->sink };
	return live_inlet__init(&witness->inlet, NULL);
}

static int witness__send(struct witness *witness, u8 type, u64 time_ns, s32 curr, s32 task)
{
	struct sched_event event = { .type = type, .time_ns = time_ns, .curr.tid = curr,
				     .task.tid = task, .lost.count = 7 };

	return witness->inlet.sink.event(&witness->inlet.sink, &event);
}

static int test__late(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	struct witness witness;

	CHECK(!witness__init(&witness));
	witness.inlet.start_ns = 100;
	witness.inlet.complete_ns = 200;
	CHECK(!witness__send(&witness, SCHED_EVENT__SWITCH, 99, 1, 2));
	CHECK_EQUAL(witness.nr, 0);
	CHECK(!witness__send(&witness, SCHED_EVENT__SWITCH, 199, 1, 2));
	CHECK_EQUAL(witness.time_ns, 200);
	CHECK(!witness__send(&witness, SCHED_EVENT__TASK, 0, SCHED_ID_UNKNOWN, 2));
	CHECK_EQUAL(witness.time_ns, 0);
	CHECK(!witness__send(&witness, SCHED_EVENT__LOST, 99, SCHED_ID_UNKNOWN, SCHED_ID_UNKNOWN));
	CHECK_EQUAL(witness.time_ns, 200);
	CHECK(!witness__send(&witness, SCHED_EVENT__WAKEUP, 201, 1, 2));
	CHECK_EQUAL(witness.time_ns, 201);

	CHECK_EQUAL(witness.inlet.events, 2);
	CHECK_EQUAL(witness.inlet.late, 1);
	CHECK_EQUAL(witness.inlet.lost, 7);
	live_inlet__exit(&witness.inlet);
	return TEST_OK;
}

static int check_tree(struct witness *witness, pid_t root, int epoll_fd)
{
	struct live_scope *scope = witness->inlet.scope;
	s32 child = root + 1, grandchild = root + 2;

	CHECK(!live_scope__add_root(scope, root, epoll_fd) && !live_scope__scan(scope, false));
	CHECK(live_scope__contains(scope, root) && !live_scope__contains(scope, getpid()));

	CHECK(!witness__send(witness, SCHED_EVENT__FORK, 1, root, child));
	CHECK(!witness__send(witness, SCHED_EVENT__FORK, 2, child, grandchild));
	CHECK(!witness__send(witness, SCHED_EVENT__EXIT, 3, child, child));
	CHECK(live_scope__contains(scope, grandchild));
	CHECK(!witness__send(witness, SCHED_EVENT__FORK, 4, getpid(), child));
	CHECK(live_scope__contains(scope, grandchild) && !live_scope__contains(scope, child));
	CHECK(!live_scope__ended(scope));
	return TEST_OK;
}

static int test__tree(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	int epoll_fd = epoll_create1(EPOLL_CLOEXEC), result;
	struct witness witness;
	pid_t root;

	CHECK(epoll_fd >= 0 && !witness__init(&witness));
	root = fork();
	CHECK(root >= 0);
	if (!root)
		_exit(pause());
	result = check_tree(&witness, root, epoll_fd);
	kill(root, SIGKILL);
	waitpid(root, NULL, 0);
	CHECK(live_scope__ended(witness.inlet.scope));
	live_inlet__exit(&witness.inlet);
	close(epoll_fd);
	return result;
}

static int test__names(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	static const char line[] = "7 (a) R 1 (\nb) S 42 7 7 0 -1 64 1 2 3 4 5 6 7 8 -51 0 1 0";
	struct proc_stat stat;

	CHECK(proc_stat__parse(&stat, line));
	CHECK_STRING(stat.comm, "a) R 1 (\nb");
	CHECK_EQUAL(stat.state, 'S');
	CHECK_EQUAL(stat.ppid, 42);
	CHECK_EQUAL(stat.prio, 49);
	CHECK(!proc_stat__parse(&stat, "7 (short) S 42"));
	CHECK(!proc_stat__parse(&stat, ") ("));
	return TEST_OK;
}

static struct test_case cases[] = {
	TEST_CASE("A late event is counted, and time does not run backwards", late),
	TEST_CASE("The tree keeps orphans, and gives up a reused tid", tree),
	TEST_CASE("A task's name cannot pass for other fields of /proc", names),
	{ .name = NULL, }
};

struct test_suite suite__live_inlet = {
	.desc = "live: late events and the watched tree",
	.test_cases = cases,
};
