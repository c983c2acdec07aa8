// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include "util/timehist/source.h"
#include "random.h"
#include "synth.h"

#define START_NS	(1000 * (u64)NSEC_PER_SEC)
/* 2026-01-01 00:00:00 UTC */
#define WALL_START_NS	(1767225600 * (u64)NSEC_PER_SEC)
#define FIRST_TID	1000
/* The mean time between two events of one CPU. */
#define MEAN_GAP_NS	20000

struct synth_task {
	struct sched_actor	actor;
	char			comm[SCHED_COMM_LEN];
	u32			cpu;
	/* On a run queue, or on the list of the dead. */
	struct list_head	node;
};

struct synth_cpu {
	struct synth_task	idle;
	struct synth_task	*curr;
	struct list_head	queue;
	/* Events still to drop, and dropped so far. */
	u32			to_drop;
	u32			dropped;
};

struct synth {
	struct sched_source	source;
	struct synth_options	options;
	struct random		random;
	struct sched_sink	*sink;
	int			err;
	u64			now_ns;
	u64			nr_events;
	struct synth_cpu	*cpus;
	struct synth_task	*tasks;
	struct synth_task	**sleepers;
	u32			nr_sleepers;
	struct list_head	dead;
};

static u32 synth__below(struct synth *synth, u32 limit)
{
	return random__below(&synth->random, limit);
}

static bool synth__one_in(struct synth *synth, u32 n)
{
	return !synth__below(synth, n);
}

static void synth__deliver(struct synth *synth, u32 cpu, struct sched_event *event)
{
	synth->now_ns += 1 + synth__below(synth, 2 * MEAN_GAP_NS / synth->options.nr_cpus);
	synth->nr_events++;
	event->time_ns = synth->now_ns;
	event->cpu = cpu;
	if (!synth->err)
		synth->err = synth->sink->event(synth->sink, event);
}

static void synth__emit(struct synth *synth, u32 cpu_nr, struct synth_task *task,
			struct sched_event event)
{
	struct synth_cpu *cpu = &synth->cpus[cpu_nr];

	if (cpu->to_drop) {
		cpu->to_drop--;
		cpu->dropped++;
		return;
	}
	if (cpu->dropped) {
		synth__deliver(synth, cpu_nr, &(struct sched_event) {
			.type = SCHED_EVENT__LOST,
			.curr = SCHED_ACTOR_UNKNOWN,
			.task = SCHED_ACTOR_UNKNOWN,
			.lost.count = cpu->dropped,
		});
		cpu->dropped = 0;
	}
	event.curr = cpu->curr->actor;
	event.task = task ? task->actor : SCHED_ACTOR_UNKNOWN;
	synth__deliver(synth, cpu_nr, &event);
}

static void synth__wake(struct synth *synth, u32 cpu)
{
	u32 pick = synth__below(synth, synth->nr_sleepers);
	struct synth_task *task = synth->sleepers[pick];
	bool from_interrupt = !synth->cpus[cpu].curr->actor.tid || synth__one_in(synth, 4);
	u8 context = from_interrupt ? SCHED_CONTEXT__SOFTIRQ + synth__below(synth, 2) :
				      SCHED_CONTEXT__TASK;

	synth->sleepers[pick] = synth->sleepers[--synth->nr_sleepers];
	synth__emit(synth, cpu, task, (struct sched_event) {
		.type = SCHED_EVENT__WAKEUP,
		.context = context,
		.wakeup.target_cpu = task->cpu,
	});
	if (task->cpu != cpu && synth__one_in(synth, 8)) {
		synth__emit(synth, cpu, task, (struct sched_event) {
			.type = SCHED_EVENT__MIGRATE,
			.context = context,
			.migrate = { task->cpu, cpu },
		});
		task->cpu = cpu;
	}
	list_add_tail(&task->node, &synth->cpus[task->cpu].queue);
}

/* The task on the CPU leaves it in @state, for the head of the queue. */
static void synth__switch(struct synth *synth, u32 cpu_nr, char state)
{
	struct synth_cpu *cpu = &synth->cpus[cpu_nr];
	struct synth_task *prev = cpu->curr, *next = &cpu->idle;

	if (!list_empty(&cpu->queue)) {
		next = list_first_entry(&cpu->queue, struct synth_task, node);
		list_del(&next->node);
	}
	if (synth->options.running && prev->actor.tid)
		synth__emit(synth, cpu_nr, NULL, (struct sched_event) {
			.type = SCHED_EVENT__RUNNING,
		});
	synth__emit(synth, cpu_nr, next, (struct sched_event) {
		.type = SCHED_EVENT__SWITCH,
		.sw = { state, state == 'R' && prev->actor.tid && synth__one_in(synth, 4) },
	});
	cpu->curr = next;

	if (!prev->actor.tid)
		return;
	if (state == 'R')
		list_add_tail(&prev->node, &cpu->queue);
	else if (state == 'Z')
		list_add_tail(&prev->node, &synth->dead);
	else
		synth->sleepers[synth->nr_sleepers++] = prev;
}

/* A dead task's pid goes to a new process. */
static void synth__fork(struct synth *synth, u32 cpu)
{
	struct synth_task *child = list_first_entry(&synth->dead, struct synth_task, node);

	list_move_tail(&child->node, &synth->cpus[cpu].queue);
	memcpy(child->comm, synth->cpus[cpu].curr->comm, sizeof(child->comm));
	child->actor.tgid = child->actor.tid;
	child->cpu = cpu;
	synth__emit(synth, cpu, child, (struct sched_event) { .type = SCHED_EVENT__FORK });
	synth__emit(synth, cpu, child, (struct sched_event) {
		.type = SCHED_EVENT__WAKEUP_NEW,
		.wakeup.target_cpu = cpu,
	});
}

static void synth__churn(struct synth *synth, u32 cpu)
{
	struct synth_task *curr = synth->cpus[cpu].curr;

	if (!list_empty(&synth->dead)) {
		synth__fork(synth, cpu);
	} else if (synth__one_in(synth, 2)) {
		memset(curr->comm, 0, sizeof(curr->comm));
		snprintf(curr->comm, sizeof(curr->comm), "job%u", synth__below(synth, 1000));
		synth__emit(synth, cpu, curr, (struct sched_event) {
			.type = SCHED_EVENT__RENAME,
		});
	} else if ((curr - synth->tasks) % 4) {
		/* The others lead a process, and must outlive its threads. */
		synth__emit(synth, cpu, curr, (struct sched_event) { .type = SCHED_EVENT__EXIT });
		synth__switch(synth, cpu, 'Z');
	}
}

static void synth__step(struct synth *synth)
{
	u32 cpu_nr = synth__below(synth, synth->options.nr_cpus);
	struct synth_cpu *cpu = &synth->cpus[cpu_nr];
	bool idle = !cpu->curr->actor.tid, contended = !list_empty(&cpu->queue);

	if (synth->options.losses && !cpu->dropped && synth__one_in(synth, 2000))
		cpu->to_drop = 1 + synth__below(synth, 50);

	if (synth->options.churn && !idle && synth__one_in(synth, 50))
		synth__churn(synth, cpu_nr);
	else if (synth->nr_sleepers && synth__one_in(synth, 3))
		synth__wake(synth, cpu_nr);
	else if (contended && (idle || synth__one_in(synth, 4)))
		synth__switch(synth, cpu_nr, 'R');
	else if (!idle)
		synth__switch(synth, cpu_nr, synth__one_in(synth, 8) ? 'D' : 'S');
}

static int synth__read(struct sched_source *source, struct sched_sink *sink)
{
	struct synth *synth = container_of(source, struct synth, source);

	synth->sink = sink;
	synth->err = sched_sink__begin(sink, source);
	for (u32 i = 0; i < synth->options.nr_tasks && !synth->err; i++) {
		const struct sched_actor *actor = &synth->tasks[i].actor;

		synth->err = sink->event(sink, &(struct sched_event) {
			.type = SCHED_EVENT__TASK,
			.curr = SCHED_ACTOR_UNKNOWN,
			.task = *actor,
			.facts.ppid = actor->tid == actor->tgid ? 1 : actor->tgid,
		});
	}
	while (!synth->err && synth->nr_events < synth->options.nr_events)
		synth__step(synth);
	return synth->err;
}

static void synth__delete(struct sched_source *source)
{
	struct synth *synth = container_of(source, struct synth, source);

	free(synth->cpus);
	free(synth->tasks);
	free(synth->sleepers);
	free(synth);
}

static void synth__populate(struct synth *synth)
{
	static const s32 prios[] = { 120, 120, 120, 120, 120, 110, 139, 49 };

	for (u32 i = 0; i < synth->options.nr_cpus; i++) {
		struct synth_cpu *cpu = &synth->cpus[i];

		snprintf(cpu->idle.comm, sizeof(cpu->idle.comm), "swapper/%u", (u16)i);
		cpu->idle.actor = (struct sched_actor) { .prio = 120, .comm = cpu->idle.comm };
		cpu->curr = &cpu->idle;
		INIT_LIST_HEAD(&cpu->queue);
	}
	for (u32 i = 0; i < synth->options.nr_tasks; i++) {
		struct synth_task *task = &synth->tasks[i];

		snprintf(task->comm, sizeof(task->comm), "task%u", i);
		task->actor = (struct sched_actor) {
			.tid = FIRST_TID + i,
			.tgid = FIRST_TID + i - i % 4,
			.prio = prios[synth__below(synth, ARRAY_SIZE(prios))],
			.comm = task->comm,
		};
		task->cpu = i % synth->options.nr_cpus;
		synth->sleepers[synth->nr_sleepers++] = task;
	}
}

struct sched_source *synth__new(const struct synth_options *options)
{
	struct synth *synth = zalloc(sizeof(*synth));

	if (!synth)
		return NULL;

	synth->source = (struct sched_source) {
		.info = {
			.features = SCHED_FEATURE__WAKEUPS | SCHED_FEATURE__MIGRATIONS |
				    SCHED_FEATURE__ALL_TASKS | SCHED_FEATURE__STATES,
			.nr_cpus = options->nr_cpus,
			.nr_cpus_online = options->nr_cpus,
			.clock_ns = START_NS,
			.wall_ns = WALL_START_NS,
			.hostname = "synthetic",
		},
		.read = synth__read,
		.delete = synth__delete,
	};
	synth->options = *options;
	synth->random = random__new(options->seed);
	synth->now_ns = START_NS;
	INIT_LIST_HEAD(&synth->dead);
	synth->cpus = calloc(options->nr_cpus, sizeof(*synth->cpus));
	synth->tasks = calloc(options->nr_tasks, sizeof(*synth->tasks));
	synth->sleepers = calloc(options->nr_tasks, sizeof(struct synth_task *));
	if (!synth->cpus || !synth->tasks || !synth->sleepers) {
		synth__delete(&synth->source);
		return NULL;
	}
	synth__populate(synth);
	return &synth->source;
}
