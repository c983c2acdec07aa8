// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU is in one of three conditions: held by a known task; held since
 * since_ns by a task that no event has shown yet; or in a gap. The ordinary
 * switch, from the known holder to another, is in engine.c. The rest is here.
 */
#include <stdlib.h>
#include <linux/string.h>
#include <linux/time64.h>
#include "util/debug.h"
#include "engine-cpu.h"

/* Longer than any step of a hotplug takes to schedule something. */
#define UNPLUGGED_SILENCE_NS	NSEC_PER_MSEC

const char *sched_gap__describe(enum sched_gap_cause cause)
{
	static const char * const words[SCHED_GAP__NR_CAUSES] = {
		[SCHED_GAP__LOST]		= "events lost",
		[SCHED_GAP__OFFLINE]		= "offline",
		[SCHED_GAP__RECORDER_DOWN]	= "recorder not running",
		[SCHED_GAP__UNREADABLE]		= "events unreadable",
		[SCHED_GAP__UNTRACED]		= "switches not recorded",
		[SCHED_GAP__SILENT]		= "no events after going offline",
	};

	return words[cause];
}

int engine__meet_cpu(struct sched_engine *engine, u32 cpu, u64 time_ns)
{
	if (cpu >= SCHED_CPU_LIMIT) {
		pr_err("An event names CPU %u, but no kernel has more than %d.\n", cpu,
		       SCHED_CPU_LIMIT);
		return -EINVAL;
	}
	if (cpu >= engine->cpus_size) {
		u32 size = 2 * (cpu + 1);
		struct engine_cpu *cpus = realloc(engine->cpus, size * sizeof(*cpus));

		if (!cpus) {
			pr_err("Not enough memory for %u CPUs.\n", cpu + 1);
			return -ENOMEM;
		}
		memset(cpus + engine->cpus_size, 0, (size - engine->cpus_size) * sizeof(*cpus));
		engine->cpus = cpus;
		engine->cpus_size = size;
	}
	engine->nr_cpus = max(engine->nr_cpus, cpu + 1);
	if (!engine->cpus[cpu].first_ns)
		engine->cpus[cpu].first_ns = time_ns;
	if (engine->start_ns == SCHED_UNKNOWN_NS && time_ns)
		engine->start_ns = time_ns;
	return 0;
}

static const struct engine_cpu *engine__cpu(const struct sched_engine *engine, s32 nr)
{
	return (u32)nr < engine->nr_cpus ? &engine->cpus[nr] : NULL;
}

bool engine__had_begun(const struct sched_engine *engine, s32 nr, u64 time_ns)
{
	const struct engine_cpu *cpu = engine__cpu(engine, nr);

	return cpu && cpu->first_ns && cpu->first_ns <= time_ns;
}

bool engine__idled_since(const struct sched_engine *engine, s32 nr, u64 time_ns)
{
	const struct engine_cpu *cpu = engine__cpu(engine, nr);

	return cpu && cpu->holder && !cpu->holder->task.tid && cpu->last_ns <= time_ns;
}

/*
 * A CPU's own hotplug thread tears down its perf events, so that thread is the
 * last one that a recording shows there.
 */
bool engine__is_unplugged(const struct sched_engine *engine, s32 nr)
{
	const struct engine_cpu *cpu = engine__cpu(engine, nr);

	return cpu && engine->now_ns - cpu->last_ns > UNPLUGGED_SILENCE_NS && cpu->holder &&
	       strstarts(cpu->holder->task.comm, "cpuhp/");
}

bool sched_engine__running(const struct sched_engine *engine, u32 nr, struct sched_run *run)
{
	const struct engine_cpu *cpu = engine__cpu(engine, nr);

	if (!cpu || !cpu->holder)
		return false;
	*run = (struct sched_run) {
		.task = &cpu->holder->task,
		.wait = engine_task__runs_on(cpu->holder, nr) ? &cpu->holder->wait :
								&engine_unknown_wait,
		.in_ns = cpu->in_ns,
		.since_ns = cpu->since_ns,
		.out_ns = engine->now_ns,
		.cpu = nr,
		.in_prio = cpu->in_prio,
	};
	return true;
}

/* The holder was there until @time_ns, and nobody knows what became of it. */
static int engine__evict(struct sched_engine *engine, u32 nr, u64 time_ns)
{
	struct engine_cpu *cpu = &engine->cpus[nr];
	struct sched_run run;
	int err;

	if (!sched_engine__running(engine, nr, &run))
		return 0;
	run.out_ns = max(time_ns, run.since_ns);
	err = engine__notify(engine, open_run, &run);
	if (engine_task__runs_on(cpu->holder, nr))
		cpu->holder->state = SCHED_TASK__UNKNOWN;
	engine_cpu__hold(cpu, NULL);
	return err;
}

/* Whether tasks may have run, and been woken, without our knowing. */
static bool hides_tasks(enum sched_gap_cause cause)
{
	return cause == SCHED_GAP__LOST || cause == SCHED_GAP__RECORDER_DOWN ||
	       cause == SCHED_GAP__UNREADABLE;
}

static int engine__open_gap(struct sched_engine *engine, u32 nr, u64 time_ns,
			    enum sched_gap_cause cause)
{
	struct engine_cpu *cpu = &engine->cpus[nr];
	int err = engine__evict(engine, nr, time_ns);

	cpu->in_gap = true;
	cpu->cause = cause;
	cpu->since_ns = time_ns;
	if (hides_tasks(cause)) {
		engine->nr_blind++;
		engine->trusted_ns = cpu->trusted_ns = SCHED_UNKNOWN_NS;
	}
	return err;
}

static int engine__close_gap(struct sched_engine *engine, u32 nr, u64 time_ns, u64 lost_events)
{
	struct engine_cpu *cpu = &engine->cpus[nr];
	struct sched_gap gap = {
		.start_ns = min(cpu->since_ns, time_ns),
		.end_ns = time_ns,
		.lost_events = lost_events,
		.cpu = nr,
		.cause = cpu->cause,
	};

	if (!cpu->in_gap)
		return 0;
	cpu->in_gap = false;
	cpu->since_ns = time_ns;
	if (hides_tasks(gap.cause)) {
		cpu->trusted_ns = time_ns;
		if (!--engine->nr_blind)
			engine->trusted_ns = engine->now_ns;
	}
	return gap.start_ns < gap.end_ns || lost_events ? engine__notify(engine, gap, &gap) : 0;
}

int engine__vacate(struct sched_engine *engine, u32 nr, u64 time_ns)
{
	struct engine_cpu *cpu = &engine->cpus[nr];
	int err = 0;

	if (!cpu->in_gap)
		err = engine__open_gap(engine, nr, cpu->since_ns ?: engine->start_ns,
				       SCHED_GAP__UNTRACED);
	return err ?: engine__close_gap(engine, nr, time_ns, 0);
}

int engine__claim(struct sched_engine *engine, u32 nr, struct engine_task *task, u64 time_ns)
{
	struct engine_cpu *cpu = &engine->cpus[nr];
	int err = 0;

	if (cpu->holder || cpu->in_gap || !(engine->features & SCHED_FEATURE__ALL_TASKS)) {
		err = engine__vacate(engine, nr, time_ns);
	} else if (task->task.tid && (task->state != SCHED_TASK__UNKNOWN || task->task.fork_ns)) {
		/* It was elsewhere meanwhile: perf starts the CPUs' events one by one. */
		cpu->since_ns = time_ns;
	} else if (!cpu->since_ns) {
		cpu->since_ns = engine->start_ns;
	}
	engine_cpu__hold(cpu, task);
	cpu->in_ns = SCHED_UNKNOWN_NS;
	cpu->in_prio = SCHED_PRIO_UNKNOWN;
	task->state = SCHED_TASK__RUNNING;
	task->wait = engine_unknown_wait;
	task->wait.cpu = nr;
	task->woken_early = false;
	return err;
}

int engine__coverage(struct sched_engine *engine, const struct sched_event *event)
{
	static const u8 causes[SCHED_OFF__NR_REASONS] = {
		[SCHED_OFF__OFFLINE]		= SCHED_GAP__OFFLINE,
		[SCHED_OFF__RECORDER_DOWN]	= SCHED_GAP__RECORDER_DOWN,
		[SCHED_OFF__UNREADABLE]		= SCHED_GAP__UNREADABLE,
	};
	struct engine_cpu *cpu = &engine->cpus[event->cpu];
	u64 time_ns = event->time_ns ?: engine->now_ns;
	u32 nr = event->cpu;
	u64 last_ns;

	switch (event->type) {
	case SCHED_EVENT__LOST:
		last_ns = min(cpu->last_ns ?: engine->start_ns, time_ns);
		return engine__close_gap(engine, nr, last_ns, 0) ?:
		       engine__open_gap(engine, nr, last_ns, SCHED_GAP__LOST) ?:
		       engine__close_gap(engine, nr, time_ns, event->lost.count);
	case SCHED_EVENT__CPU_OFF:
		return engine__close_gap(engine, nr, time_ns, 0) ?:
		       engine__open_gap(engine, nr, time_ns,
					causes[event->off.reason % SCHED_OFF__NR_REASONS]);
	default:
		cpu->since_ns = cpu->since_ns ?: time_ns;
		return engine__close_gap(engine, nr, time_ns, 0);
	}
}

int engine__finish_cpu(struct sched_engine *engine, u32 nr, u64 end_ns)
{
	struct engine_cpu *cpu = &engine->cpus[nr];
	int err = 0;

	if (engine__is_unplugged(engine, nr))
		err = engine__open_gap(engine, nr, cpu->last_ns, SCHED_GAP__SILENT);
	else if (cpu->holder && !(engine->features & SCHED_FEATURE__ALL_TASKS) &&
		 !cpu->holder->task.tid)
		err = engine__open_gap(engine, nr, cpu->since_ns, SCHED_GAP__UNTRACED);
	return err ?: engine__evict(engine, nr, end_ns) ?: engine__close_gap(engine, nr, end_ns, 0);
}
