// SPDX-License-Identifier: GPL-2.0
/* What must hold of the engine and the task table for any stream of events. */
#include <fcntl.h>
#include <unistd.h>
#include "util/timehist/engine.h"
#include "util/timehist/report.h"
#include "lib/check.h"
#include "lib/random.h"
#include "lib/synth.h"

#define TRIAL_CPUS	6
#define NR_SEEDS	20

struct witness {
	struct sched_engine	engine;
	struct sched_observer	observer;
	/* Of the latest run: its wait, delay and length. */
	u64			lengths[3];
	/* How far each CPU is accounted for, and how often the next span did not start there. */
	u64			until_ns[TRIAL_CPUS];
	u32			nr_seams;
};

static struct witness *witness_of(struct sched_observer *observer)
{
	return container_of(observer, struct witness, observer);
}

static int witness__span(struct witness *witness, u32 cpu, u64 from_ns, u64 to_ns)
{
	witness->nr_seams += witness->until_ns[cpu] && witness->until_ns[cpu] != from_ns;
	witness->until_ns[cpu] = to_ns;
	return 0;
}

static int witness__run(struct sched_observer *observer, const struct sched_run *run)
{
	struct witness *witness = witness_of(observer);

	witness->lengths[0] = sched_wait__length(run->wait);
	witness->lengths[1] = sched_wait__delay(run->wait);
	witness->lengths[2] = sched_run__length(run);
	return witness__span(witness, run->cpu, run->since_ns, run->out_ns);
}

static int witness__gap(struct sched_observer *observer, const struct sched_gap *gap)
{
	return witness__span(witness_of(observer), gap->cpu, gap->start_ns, gap->end_ns);
}

static int witness__init(struct witness *witness, u32 flags)
{
	int err;

	*witness = (struct witness) {
		.observer = { .run = witness__run, .open_run = witness__run, .gap = witness__gap },
	};
	err = sched_engine__init(&witness->engine, flags);
	sched_engine__observe(&witness->engine, &witness->observer);
	return err;
}

static int witness__take(struct witness *witness, const struct sched_event *event)
{
	return witness->engine.sink.event(&witness->engine.sink, event);
}

/* Gives every event to one engine, and to the other all but some stretches. */
struct trial {
	struct sched_sink	sink;
	struct witness		whole;
	struct witness		lossy;
	struct random		random;
	u32			to_drop;
	u32			nr_known;
	u32			nr_unknown;
	u32			nr_wrong;
	u32			most_tasks;
};

static int trial__event(struct sched_sink *sink, const struct sched_event *event)
{
	struct trial *trial = container_of(sink, struct trial, sink);
	struct sched_event lost = { .type = SCHED_EVENT__LOST, .time_ns = event->time_ns };
	int err = witness__take(&trial->whole, event);

	trial->most_tasks = max(trial->most_tasks, trial->whole.engine.tasks.nr);
	if (!trial->to_drop && event->time_ns && !random__below(&trial->random, 1000))
		trial->to_drop = 1 + random__below(&trial->random, 200);
	if (trial->to_drop) {
		lost.lost.count = 1;
		if (!--trial->to_drop) {
			for (; lost.cpu < TRIAL_CPUS; lost.cpu++)
				err = err ?: witness__take(&trial->lossy, &lost);
		}
		return err;
	}
	err = err ?: witness__take(&trial->lossy, event);
	for (int i = 0; event->type == SCHED_EVENT__SWITCH && i < 3; i++) {
		u64 truth = trial->whole.lengths[i], claim = trial->lossy.lengths[i];

		if (claim == truth)
			trial->nr_known++;
		else if (claim == SCHED_UNKNOWN_NS)
			trial->nr_unknown++;
		else
			trial->nr_wrong++;
	}
	return err;
}

static int check_trial(u32 seed)
{
	const struct synth_options options = {
		.seed = seed, .nr_cpus = TRIAL_CPUS, .nr_tasks = 4 + 3 * seed, .nr_events = 20000,
		.churn = true, .running = seed % 2,
	};
	struct trial trial = { .sink.event = trial__event, .random = random__new(seed) };
	struct sched_source *source = synth__new(&options);
	int err = witness__init(&trial.whole, SCHED_ENGINE__FORGET) ?:
		  witness__init(&trial.lossy, 0) ?: source ? 0 : -ENOMEM;

	pr_debug("seed %u\n", seed);
	err = err ?: source->read(source, &trial.sink) ?: sched_engine__finish(&trial.whole.engine);
	sched_engine__exit(&trial.whole.engine);
	sched_engine__exit(&trial.lossy.engine);
	sched_source__delete(source);

	CHECK_EQUAL(err, 0);
	CHECK_EQUAL(trial.nr_wrong, 0);
	CHECK(trial.nr_unknown > 0 && trial.nr_known > 4 * trial.nr_unknown);
	CHECK_EQUAL(trial.whole.nr_seams, 0);
	for (int cpu = 0; cpu < TRIAL_CPUS; cpu++)
		CHECK(!trial.whole.until_ns[cpu] ||
		      trial.whole.until_ns[cpu] == trial.whole.engine.now_ns);
	CHECK(trial.most_tasks <= 2 * (options.nr_tasks + TRIAL_CPUS));
	return TEST_OK;
}

static int test__losses(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	for (u32 seed = 1; seed <= NR_SEEDS; seed++)
		CHECK_EQUAL(check_trial(seed), TEST_OK);
	return TEST_OK;
}

static struct sched_actor random_actor(struct random *random)
{
	static const char names[][SCHED_COMM_LEN] = {
		"", "a", "cpuhp/1", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff",
	};

	return (struct sched_actor) {
		.tid = (s32)random__below(random, 12) - 1,
		.tgid = (s32)random__below(random, 4) - 1,
		.prio = random__below(random, 2) ? 120 : INT_MAX,
		.comm = random__below(random, 2) ? names[random__below(random, 4)] : NULL,
	};
}

/* Events that contradict each other in every way, as from a damaged file. */
static int read_nonsense(struct sched_source *source, struct sched_sink *sink)
{
	struct random random = random__new(source->info.nr_cpus);
	int err = sched_sink__begin(sink, source);

	for (u64 i = 1; i < 5000 && !err; i++) {
		struct sched_event event = {
			.time_ns = random__below(&random, 50) ? i * 100000 : ~0ULL / i,
			.cpu = random__below(&random, 4),
			.type = random__below(&random, 2) * random__below(&random,
									  SCHED_EVENT__NR_TYPES),
			.curr = random_actor(&random),
			.task = random_actor(&random),
			.cgroup = random__below(&random, 3),
		};

		if (event.type == SCHED_EVENT__SWITCH)
			event.sw.state = "RSDXZ\n"[random__below(&random, 6)];
		else if (event.type == SCHED_EVENT__CGROUP)
			event.cgroup_path = "/a";
		else if (event.type == SCHED_EVENT__RENAME)
			event.rename.exec = random__below(&random, 2);
		else
			event.migrate.orig_cpu = random__below(&random, 12);
		err = sink->event(sink, &event);
	}
	return err;
}

static int test__nonsense(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	int fd = open("/dev/null", O_WRONLY), err = 0;

	CHECK(fd >= 0);
	for (u32 seed = 0; seed < 48 && !err; seed++) {
		struct sched_source source = {
			.info = { .nr_cpus = seed, .features = seed & 8 ? ~0U : 0 },
			.read = read_nonsense,
		};
		const struct timehist_options options = {
			.format = seed % 3, .summary = true, .process_tree = true, .wakeups = true,
			.migrations = true, .next = true, .prio = true, .cpu_visual = true,
			.state = true, .idle_hist = seed & 2, .endless = seed & 4,
		};

		err = timehist_report__write(&options, &source, fd, "/dev/null");
	}
	close(fd);
	CHECK_EQUAL(err, 0);
	return TEST_OK;
}

static struct test_case cases[] = {
	TEST_CASE("Runs cover each CPU, and losses make nothing wrong", losses),
	TEST_CASE("Contradictory events are reported on without failing", nonsense),
	{ .name = NULL, }
};

struct test_suite suite__timehist_engine_random = {
	.desc = "timehist: the engine on random events",
	.test_cases = cases,
};
