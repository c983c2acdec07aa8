// SPDX-License-Identifier: GPL-2.0
/* The decoder's common events, and the coverage that a span begins with. */
#include <errno.h>
#include <linux/kernel.h>
#include "decoder.h"

static void forget_stacks(struct decoder *decoder)
{
	while (decoder->nr_stacks)
		free(decoder->stacks[--decoder->nr_stacks]);
}

void decoder__exit(struct decoder *decoder)
{
	forget_stacks(decoder);
	free(decoder->stacks);
	free(decoder->held_maps.data);
	segment_reader__exit(&decoder->segment);
}

void decoder__start_chunk(struct decoder *decoder, u64 time_ns)
{
	forget_stacks(decoder);
	codec_model__reset(&decoder->model, time_ns);
	decoder->tasks[0].actor = SCHED_ACTOR_UNKNOWN;
	decoder->noted_tid = 0;
	decoder->held_maps.size = 0;
}

static int cover_cpu(struct decoder *decoder, u32 cpu_nr)
{
	struct sched_event event = decoder__blank_event(SCHED_EVENT__CPU_ON, decoder->start_ns,
							cpu_nr);
	const struct codec_cpu *cpu = &decoder->model.cpus[cpu_nr];
	int err;

	if (cpu->coverage >= CODEC_COVERAGE__OFF) {
		event.type = SCHED_EVENT__CPU_OFF;
		event.off.reason = cpu->coverage - CODEC_COVERAGE__OFF;
	}
	err = decoder__emit(decoder, &event);
	if (err || !cpu->curr || event.type == SCHED_EVENT__CPU_OFF)
		return err;
	event.type = SCHED_EVENT__RUNNING;
	event.curr = decoder->tasks[cpu->curr].actor;
	event.cgroup = decoder->tasks[cpu->curr].cgroup;
	return decoder__emit(decoder, &event);
}

int decoder__cover(struct decoder *decoder)
{
	int err;

	if (decoder->covering || decoder->start_ns > decoder->end_ns)
		return 0;
	decoder->covering = true;
	decoder->delivered_ns = decoder->start_ns;
	err = decoder__catch_up(decoder);
	for (u32 cpu = 0; !err && cpu < SCHED_CPU_LIMIT; cpu++) {
		if (decoder->model.cpus[cpu].coverage != CODEC_COVERAGE__UNSEEN)
			err = cover_cpu(decoder, cpu);
	}
	return err;
}

int decoder__uncover(struct decoder *decoder, u32 nr_cpus, u64 time_ns)
{
	int err = 0;

	decoder->covering = false;
	time_ns = max(time_ns, decoder->delivered_ns);
	decoder->start_ns = max(time_ns, decoder->start_ns);
	for (u32 cpu = 0; !err && cpu < nr_cpus && decoder->start_ns <= decoder->end_ns; cpu++) {
		struct sched_event event = decoder__blank_event(SCHED_EVENT__CPU_OFF,
								decoder->start_ns, cpu);

		event.off.reason = SCHED_OFF__UNREADABLE;
		err = decoder__emit(decoder, &event);
	}
	return err;
}

static noinline int add_stack(struct decoder *decoder, struct sched_event *event)
{
	struct varint_reader *numbers = &decoder->segment.streams[SEGMENT_STREAM__STACKS];
	size_t number = varint_reader__below(numbers, decoder->nr_stacks + 1);

	event->callchain = number ? decoder->stacks[number - 1] : NULL;
	return numbers->failed ? -EBADMSG : 0;
}

static noinline int drop(struct decoder *decoder, const struct sched_event *event)
{
	struct decoder_task *curr = &decoder->tasks[decoder->model.cpus[event->cpu].curr];

	if (event->time_ns > decoder->end_ns) {
		int err = decoder__cover(decoder);

		decoder->past_end = true;
		return err;
	}
	if (event->type == SCHED_EVENT__SWITCH && curr->actor.tid == event->curr.tid &&
	    (event->sw.state == 'X' || event->sw.state == 'Z'))
		curr->gone = true;
	return 0;
}

static __always_inline int deliver(struct decoder *decoder, struct sched_event *event)
{
	int err;

	if (unlikely(decoder->nr_stacks) && add_stack(decoder, event))
		return -EBADMSG;
	if (unlikely(event->time_ns < decoder->start_ns || event->time_ns > decoder->end_ns))
		return drop(decoder, event);
	if (unlikely(!decoder->covering)) {
		err = decoder__cover(decoder);
		if (err)
			return err;
	}
	decoder->delivered_ns = event->time_ns;
	return decoder__emit(decoder, event);
}

int decoder__deliver(struct decoder *decoder, struct sched_event *event)
{
	return deliver(decoder, event);
}

/* The next word of a column if the op calls for it, and otherwise the @guess. */
static __always_inline u32 get_if(const u16 **column, u32 wrong, u32 guess)
{
	u32 word = **column, mask = -!!wrong;

	*column += !!wrong;
	return (word & mask) | (guess & ~mask);
}

static __always_inline u64 get_time(struct decoder *decoder, const u16 **column)
{
	u64 delta = *(*column)++;

	if (unlikely(delta >= CODEC_TIME_WIDE))
		delta = (u64)varint_reader__signed(
			&decoder->segment.streams[SEGMENT_STREAM__WIDE]) << 8 |
			(delta & 0xff);
	decoder->model.time_ns += delta;
	return decoder->model.time_ns;
}

static __always_inline int decode_switch(struct decoder *decoder, struct sched_event *event,
					 u32 kind, u32 task)
{
	int err;

	event->type = SCHED_EVENT__SWITCH;
	event->context = SCHED_CONTEXT__TASK;
	event->sw.state = CODEC_STATES[kind];
	event->sw.preempted = kind == CODEC_OP__PREEMPT;
	err = deliver(decoder, event);
	codec_model__switch(&decoder->model, event->cpu, kind, task);
	return err;
}

/* A wakeup or a migration. */
static __always_inline int decode_enqueue(struct decoder *decoder, struct sched_event *event,
					  u32 op, u32 task, const u16 **targets)
{
	struct codec_model *model = &decoder->model;
	u32 target = get_if(targets, op & CODEC_OP__TARGET, model->slots[task].cpu);
	u32 kind = op & CODEC_OP__KIND_MASK;

	if (likely(kind < CODEC_OP__MIGRATE)) {
		if (unlikely((u16)(target + 1) > SCHED_CPU_LIMIT))
			return -EBADMSG;
		event->type = SCHED_EVENT__WAKEUP;
		event->context = kind - CODEC_OP__WAKEUP;
		event->wakeup.target_cpu = (s16)target;
	} else {
		event->type = SCHED_EVENT__MIGRATE;
		event->context = kind - CODEC_OP__MIGRATE;
		event->migrate.orig_cpu = target;
		event->migrate.dest_cpu = target = *(*targets)++;
		if (unlikely((event->migrate.orig_cpu | target) >= SCHED_CPU_LIMIT))
			return -EBADMSG;
	}
	codec_model__wakeup(model, model->cpus[event->cpu].curr, task, target);
	return deliver(decoder, event);
}

static __always_inline int decode_op(struct decoder *decoder, struct sched_event *event, u32 op,
				     const u16 *at[SEGMENT_COLUMN__NR])
{
	struct codec_model *model = &decoder->model;
	u32 cpu = get_if(&at[SEGMENT_COLUMN__CPU], op & CODEC_OP__CPU, model->cpu);
	u32 kind = op & CODEC_OP__KIND_MASK, task;
	const struct decoder_task *curr;

	if (unlikely(cpu >= SCHED_CPU_LIMIT || kind > CODEC_OP__RUNNING))
		return -EBADMSG;
	task = get_if(&at[SEGMENT_COLUMN__TASK], op & CODEC_OP__TASK,
		      codec_model__guess(model, &model->cpus[cpu], kind));
	if (unlikely(task >= model->nr_slots))
		return -EBADMSG;

	model->cpu = cpu;
	curr = &decoder->tasks[model->cpus[cpu].curr];
	event->time_ns = get_time(decoder, &at[SEGMENT_COLUMN__TIME]);
	event->cpu = cpu;
	event->curr = curr->actor;
	event->cgroup = curr->cgroup;
	event->task = decoder->tasks[task].actor;

	if (kind < CODEC_OP__WAKEUP)
		return decode_switch(decoder, event, kind, task);
	if (likely(kind < CODEC_OP__RUNNING))
		return decode_enqueue(decoder, event, op, task, &at[SEGMENT_COLUMN__TARGET]);
	event->type = SCHED_EVENT__RUNNING;
	event->context = SCHED_CONTEXT__TASK;
	return deliver(decoder, event);
}

int decoder__segment(struct decoder *decoder, const void *data, size_t size)
{
	const struct segment_columns *columns = &decoder->segment.columns;
	int err = segment_reader__unpack(&decoder->segment, data, size);
	const u16 *at[SEGMENT_COLUMN__NR];
	struct sched_event event = {};

	for (int i = 0; i < SEGMENT_COLUMN__NR; i++)
		at[i] = columns->words[i];
	for (u32 i = 0, nr = columns->nr_ops; !err && i < nr; i++) {
		if (unlikely(columns->ops[i] == CODEC_OP__NOTES)) {
			err = decoder__notes(decoder);
			continue;
		}
		err = decode_op(decoder, &event, columns->ops[i], at);
		decoder->model.cpus[event.cpu].coverage = CODEC_COVERAGE__ON;
	}

	for (int i = 0; !err && i < SEGMENT_COLUMN__NR; i++) {
		if (at[i] != columns->words[i] + columns->nr[i])
			err = -EBADMSG;
	}
	for (int i = 0; !err && i < SEGMENT_STREAM__NR; i++) {
		const struct varint_reader *stream = &decoder->segment.streams[i];

		if (stream->failed || stream->at != stream->end)
			err = -EBADMSG;
	}
	return err;
}
