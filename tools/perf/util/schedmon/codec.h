/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the window encodes sched events: what the encoder and the decoder agree on.
 *
 * A chunk gives each task it speaks of a slot, and states its facts in a note.
 * A common event is then one op, which says what kind it is, and the time since
 * the event before. Both sides keep the same small model of the scheduler, and
 * only where that guesses wrong does the op call for a CPU, a slot or a target
 * from a further column. Everything rare is a note.
 *
 * The model and the slots start afresh with each chunk. A chunk is written in
 * segments, one store record each, so that publishing repeats nothing.
 */
#ifndef __PERF_SCHEDMON_CODEC_H
#define __PERF_SCHEDMON_CODEC_H

#include <string.h>
#include <linux/compiler.h>
#include <linux/types.h>
#include "util/timehist/event.h"

/* Indexed by the op. The tenth is R+. */
#define CODEC_STATES		"RSDTtXZPIR"

enum codec_op {
	CODEC_OP__SWITCH	= 0,
	CODEC_OP__PREEMPT	= 9,
	/* These two are followed by one for each other enum sched_context. */
	CODEC_OP__WAKEUP	= 10,
	CODEC_OP__MIGRATE	= 13,
	CODEC_OP__RUNNING	= 16,
	/* Not an event, and has no time: read a run of notes. */
	CODEC_OP__NOTES		= 17,
	CODEC_OP__KIND_MASK	= 0x1f,

	/* Which guesses were wrong. */
	CODEC_OP__CPU		= 0x20,
	CODEC_OP__TASK		= 0x40,
	/* A wakeup's target or a migration's origin. The destination always follows. */
	CODEC_OP__TARGET	= 0x80,
};

/* A byte, and then varints. */
enum codec_note {
	/* Any event, member by member. */
	CODEC_NOTE__EVENT,
	/* A slot, whether to announce it, tid, tgid, ppid, priority, cgroup, name. */
	CODEC_NOTE__TASK,
	/* A CPU, its coverage, and the slot that holds it. */
	CODEC_NOTE__CPU,
	/* An id and a path. */
	CODEC_NOTE__CGROUP,
	/* A process and a PERF_RECORD_MMAP2. */
	CODEC_NOTE__MAP,
	/* The next stack, counting from 1. From the first on, each event names one or 0. */
	CODEC_NOTE__STACK,
	/* Added to the first note of a run. */
	CODEC_NOTE__FIRST	= 0x80,
};

/* A time of this or more has its higher bits in the wide column, zigzagged. */
#define CODEC_TIME_WIDE		0xff00
#define CODEC_NO_TARGET		0xffff

/* Slot 0 is the unknown task. */
#define CODEC_SLOT_LIMIT	65536

enum codec_coverage {
	CODEC_COVERAGE__UNSEEN,
	CODEC_COVERAGE__ON,
	/* Plus the enum sched_off_reason. */
	CODEC_COVERAGE__OFF,
	CODEC_COVERAGE__LIMIT = CODEC_COVERAGE__OFF + SCHED_OFF__NR_REASONS,
};

struct codec_cpu {
	u16	curr;
	/* Who is likely to run next, and the CPU's idle task. */
	u16	next;
	u16	idle;
	u16	coverage;
};

struct codec_slot {
	/* Its run queue, and whom it woke last. */
	u16	cpu;
	u16	wakee;
};

struct codec_model {
	/* Of the latest event. */
	u64			time_ns;
	u32			cpu;
	u32			nr_slots;
	struct codec_cpu	cpus[SCHED_CPU_LIMIT];
	struct codec_slot	slots[CODEC_SLOT_LIMIT];
};

static inline u32 codec_model__add_slot(struct codec_model *model, s32 tid, u32 cpu)
{
	model->slots[model->nr_slots] = (struct codec_slot) {};
	if (!tid)
		model->cpus[cpu].idle = model->nr_slots;
	return model->nr_slots++;
}

static inline void codec_model__reset(struct codec_model *model, u64 time_ns)
{
	memset(model->cpus, 0, sizeof(model->cpus));
	model->time_ns = time_ns;
	model->cpu = 0;
	model->nr_slots = 0;
	codec_model__add_slot(model, SCHED_ID_UNKNOWN, 0);
}

/*
 * Each of these learns from one kind of event. The guess at a task is
 * codec_model__guess(), and at a target the task's run queue, both taken before.
 */
static __always_inline u32 codec_model__guess(const struct codec_model *model,
					      const struct codec_cpu *cpu, u32 kind)
{
	u32 wakee = model->slots[cpu->curr].wakee;

	return kind < CODEC_OP__WAKEUP ? cpu->next : wakee;
}

static __always_inline void codec_model__switch(struct codec_model *model, u32 cpu_nr, u32 kind,
						u32 task)
{
	struct codec_cpu *cpu = &model->cpus[cpu_nr];
	u32 runnable = -((1 << CODEC_OP__SWITCH | 1 << CODEC_OP__PREEMPT) >> kind & 1);

	cpu->next = (cpu->curr & runnable) | (cpu->idle & ~runnable);
	cpu->curr = task;
	model->slots[task].cpu = cpu_nr;
}

static __always_inline void codec_model__wakeup(struct codec_model *model, u32 curr, u32 task,
						u32 target)
{
	model->slots[curr].wakee = task;
	model->slots[task].cpu = target;
	/* CODEC_NO_TARGET misleads the last CPU, which does no harm. */
	model->cpus[target % SCHED_CPU_LIMIT].next = task;
}

static inline void codec_model__noted(struct codec_model *model, const struct sched_event *event)
{
	struct codec_cpu *cpu = &model->cpus[event->cpu];

	model->time_ns = event->time_ns;
	if (event->type == SCHED_EVENT__CPU_OFF)
		cpu->coverage = CODEC_COVERAGE__OFF + event->off.reason;
	else if (event->type != SCHED_EVENT__LOST)
		cpu->coverage = CODEC_COVERAGE__ON;
	if (event->type == SCHED_EVENT__SWITCH || event->type >= SCHED_EVENT__LOST)
		cpu->curr = 0;
}

#endif /* __PERF_SCHEDMON_CODEC_H */
