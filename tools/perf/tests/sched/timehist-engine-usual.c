// SPDX-License-Identifier: GPL-2.0
/* The engine's short way for usual events must tell an observer just what the long way does. */
#include "util/timehist/engine-wait.h"
#include "lib/check.h"
#include "lib/random.h"
#include "lib/synth.h"

#define NR_SEEDS	24
#define PAIR_CPUS	5

struct listener {
	struct sched_engine	engine;
	struct sched_observer	observer;
	/* Of all that it has been told. */
	u64			digest;
};

static int listener__hear(struct sched_observer *observer, const struct sched_task *task,
			  const struct sched_wait *wait, u64 more)
{
	struct listener *listener = container_of(observer, struct listener, observer);
	const u64 words[] = {
		task->serial, task->version, task->dead, task->newborn, task->cgroup, more,
		wait->out_ns, wait->ready_ns, wait->in_ns, wait->migrated_ns, wait->waker_tid,
		wait->waker ? wait->waker->serial : ~0ULL, wait->out_cpu, wait->waker_cpu,
		wait->cpu, wait->orig_cpu, wait->state, wait->preempted, wait->woken,
		wait->wake_context, listener->engine.now_ns,
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		listener->digest = listener->digest * 1000003 + words[i];
	return 0;
}

static int listener__run(struct sched_observer *observer, const struct sched_run *run)
{
	return listener__hear(observer, run->task, run->wait,
			      run->in_ns * 3 + run->since_ns * 5 + run->out_ns + run->in_prio);
}

static int listener__wait(struct sched_observer *observer, struct sched_task *task,
			  const struct sched_wait *wait)
{
	return listener__hear(observer, task, wait, 0);
}

struct pair {
	struct sched_sink	sink;
	struct listener		short_way;
	struct listener		long_way;
	struct random		random;
	u32			nr_differences;
};

static int pair__begin(struct sched_sink *sink, struct sched_source *source)
{
	struct pair *pair = container_of(sink, struct pair, sink);

	return sched_sink__begin(&pair->short_way.engine.sink, source) ?:
	       sched_sink__begin(&pair->long_way.engine.sink, source);
}

/* Now and then an event is made odd, in one of the ways that the short way has to notice. */
static int pair__event(struct sched_sink *sink, const struct sched_event *told)
{
	struct pair *pair = container_of(sink, struct pair, sink);
	u32 oddity = told->type <= SCHED_EVENT__WAKEUP ? random__below(&pair->random, 300) : ~0U;
	struct sched_event event = *told;
	int err;

	if (oddity == 0)
		return 0;
	if (oddity == 1)
		event.cpu = random__below(&pair->random, PAIR_CPUS);
	if (oddity == 2)
		event.task = event.curr;
	if (oddity == 3)
		event.curr.prio = 10;
	if (oddity == 4)
		event.task.prio = 11;
	if (oddity == 5)
		event.cgroup = 1 + random__below(&pair->random, 3);
	if (oddity == 6)
		event.task = SCHED_ACTOR_UNKNOWN;

	err = engine__event(&pair->short_way.engine.sink, &event) ?:
	      engine__take_any(&pair->long_way.engine, &event);
	pair->nr_differences += pair->short_way.digest != pair->long_way.digest;
	return err;
}

static int listener__init(struct listener *listener, bool runs)
{
	int err = sched_engine__init(&listener->engine, 0);

	listener->observer = (struct sched_observer) {
		.run = runs ? listener__run : NULL, .wait = listener__wait,
		.open_run = listener__run, .open_wait = listener__wait,
	};
	sched_engine__observe(&listener->engine, &listener->observer);
	return err;
}

static int test__alike(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	for (u32 seed = 1; seed <= NR_SEEDS; seed++) {
		struct sched_source *source = synth__new(&(struct synth_options) {
			.seed = seed, .nr_cpus = PAIR_CPUS, .nr_tasks = 3 + seed,
			.nr_events = 20000, .churn = seed & 1, .losses = seed & 2,
		});
		struct pair pair = {
			.sink = { .begin = pair__begin, .event = pair__event },
			.random = random__new(seed),
		};
		int err = listener__init(&pair.short_way, seed & 4) ?:
			  listener__init(&pair.long_way, seed & 4) ?: source ? 0 : -ENOMEM;

		pr_debug("seed %u\n", seed);
		err = err ?: source->read(source, &pair.sink) ?:
		      sched_engine__finish(&pair.short_way.engine) ?:
		      sched_engine__finish(&pair.long_way.engine);
		sched_engine__exit(&pair.short_way.engine);
		sched_engine__exit(&pair.long_way.engine);
		sched_source__delete(source);

		CHECK_EQUAL(err, 0);
		CHECK_EQUAL(pair.nr_differences, 0);
		CHECK(pair.long_way.digest && pair.short_way.digest == pair.long_way.digest);
	}
	return TEST_OK;
}

static struct test_case cases[] = {
	TEST_CASE("Usual events take a shorter way to the same answers", alike),
	{ .name = NULL, }
};

struct test_suite suite__timehist_engine_usual = {
	.desc = "timehist: the engine's two ways",
	.test_cases = cases,
};
