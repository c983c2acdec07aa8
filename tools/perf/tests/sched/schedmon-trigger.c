// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/schedmon/trigger.h"
#include "lib/check.h"

#define MS(n)	((u64)(n) * NSEC_PER_MSEC)

enum { IDLE, SERVER, WORKER, OTHER, RECORDER, SAVER };

static const char names[][SCHED_COMM_LEN] = {
	"swapper", "server", "worker", "other", "perf", "perf"
};

struct rig {
	struct conditions	conditions;
	struct incident_gate	gate;
	struct triggers		triggers;
	char			reason[TRIGGER_REASON_SIZE];
};

static struct sched_actor actor(s32 tid)
{
	return (struct sched_actor) { tid, tid == WORKER ? SERVER : tid, 120, names[tid] };
}

static void deliver(struct rig *rig, u64 time_ms, s32 curr, s32 task, struct sched_event event)
{
	struct sched_sink *sink = &rig->triggers.engine.sink;

	event.time_ns = MS(time_ms);
	event.curr = actor(curr);
	event.task = actor(task);
	sink->event(sink, &event);
}

#define SEND(ms, curr, task, ...) deliver(rig, ms, curr, task, (struct sched_event) { __VA_ARGS__ })
#define SWITCH(ms, from, letter, to) \
	SEND(ms, from, to, .type = SCHED_EVENT__SWITCH, .sw.state = letter)
#define WAKE(ms, by, whom) SEND(ms, by, whom, .type = SCHED_EVENT__WAKEUP, .wakeup.target_cpu = -1)

/* On an idle CPU, @tid runs for an instant at @ms, sleeps, waits, and then sleeps for good. */
static void stall(struct rig *rig, u64 ms, s32 tid, char letter, u64 sleep_ms, u64 delay_ms)
{
	SWITCH(ms, IDLE, 'R', tid);
	SWITCH(ms, tid, letter, IDLE);
	WAKE(ms + sleep_ms, IDLE, tid);
	SWITCH(ms + sleep_ms + delay_ms, IDLE, 'R', tid);
	SWITCH(ms + sleep_ms + delay_ms, tid, 'S', IDLE);
}

static const char *gravest(struct rig *rig)
{
	incident_trigger__describe(&rig->gate.open.kept[0], rig->reason);
	return incident_gate__is_open(&rig->gate) ? rig->reason : "nothing";
}

static s32 own_tid(void *ctx __maybe_unused)
{
	return RECORDER;
}

static bool all_but_other(void *ctx __maybe_unused, s32 tid)
{
	return tid != OTHER;
}

static int play(int (*story)(struct rig *rig), const char *conditions, struct trigger_scope scope)
{
	struct rig rig = {};
	int result = TEST_FAIL;

	scope.own_tid = own_tid;
	CHECK_EQUAL(conditions__read(&rig.conditions, conditions), 0);
	if (!triggers__init(&rig.triggers, &rig.conditions, &scope, &rig.gate))
		result = story(&rig);
	triggers__exit(&rig.triggers);
	return result;
}

#define STORY(name, conditions, ...)							\
	static int name(struct rig *rig);						\
	static int test__##name(struct test_suite *t __maybe_unused, int n __maybe_unused)	\
	{ return play(name, conditions, (struct trigger_scope) { __VA_ARGS__ }); }	\
	static int name(struct rig *rig)

STORY(thresholds, "delay>20ms,blocked>50ms")
{
	stall(rig, 1000, WORKER, 'S', 900, 20);
	stall(rig, 2000, OTHER, 'D', 50, 1);
	CHECK_STRING(gravest(rig), "nothing");

	stall(rig, 3000, SERVER, 'S', 5, 21);
	CHECK_STRING(gravest(rig), "server[1] was runnable but not running for 21.0 ms");
	stall(rig, 4000, OTHER, 'D', 51, 1);
	CHECK_STRING(gravest(rig), "other[3] was blocked for 51.0 ms");
	CHECK_EQUAL(rig->gate.open.nr_triggers, 2);

	/* 1 ms is just below 2^20 ns, and 20 and 21 ms are below 2^25. */
	triggers__tick(&rig->triggers, rig->triggers.engine.now_ns);
	CHECK_EQUAL(rig->triggers.delays.buckets[20], 2);
	CHECK_EQUAL(rig->triggers.delays.buckets[25], 2);
	CHECK_EQUAL(rig->triggers.delays.sum_ns, MS(43));
	return TEST_OK;
}

STORY(preemption, "delay>20ms,sleep>10ms")
{
	SWITCH(1000, IDLE, 'R', WORKER);
	SWITCH(1001, WORKER, 'R', OTHER);
	SWITCH(1031, OTHER, 'S', WORKER);
	CHECK_STRING(gravest(rig), "worker[2] was runnable but not running for 30.0 ms");
	CHECK_EQUAL(rig->gate.open.nr_triggers, 1);
	return TEST_OK;
}

STORY(stuck, "blocked>50ms")
{
	SWITCH(1000, IDLE, 'R', WORKER);
	SWITCH(1000, WORKER, 'D', IDLE);
	triggers__tick(&rig->triggers, MS(1050));
	CHECK_STRING(gravest(rig), "nothing");
	triggers__tick(&rig->triggers, MS(1500));
	CHECK_STRING(gravest(rig), "worker[2] was blocked for 500 ms, and still is");

	triggers__tick(&rig->triggers, MS(2000));
	WAKE(2200, IDLE, WORKER);
	SWITCH(2201, IDLE, 'R', WORKER);
	CHECK_STRING(gravest(rig), "worker[2] was blocked for 1.20 s");
	CHECK_EQUAL(rig->gate.counts.fired, 1);
	return TEST_OK;
}

STORY(starved, "delay>20ms")
{
	SWITCH(1000, IDLE, 'R', WORKER);
	SWITCH(1000, WORKER, 'R', OTHER);
	triggers__tick(&rig->triggers, MS(1500));
	CHECK_STRING(gravest(rig),
		     "worker[2] was runnable but not running for 500 ms, and still is");

	incident_gate__close(&rig->gate);
	triggers__tick(&rig->triggers, MS(9000));
	SWITCH(9500, OTHER, 'S', WORKER);
	CHECK_STRING(gravest(rig), "nothing");
	return TEST_OK;
}

STORY(loss, "delay>20ms")
{
	SWITCH(1000, IDLE, 'R', WORKER);
	SWITCH(1000, WORKER, 'R', OTHER);
	SEND(1400, OTHER, OTHER, .type = SCHED_EVENT__LOST, .lost.count = 9);
	triggers__tick(&rig->triggers, MS(1500));
	SWITCH(1600, OTHER, 'S', WORKER);
	CHECK_STRING(gravest(rig), "nothing");
	return TEST_OK;
}

STORY(late_loss, "delay>20ms")
{
	rig->gate.policy.rate = (struct rate_limit) { 1, MS(3600000) };
	SWITCH(1000, IDLE, 'R', WORKER);
	SWITCH(1000, WORKER, 'R', OTHER);
	triggers__tick(&rig->triggers, MS(3000));
	SEND(3020, OTHER, OTHER, .type = SCHED_EVENT__LOST, .lost.count = 9);
	CHECK_STRING(gravest(rig), "nothing");
	CHECK_EQUAL(rig->gate.counts.withdrawn, 1);

	/* That used up no allowance, and a loss after a stall does not undo it. */
	SWITCH(3030, OTHER, 'S', IDLE);
	stall(rig, 4000, SERVER, 'S', 5, 30);
	SEND(4500, OTHER, OTHER, .type = SCHED_EVENT__LOST, .lost.count = 9);
	CHECK_STRING(gravest(rig), "server[1] was runnable but not running for 30.0 ms");
	return TEST_OK;
}

STORY(by_name, "sleep>100ms", .comm = "db,serv*")
{
	stall(rig, 1000, OTHER, 'S', 200, 0);
	stall(rig, 2000, SERVER, 'S', 100, 50);
	CHECK_STRING(gravest(rig), "nothing");
	stall(rig, 3000, WORKER, 'S', 101, 0);
	CHECK_STRING(gravest(rig), "worker[2] was asleep for 101 ms");
	return TEST_OK;
}

STORY(by_tree, "crash,event=oom", .watches = all_but_other)
{
	SWITCH(1000, IDLE, 'R', WORKER);
	SWITCH(1001, WORKER, 'R', OTHER);
	SEND(1002, OTHER, OTHER, .type = SCHED_EVENT__CRASH, .crash.signal = 11);
	for (int i = 0; i < 1000; i++) {
		triggers__sampled(&rig->triggers, "oom", MS(1003), OTHER);
		if (i % 300 == 0)
			triggers__tick(&rig->triggers, MS(1003));
	}
	triggers__sampled(&rig->triggers, "disk", MS(1004), WORKER);
	triggers__sampled(&rig->triggers, "oom", MS(1020), WORKER);
	triggers__tick(&rig->triggers, MS(1010));
	CHECK_STRING(gravest(rig), "nothing");

	triggers__tick(&rig->triggers, MS(1020));
	CHECK_STRING(gravest(rig), "event oom fired in worker[2]");
	SWITCH(1030, OTHER, 'S', WORKER);
	SEND(1031, WORKER, WORKER, .type = SCHED_EVENT__CRASH, .crash.signal = 6);
	CHECK_STRING(gravest(rig), "worker[1] crashed with SIGABRT (signal 6)");
	CHECK_EQUAL(rig->gate.open.nr_triggers, 2);
	return TEST_OK;
}

STORY(own_work, "blocked>50ms")
{
	SWITCH(900, IDLE, 'R', RECORDER);
	SEND(901, RECORDER, SAVER, .type = SCHED_EVENT__FORK);
	SWITCH(902, RECORDER, 'S', IDLE);
	stall(rig, 1000, SAVER, 'D', 300, 0);
	stall(rig, 2000, RECORDER, 'D', 300, 0);
	CHECK_STRING(gravest(rig), "nothing");
	stall(rig, 3000, OTHER, 'D', 300, 0);
	CHECK_EQUAL(rig->gate.open.nr_triggers, 1);
	return TEST_OK;
}

static struct test_case cases[] = {
	TEST_CASE("A stall fires above its threshold, not at it", thresholds),
	TEST_CASE("Being preempted is a delay, not a sleep", preemption),
	TEST_CASE("A blocked task fires while stuck, once", stuck),
	TEST_CASE("A starved task fires while stuck, and not again", starved),
	TEST_CASE("Time in which events were lost is no stall", loss),
	TEST_CASE("Nor is it when the loss is told late", late_loss),
	TEST_CASE("--comm takes a thread's name or its process's", by_name),
	TEST_CASE("Crashes and events fire only in the watched tree", by_tree),
	TEST_CASE("Saving an incident never triggers another", own_work),
	{ .name = NULL, }
};

struct test_suite suite__schedmon_trigger = {
	.desc = "schedmon: triggers on synthetic events",
	.test_cases = cases,
};
