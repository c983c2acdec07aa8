// SPDX-License-Identifier: GPL-2.0
/* The decoder's notes, each the reverse of a function in encoder-notes.c. */
#include <errno.h>
#include <linux/kernel.h>
#include "util/event.h"
#include "decoder.h"

/* A perf record has 64 KiB at most. */
#define STACK_DEPTH_LIMIT	8192

static int emit_fact(struct decoder *decoder, struct sched_event *event)
{
	if (decoder->past_end)
		return 0;
	event->time_ns = decoder->delivered_ns;
	return decoder__emit(decoder, event);
}

static void get_ids(struct decoder *decoder, struct varint_reader *notes, struct sched_actor *actor)
{
	u64 tid = decoder->noted_tid + (u64)varint_reader__signed(notes);
	u32 tgid = varint_reader__below(notes, SCHED_TID_LIMIT + 2);
	u64 prio = varint_reader__get(notes);

	notes->failed |= tid + 1 > SCHED_TID_LIMIT;
	actor->tid = decoder->noted_tid = tid;
	actor->tgid = tgid ? (s32)tgid - 2 : actor->tid;
	actor->prio = prio ? (s32)(prio - 2) : SCHED_PRIO_UNKNOWN;
}

static int announce(struct decoder *decoder, const struct decoder_task *task)
{
	struct sched_event event = decoder__blank_event(SCHED_EVENT__TASK, 0, 0);

	event.task = task->actor;
	event.cgroup = task->cgroup;
	event.facts.ppid = task->ppid;
	return task->actor.tid > 0 && !task->gone ? emit_fact(decoder, &event) : 0;
}

static int get_task(struct decoder *decoder, struct varint_reader *notes)
{
	u32 head = varint_reader__below(notes, 2 * decoder->model.nr_slots), slot = head >> 1;
	struct decoder_task facts = { .ppid = SCHED_ID_UNKNOWN }, *task;
	u32 cpu = 0;

	get_ids(decoder, notes, &facts.actor);
	if (facts.actor.tid)
		facts.ppid = varint_reader__below(notes, SCHED_TID_LIMIT + 1) - 1;
	else
		cpu = varint_reader__below(notes, SCHED_CPU_LIMIT);
	facts.cgroup = varint_reader__get(notes);
	varint_reader__string(notes, facts.comm, sizeof(facts.comm));
	if (notes->failed || facts.actor.tid < 0 ||
	    (!slot && decoder->model.nr_slots == CODEC_SLOT_LIMIT))
		return -EBADMSG;

	if (!slot)
		slot = codec_model__add_slot(&decoder->model, facts.actor.tid, cpu);
	task = &decoder->tasks[slot];
	*task = facts;
	task->actor.comm = task->comm[0] ? task->comm : NULL;
	return head & 1 && decoder->covering ? announce(decoder, task) : 0;
}

static int get_cpu(struct decoder *decoder, struct varint_reader *notes)
{
	struct codec_cpu *cpu = &decoder->model.cpus[varint_reader__below(notes, SCHED_CPU_LIMIT)];
	u32 coverage = varint_reader__below(notes, CODEC_COVERAGE__LIMIT);
	u32 curr = varint_reader__below(notes, decoder->model.nr_slots);

	cpu->coverage = coverage;
	cpu->curr = curr;
	return notes->failed ? -EBADMSG : 0;
}

static int get_cgroup(struct decoder *decoder, struct varint_reader *notes)
{
	struct sched_event event = decoder__blank_event(SCHED_EVENT__CGROUP, 0, 0);
	char path[PATH_MAX];

	event.cgroup = varint_reader__get(notes);
	event.cgroup_path = path;
	varint_reader__string(notes, path, sizeof(path));
	return notes->failed ? -EBADMSG : emit_fact(decoder, &event);
}

static int get_map(struct decoder *decoder, struct varint_reader *notes)
{
	struct sched_event event = decoder__blank_event(SCHED_EVENT__MAP, 0, 0);
	struct {
		struct perf_record_mmap2	map;
		u64				end;
	} padded;
	struct perf_record_mmap2 *map = &padded.map;
	const u8 *note = notes->at;
	size_t size;

	event.task.tid = event.task.tgid = varint_reader__below(notes, SCHED_TID_LIMIT);
	size = varint_reader__string(notes, &padded, sizeof(padded));
	if (notes->failed || size <= offsetof(struct perf_record_mmap2, filename) ||
	    size != map->header.size || ((const char *)map)[size - 1] || size > sizeof(*map))
		return -EBADMSG;
	if (!decoder->covering) {
		varint_writer__bytes(&decoder->held_maps, note, notes->at - note);
		return decoder->held_maps.failed ? -ENOMEM : 0;
	}
	/* It may have been inherited. */
	map->pid = map->tid = event.task.tgid;
	event.map = map;
	return emit_fact(decoder, &event);
}

int decoder__catch_up(struct decoder *decoder)
{
	struct varint_writer *held = &decoder->held_maps;
	struct varint_reader maps = {};
	int err = 0;

	if (held->size)
		maps = (struct varint_reader) { .at = held->data, .end = held->data + held->size };
	for (u32 slot = 1; !err && slot < decoder->model.nr_slots; slot++)
		err = announce(decoder, &decoder->tasks[slot]);
	while (!err && maps.at < maps.end)
		err = get_map(decoder, &maps);
	held->size = 0;
	return err;
}

static int get_stack(struct decoder *decoder, struct varint_reader *notes)
{
	u64 nr = varint_reader__below(notes, STACK_DEPTH_LIMIT), ip = 0;
	struct ip_callchain *chain;

	if (array__reach(decoder->stacks, decoder->allocated_stacks, decoder->nr_stacks))
		return -ENOMEM;
	chain = malloc(sizeof(*chain) + nr * sizeof(*chain->ips));
	if (!chain)
		return -ENOMEM;
	decoder->stacks[decoder->nr_stacks++] = chain;
	chain->nr = nr;
	for (u64 i = 0; i < nr; i++)
		chain->ips[i] = ip += varint_reader__signed(notes);
	return notes->failed ? -EBADMSG : 0;
}

static void get_actor(struct decoder *decoder, struct varint_reader *notes,
		      struct sched_actor *actor, char comm[SCHED_COMM_LEN])
{
	get_ids(decoder, notes, actor);
	if (varint_reader__below(notes, 2)) {
		varint_reader__string(notes, comm, SCHED_COMM_LEN);
		actor->comm = comm;
	}
}

static void get_details(struct varint_reader *notes, struct sched_event *event)
{
	switch (event->type) {
	case SCHED_EVENT__SWITCH:
		event->sw.state = varint_reader__below(notes, 256);
		event->sw.preempted = varint_reader__below(notes, 2);
		break;
	case SCHED_EVENT__WAKEUP:
	case SCHED_EVENT__WAKEUP_NEW:
		event->wakeup.target_cpu = varint_reader__signed(notes);
		if (event->wakeup.target_cpu + 1U > SCHED_CPU_LIMIT)
			event->wakeup.target_cpu = -1;
		break;
	case SCHED_EVENT__MIGRATE:
		event->migrate.orig_cpu = varint_reader__below(notes, SCHED_CPU_LIMIT);
		event->migrate.dest_cpu = varint_reader__below(notes, SCHED_CPU_LIMIT);
		break;
	case SCHED_EVENT__RENAME:
		event->rename.exec = varint_reader__below(notes, 2);
		break;
	case SCHED_EVENT__CRASH:
		event->crash.signal = varint_reader__signed(notes);
		break;
	case SCHED_EVENT__LOST:
		event->lost.count = varint_reader__get(notes);
		break;
	case SCHED_EVENT__CPU_OFF:
		event->off.reason = varint_reader__below(notes, SCHED_OFF__NR_REASONS);
		break;
	case SCHED_EVENT__TASK:
	case SCHED_EVENT__CGROUP:
	case SCHED_EVENT__MAP:
		notes->failed = true;
		break;
	default:
		break;
	}
}

static int get_event(struct decoder *decoder, struct varint_reader *notes)
{
	struct varint_reader *wide = &decoder->segment.streams[SEGMENT_STREAM__WIDE];
	char curr_comm[SCHED_COMM_LEN], task_comm[SCHED_COMM_LEN];
	struct sched_event event = {};
	int err;

	event.type = varint_reader__below(notes, SCHED_EVENT__NR_TYPES);
	event.context = varint_reader__below(notes, SCHED_CONTEXT__HARDIRQ + 1);
	event.cpu = varint_reader__below(notes, SCHED_CPU_LIMIT);
	get_actor(decoder, notes, &event.curr, curr_comm);
	get_actor(decoder, notes, &event.task, task_comm);
	event.cgroup = varint_reader__get(notes);
	get_details(notes, &event);
	event.time_ns = decoder->model.time_ns + varint_reader__signed(wide);
	if (notes->failed || wide->failed)
		return -EBADMSG;

	err = decoder__deliver(decoder, &event);
	codec_model__noted(&decoder->model, &event);
	return err;
}

int decoder__notes(struct decoder *decoder)
{
	static int (*const getters[])(struct decoder *decoder, struct varint_reader *notes) = {
		[CODEC_NOTE__EVENT]	= get_event,
		[CODEC_NOTE__TASK]	= get_task,
		[CODEC_NOTE__CPU]	= get_cpu,
		[CODEC_NOTE__CGROUP]	= get_cgroup,
		[CODEC_NOTE__MAP]	= get_map,
		[CODEC_NOTE__STACK]	= get_stack,
	};
	struct varint_reader *notes = &decoder->segment.streams[SEGMENT_STREAM__NOTES];
	int err;

	if (notes->at == notes->end)
		return -EBADMSG;
	do {
		u8 note = *notes->at++ & ~CODEC_NOTE__FIRST;

		err = note < ARRAY_SIZE(getters) ? getters[note](decoder, notes) : -EBADMSG;
	} while (!err && notes->at < notes->end && !(*notes->at & CODEC_NOTE__FIRST));
	return err;
}
