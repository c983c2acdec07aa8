// SPDX-License-Identifier: GPL-2.0
/* What must hold of lanes and accounts, whatever the events. */
#include <stdlib.h>
#include "util/timehist/stall.h"
#include "lib/check.h"
#include "lib/random.h"
#include "lib/synth.h"

#define NR_SPANS	3000
#define NR_SEEDS	12

static int check_span(const struct span *got, const struct span *want)
{
	CHECK_EQUAL(got->start_ns, want->start_ns);
	CHECK_EQUAL(got->end_ns, want->end_ns);
	CHECK_EQUAL(got->kind, want->kind);
	CHECK_EQUAL(got->value, want->value);
	CHECK_EQUAL(got->stack, want->stack);
	return TEST_OK;
}

static int check_lane(struct lane *lane, struct task_pool *pool, struct span *spans)
{
	struct lane_cursor cursor;
	struct span span;
	struct random random = random__new(1);

	for (u32 i = 0; i < NR_SPANS; i++) {
		u64 length_ns = (1ULL + random__below(&random, 10000)) << (i % 7 ? 0 : 28);

		spans[i] = (struct span){
			lane->end_ns, lane->end_ns + length_ns, i % SPAN__NR_KINDS,
			random__below(&random, SPAN_VALUE_LIMIT), random__below(&random, 3) ? 0 : i,
		};
		CHECK(!lane__extend(lane, pool, spans[i].end_ns, spans[i].kind, spans[i].value,
				    spans[i].stack));
	}
	CHECK(!lane__at(lane, lane->end_ns, &span));
	cursor = lane__seek(lane, lane->end_ns);
	for (u32 i = NR_SPANS; i--;) {
		CHECK(lane__prev(lane, &cursor, &span) && !check_span(&span, &spans[i]));
		CHECK(lane__at(lane, spans[i].start_ns, &span) && !check_span(&span, &spans[i]));
		CHECK(lane__at(lane, spans[i].end_ns - 1, &span) && !check_span(&span, &spans[i]));
	}
	CHECK(!lane__prev(lane, &cursor, &span));
	return TEST_OK;
}

static int test__lanes(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	static struct span spans[NR_SPANS];
	struct task_pool pool = {};
	struct lane lane = {};
	int result = check_lane(&lane, &pool, spans);

	lane__exit(&lane);
	task_pool__exit(&pool);
	return result;
}

static int check_account(const struct stall_account *account, u64 total_ns)
{
	const struct stall_queue *queue = &account->queue;
	u64 sum_ns = queue->others_ns + queue->throttled_ns + queue->idle_ns + queue->unknown_ns;

	for (u32 i = 0; i < queue->nr_holders; i++) {
		CHECK(queue->holders[i].leading != account->task);
		sum_ns += queue->holders[i].held_ns;
	}
	CHECK_EQUAL(sum_ns, account->part_ns[SPAN__RUNNABLE]);

	for (enum span_kind kind = SPAN__BLOCKED; kind < SPAN__NR_KINDS; kind++) {
		const struct stall_sleep *sleep = stall_account__sleep(account, kind);

		sum_ns = sleep->others_ns;
		for (const struct stall_waker *w = sleep->wakers;
		     w < sleep->wakers + sleep->nr_wakers; w++) {
			sum_ns += w->slept_ns;
			CHECK(!w->account || !check_account(w->account, w->slept_ns));
		}
		CHECK_EQUAL(sum_ns, account->part_ns[kind]);
	}

	sum_ns = 0;
	for (enum span_kind kind = 0; kind < SPAN__NR_KINDS; kind++)
		sum_ns += account->part_ns[kind];
	CHECK_EQUAL(sum_ns, total_ns);
	CHECK_EQUAL(account->total_ns, total_ns);
	return TEST_OK;
}

/* A thread runs exactly when its CPU's lane says so. */
static int check_task(const struct timeline *timeline, const struct timeline_task *task)
{
	struct stall_account *account;
	struct span span, on_cpu;
	int result;

	CHECK_EQUAL(task->lane.end_ns, timeline->end_ns);
	lane__for_each(&task->lane, timeline->start_ns, timeline->end_ns, &span) {
		if (span.kind != SPAN__RUNNING)
			continue;
		CHECK(lane__at(&timeline->cpus[span__cpu(&span)], span.end_ns - 1, &on_cpu));
		CHECK_EQUAL(on_cpu.kind, SPAN__RUNNING);
		CHECK_EQUAL(on_cpu.value, task->task->serial);
	}

	account = stall_account__new(timeline, task, timeline->start_ns, timeline->end_ns);
	CHECK(account);
	result = check_account(account, timeline->end_ns - timeline->start_ns);
	stall_account__delete(account);
	return result;
}

static int check_timeline(struct timeline *timeline, struct sched_source *source)
{
	const struct timeline_task *task;
	u32 nr_tasks = 0;

	CHECK(source && !source->read(source, &timeline->engine->sink));
	CHECK(!sched_engine__finish(timeline->engine) && !timeline__finish(timeline));
	timeline__for_each_task(timeline, task) {
		CHECK(!check_task(timeline, task));
		nr_tasks++;
	}
	CHECK(nr_tasks >= 40);
	return TEST_OK;
}

static int test__sums(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	int result = TEST_OK;

	for (u32 seed = 1; result == TEST_OK && seed <= NR_SEEDS; seed++) {
		struct sched_source *source = synth__new(&(struct synth_options){
			.seed = seed, .nr_cpus = 1 + seed % 5, .nr_tasks = 40, .nr_events = 8000,
			.churn = seed & 1, .losses = seed & 2,
		});
		struct sched_engine engine;
		struct timeline timeline;

		pr_debug("seed %u\n", seed);
		CHECK(!sched_engine__init(&engine, 0));
		timeline__init(&timeline, &engine);
		result = check_timeline(&timeline, source);
		sched_engine__exit(&engine);
		timeline__exit(&timeline);
		sched_source__delete(source);
	}
	return result;
}

static struct test_case cases[] = {
	TEST_CASE("Spans read back in both directions, however long", lanes),
	TEST_CASE("Parts add up at every level, with churn and losses", sums),
	{ .name = NULL, }
};

struct test_suite suite__timehist_timeline = {
	.desc = "timehist: lanes and accounts",
	.test_cases = cases,
};
