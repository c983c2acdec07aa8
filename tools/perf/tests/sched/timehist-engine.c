// SPDX-License-Identifier: GPL-2.0
/* The engine on literal events. Times are in milliseconds, and '?' is unknown. */
#include <stdarg.h>
#include <linux/time64.h>
#include "util/timehist/engine.h"
#include "lib/check.h"

#define ACTOR(id) { .tid = id, .tgid = SCHED_ID_UNKNOWN, .prio = SCHED_PRIO_UNKNOWN }
#define EVENT(ms, on, kind, who, whom, ...) {						\
	.time_ns = (ms) * (u64)NSEC_PER_MSEC, .cpu = on, .type = SCHED_EVENT__##kind,	\
	.curr = ACTOR(who), .task = ACTOR(whom), __VA_ARGS__ }
#define SWITCH(ms, on, prev, letter, next)	EVENT(ms, on, SWITCH, prev, next, \
						      .sw.state = letter)
#define WAKE(ms, on, who, whom, to)		EVENT(ms, on, WAKEUP, who, whom, .wakeup = { to })
#define MOVE(ms, on, who, whom, from, to)	EVENT(ms, on, MIGRATE, who, whom, \
						      .migrate = { from, to })
#define LOST(ms, on, nr)			EVENT(ms, on, LOST, -1, -1, .lost = { nr })

/* Writes down what it is told of one tid, and of gaps. */
struct diary {
	struct sched_observer	observer;
	s32			tid;
	char			text[512];
};

__printf(2, 3) static void note(struct sched_observer *observer, const char *format, ...)
{
	struct diary *diary = container_of(observer, struct diary, observer);
	size_t len = strlen(diary->text);
	va_list args;

	va_start(args, format);
	vsnprintf(diary->text + len, sizeof(diary->text) - len, format, args);
	va_end(args);
}

static void note_ms(struct sched_observer *observer, const char *name, u64 ns)
{
	if (ns == SCHED_UNKNOWN_NS)
		note(observer, "%s ? ", name);
	else
		note(observer, "%s %d ", name, (int)(ns / NSEC_PER_MSEC));
}

static bool is_followed(struct sched_observer *observer, const struct sched_task *task)
{
	return container_of(observer, struct diary, observer)->tid == task->tid;
}

static int note_run(struct sched_observer *observer, const struct sched_run *run)
{
	if (!is_followed(observer, run->task))
		return 0;
	note_ms(observer, "[wait", sched_wait__length(run->wait));
	note_ms(observer, "delay", sched_wait__delay(run->wait));
	if (run->wait->migrated_ns != SCHED_UNKNOWN_NS)
		note_ms(observer, "pre", sched_wait__pre_migration(run->wait));
	if (run->wait->woken)
		note(observer, "by %d ", run->wait->wake_context ? -1 : run->wait->waker->tid);
	note_ms(observer, "run", sched_run__length(run));
	note(observer, "]");
	return 0;
}

static int note_gap(struct sched_observer *observer, const struct sched_gap *gap)
{
	note(observer, "[cpu %u ", gap->cpu);
	note_ms(observer, "from", gap->start_ns);
	note_ms(observer, "to", gap->end_ns);
	note(observer, "%s]", sched_gap__describe(gap->cause));
	return 0;
}

static int note_open_wait(struct sched_observer *observer, struct sched_task *task,
			  const struct sched_wait *wait)
{
	if (is_followed(observer, task) && wait->ready_ns != SCHED_UNKNOWN_NS) {
		note_ms(observer, "[runnable since", wait->ready_ns);
		note(observer, "]");
	}
	return 0;
}

static int check_diary(s32 tid, const struct sched_event *events, size_t nr, const char *want)
{
	struct diary diary = {
		.observer = { .run = note_run, .gap = note_gap, .open_wait = note_open_wait },
		.tid = tid,
	};
	struct sched_source source = {
		.info.features = SCHED_FEATURE__ALL_TASKS | SCHED_FEATURE__MIGRATIONS,
	};
	struct sched_engine engine;
	int err = sched_engine__init(&engine, 0);

	sched_engine__observe(&engine, &diary.observer);
	err = err ?: sched_sink__begin(&engine.sink, &source);
	for (size_t i = 0; i < nr && !err; i++)
		err = engine.sink.event(&engine.sink, &events[i]);
	err = err ?: sched_engine__finish(&engine);
	sched_engine__exit(&engine);
	CHECK_EQUAL(err, 0);
	CHECK_STRING(diary.text, want);
	return TEST_OK;
}

/* A test case: what is said of @tid, given the events. */
#define DIARY(name, tid, want, ...)							\
static int test__##name(struct test_suite *t __maybe_unused, int subtest __maybe_unused) \
{											\
	static const struct sched_event events[] = { __VA_ARGS__ };			\
											\
	return check_diary(tid, events, ARRAY_SIZE(events), want);			\
}

#define FIRST "[wait ? delay ? run ? ]"

DIARY(sleep, 7, FIRST "[wait 13 delay 3 by 8 run 2 ]",
	SWITCH(10, 0, 7, 'S', 8), WAKE(20, 0, 8, 7, 0), SWITCH(23, 0, 8, 'S', 7),
	SWITCH(25, 0, 7, 'S', 0))

DIARY(preemption, 7, FIRST "[wait 13 delay 13 run 2 ][runnable since 25 ]",
	SWITCH(10, 0, 7, 'R', 8), WAKE(20, 0, 8, 7, 0), SWITCH(23, 0, 8, 'S', 7),
	SWITCH(25, 0, 7, 'R', 8))

DIARY(idle, 0, FIRST "[wait 5 delay ? run 8 ]",
	SWITCH(10, 0, 0, 'R', 7), SWITCH(15, 0, 7, 'S', 0), SWITCH(23, 0, 0, 'R', 7))

DIARY(interrupt, 7, FIRST "[wait 13 delay 3 by -1 run 2 ]",
	SWITCH(10, 0, 7, 'D', 8),
	EVENT(20, 0, WAKEUP, 8, 7, .context = SCHED_CONTEXT__HARDIRQ),
	SWITCH(23, 0, 8, 'S', 7), SWITCH(25, 0, 7, 'S', 0))

DIARY(early_wakeup, 7, "[wait ? delay ? run 9 ][wait 4 delay 4 by 8 run 1 ][wait 5 delay ? run 1 ]",
	SWITCH(1, 0, 0, 'R', 7), WAKE(9, 1, 8, 7, 0), SWITCH(10, 0, 7, 'S', 0),
	SWITCH(14, 0, 0, 'R', 7), SWITCH(15, 0, 7, 'S', 0), SWITCH(20, 0, 0, 'R', 7),
	SWITCH(21, 0, 7, 'S', 0))

DIARY(stale_wakeup, 7, "[wait ? delay ? run 9 ][wait 40 delay 1 by 9 run 1 ]",
	SWITCH(1, 0, 0, 'R', 7), WAKE(2, 1, 8, 7, 0), SWITCH(10, 0, 7, 'S', 0),
	WAKE(49, 2, 9, 7, 0), SWITCH(50, 0, 0, 'R', 7), SWITCH(51, 0, 7, 'S', 0))

DIARY(echo, 7, FIRST "[wait 13 delay 3 by 8 run 2 ]",
	SWITCH(10, 0, 7, 'S', 8), WAKE(20, 0, 8, 7, 0), WAKE(20, 1, 9, 7, 0),
	SWITCH(23, 0, 8, 'S', 7), SWITCH(25, 0, 7, 'S', 0))

DIARY(served_unseen, 7, "[wait ? delay 1 by 8 run 2 ]",
	WAKE(1, 0, 8, 7, 1), WAKE(90, 0, 8, 7, 1), SWITCH(91, 1, 0, 'R', 7),
	SWITCH(93, 1, 7, 'S', 0))

DIARY(before_its_cpu, 7, "",
	WAKE(1, 0, 8, 7, 1), SWITCH(5, 1, 0, 'R', 9), SWITCH(90, 1, 9, 'S', 0))

DIARY(migration, 7, FIRST "[wait 20 delay 10 pre 7 by 8 run 1 ]",
	SWITCH(10, 0, 7, 'S', 8), WAKE(20, 0, 8, 7, 0), MOVE(22, 1, 9, 7, 0, 1),
	MOVE(27, 2, 0, 7, 1, 2), SWITCH(30, 2, 0, 'R', 7), SWITCH(31, 2, 7, 'S', 0))

DIARY(lost_run, 7, "[cpu 0 from 12 to 70 events lost]" FIRST,
	SWITCH(10, 0, 0, 'R', 7), WAKE(12, 0, 7, 8, 1), LOST(70, 0, 5), SWITCH(71, 0, 7, 'S', 0))

DIARY(lost_wait, 7, FIRST "[cpu 0 from 12 to 70 events lost][wait ? delay 2 by 0 run 1 ]",
	SWITCH(10, 0, 7, 'S', 0), WAKE(12, 0, 0, 7, 0), LOST(70, 0, 5), WAKE(70, 0, 0, 7, 0),
	SWITCH(72, 0, 0, 'R', 7), SWITCH(73, 0, 7, 'S', 0))

DIARY(lost_elsewhere, 7, FIRST "[cpu 1 from 10 to 70 events lost][wait 72 delay 2 by 0 run 1 ]",
	SWITCH(10, 0, 7, 'S', 0), LOST(70, 1, 5), WAKE(80, 0, 0, 7, 0), SWITCH(82, 0, 0, 'R', 7),
	SWITCH(83, 0, 7, 'S', 0))

DIARY(lost_unreported, 7, "[cpu 1 from 1 to 2 events lost]" FIRST "[wait ? delay ? run 1 ]",
	SWITCH(1, 0, 0, 'R', 0), LOST(2, 1, 5), SWITCH(10, 1, 7, 'R', 8), SWITCH(50, 0, 0, 'R', 7),
	SWITCH(51, 0, 7, 'S', 0))

DIARY(first_loss, 7,
	FIRST "[wait ? delay 1 pre 0 by 0 run 1 ][cpu 1 from 5 to 70 events lost]",
	SWITCH(5, 1, 0, 'R', 8), SWITCH(10, 0, 7, 'S', 0), WAKE(49, 0, 0, 7, 1),
	MOVE(49, 0, 0, 7, 1, 0), SWITCH(50, 0, 0, 'R', 7), SWITCH(51, 0, 7, 'S', 0), LOST(70, 1, 5))

DIARY(recorder_down, 7, FIRST "[cpu 0 from 20 to 60 recorder not running][wait ? delay ? run 1 ]",
	SWITCH(10, 0, 7, 'R', 8),
	EVENT(20, 0, CPU_OFF, -1, -1, .off = { SCHED_OFF__RECORDER_DOWN }),
	EVENT(60, 0, CPU_ON, -1, -1), SWITCH(61, 0, 8, 'S', 7), SWITCH(62, 0, 7, 'S', 0))

DIARY(missing_switch, 7, "[cpu 0 from 10 to 30 switches not recorded]" FIRST,
	SWITCH(10, 0, 0, 'R', 8), SWITCH(30, 0, 7, 'S', 0))

DIARY(one_sided, 7,
	"[wait ? delay ? run 2 ][cpu 0 from 12 to 20 switches not recorded][wait 8 delay 8 run 5 ]",
	SWITCH(10, 0, -1, 0, 7), SWITCH(12, 0, 7, 'R', -1), SWITCH(20, 0, -1, 0, 7),
	SWITCH(25, 0, 7, 'S', -1))

static const char hotplug_thread[SCHED_COMM_LEN] = "cpuhp/1";

DIARY(unplugged, 7,
	FIRST "[wait ? delay ? run 2 ][cpu 1 from 5 to 92 no events after going offline]",
	{ .type = SCHED_EVENT__TASK, .task = { 9, 9, 120, hotplug_thread } },
	SWITCH(5, 1, 0, 'R', 9), SWITCH(10, 0, 7, 'R', 8), MOVE(11, 0, 8, 7, 0, 1),
	SWITCH(90, 0, 8, 'S', 7), SWITCH(92, 0, 7, 'S', 0))

DIARY(reused_pid, 7, FIRST "[wait ? delay 1 by 8 run 2 ]",
	SWITCH(10, 0, 7, 'X', 8), EVENT(50, 0, FORK, 8, 7), EVENT(50, 0, FORK, 8, 7),
	EVENT(51, 0, WAKEUP_NEW, 8, 7), SWITCH(52, 0, 8, 'S', 7), SWITCH(54, 0, 7, 'S', 0))

DIARY(thread_execs, 7, FIRST "[wait ? delay ? run 5 ]",
	{ .type = SCHED_EVENT__TASK, .task = { 8, 7, 120, NULL } },
	SWITCH(10, 0, 7, 'Z', 8), EVENT(12, 0, RENAME, -1, 7, .rename = { true }),
	SWITCH(15, 0, 7, 'S', 0))

DIARY(skewed_clocks, 7, "[wait ? delay ? run 11 ][wait ? delay ? run 9 ]",
	SWITCH(1, 0, 0, 'R', 7), SWITCH(11, 1, 0, 'R', 7), SWITCH(12, 0, 7, 'R', 0),
	SWITCH(20, 1, 7, 'S', 0))

DIARY(late_event, 7, FIRST,
	SWITCH(20, 0, 0, 'R', 7), SWITCH(10, 0, 7, 'S', 0))

DIARY(prelude, 10, "[wait ? delay ? run ? ][cpu 1 from 400 to 410 events lost]",
	EVENT(1, 0, FORK, 10, 11), SWITCH(400, 0, 10, 'S', 0), LOST(410, 1, 5))

static struct test_case cases[] = {
	TEST_CASE("A sleep is split at its wakeup", sleep),
	TEST_CASE("A preempted task is runnable throughout", preemption),
	TEST_CASE("The idle task has no delay", idle),
	TEST_CASE("An interrupt's wakeup is marked", interrupt),
	TEST_CASE("A wakeup before the switch-out counts from it, once", early_wakeup),
	TEST_CASE("A later wakeup overrides an early one", stale_wakeup),
	TEST_CASE("A wakeup delivered twice counts once", echo),
	TEST_CASE("A second wakeup shows that the task ran", served_unseen),
	TEST_CASE("A wakeup before its CPU's events proves no delay", before_its_cpu),
	TEST_CASE("Delay before the last migration is told apart", migration),
	TEST_CASE("A run across lost events is unknown", lost_run),
	TEST_CASE("A wait across lost events is unknown", lost_wait),
	TEST_CASE("Another CPU's loss leaves a wait known", lost_elsewhere),
	TEST_CASE("A task that strays reveals a loss not yet reported", lost_unreported),
	TEST_CASE("So it does if that loss is the first", first_loss),
	TEST_CASE("Time without a recorder is unknown", recorder_down),
	TEST_CASE("A missing switch is charged to nobody", missing_switch),
	TEST_CASE("Switches that know one side make runs", one_sided),
	TEST_CASE("A CPU that went offline hides its tasks", unplugged),
	TEST_CASE("A reused pid inherits no wait", reused_pid),
	TEST_CASE("A thread that execs keeps its run", thread_execs),
	TEST_CASE("Runs hold when CPUs' clocks disagree", skewed_clocks),
	TEST_CASE("A late event makes no negative length", late_event),
	TEST_CASE("A fork before the tracepoints start does not begin the recording", prelude),
	{ .name = NULL, }
};

struct test_suite suite__timehist_engine = {
	.desc = "timehist: runs, waits and gaps",
	.test_cases = cases,
};
