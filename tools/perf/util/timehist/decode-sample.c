// SPDX-License-Identifier: GPL-2.0
/*
 * Samples to events. The code is written once and inlined for each byte order,
 * and again for the two shapes that nearly all samples have.
 */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include "util/event.h"
#include "decoder.h"

/* Of common_flags. An NMI sets HARDIRQ too. */
#define TRACE_FLAG_HARDIRQ	0x08
#define TRACE_FLAG_SOFTIRQ	0x10

/* A sample whose sizes have been checked. */
struct sample {
	struct record_id	id;
	const u64		*callchain;
	u64			cgroup;
	/* At least the format's raw_size, which is 0 unless it has_raw. */
	const char		*raw;
	u32			raw_size;
	/* A constant, so that the compiler drops the tests for what is known to be there. */
	enum sample_shape	shape;
};

/* Steps over a count, more words up to @header_size, and that many items. */
static __always_inline bool skip_array(const char **at, const char *end, size_t header_size,
				       size_t item_size, bool swapped)
{
	u64 nr;

	if (end - *at < (ptrdiff_t)header_size)
		return false;
	nr = load64(*at, swapped);
	*at += header_size;
	if (nr > USHRT_MAX || nr * item_size > (size_t)(end - *at))
		return false;
	*at += nr * item_size;
	return true;
}

/* What follows @sample->id. @plain is a constant, true only if its format is. */
static __always_inline bool sample__parse_rest(struct sample *sample, struct sched_decoder *decoder,
					       const union perf_event *record, bool swapped,
					       bool plain)
{
	const char *at = (const char *)record, *end = at + record->header.size;
	const struct record_format *format = sample->id.format;

	at += format->sample.size;
	sample->raw = at;
	if (!plain && unlikely(format->group_header_size) &&
	    !skip_array(&at, end, format->group_header_size, format->group_member_size, swapped))
		return false;
	if (format->has_callchain) {
		sample->callchain = (const u64 *)at;
		if (!skip_array(&at, end, sizeof(u64), sizeof(u64), swapped))
			return false;
	}
	if (!plain && format->cgroup) {
		if (end - at < format->cgroup)
			return false;
		end -= format->cgroup;
		sample->cgroup = load64(end, swapped);
	}
	if (!plain && unlikely(!format->has_raw))
		return true;

	if (unlikely(end - at < (ptrdiff_t)sizeof(u64)))
		return false;
	sample->raw_size = load32(at, swapped);
	sample->raw = at + sizeof(u32);
	if (!plain && !format->sample.id) {
		u16 type = *(const u16 *)sample->raw;
		const struct format_slot *slot = sched_decoder__slot(decoder,
								     swapped ? bswap_16(type) :
								     type);

		if (unlikely(!slot))
			return false;
		format = slot->format;
		sample->id.format = format;
	}
	return sample->raw_size >= format->raw_size &&
	       sample->raw_size <= (size_t)(end - sample->raw);
}

static __always_inline bool sample__parse(struct sample *sample, struct sched_decoder *decoder,
					  const union perf_event *record, bool swapped)
{
	return likely(sched_decoder__sample_id(decoder, record, &sample->id, swapped)) &&
	       sample__parse_rest(sample, decoder, record, swapped, false);
}

static __always_inline s32 sample__int(const struct sample *sample, enum raw_field field,
				       bool swapped)
{
	return load32(sample->raw + sample->id.format->fields[field].offset, swapped);
}

static __always_inline bool sample__has(const struct sample *sample, enum raw_field field)
{
	if (sample->shape == SAMPLE_SHAPE__ANY)
		return sample->id.format->fields[field].offset;
	return sample_shape__fields(sample->shape) & 1 << field;
}

static __always_inline s32 sample__int_or(const struct sample *sample, enum raw_field field,
					  s32 missing, bool swapped)
{
	return sample__has(sample, field) ? sample__int(sample, field, swapped) : missing;
}

/* @location has the string's size above its offset. It is copied so that all 16 bytes exist. */
static noinline const char *copy_comm(char *copy, const char *raw, u32 raw_size, u32 location)
{
	u32 offset = location & 0xffff, size = location >> 16;

	if (offset + size > raw_size)
		return NULL;
	memset(copy, 0, SCHED_COMM_LEN);
	return memcpy(copy, raw + offset, min_t(u32, size, SCHED_COMM_LEN - 1));
}

static __always_inline const char *sample__comm(const struct sample *sample, enum raw_field field,
						struct sched_decoder *decoder, bool swapped)
{
	const struct raw_location *location = &sample->id.format->fields[field];

	if (sample->shape == SAMPLE_SHAPE__ANY && location->dynamic)
		return copy_comm(decoder->comms[field == RAW__TASK_COMM], sample->raw,
				 sample->raw_size, sample__int(sample, field, swapped));
	return sample__has(sample, field) ? sample->raw + location->offset : NULL;
}

static __always_inline struct sched_actor sample__actor(const struct sample *sample,
							enum raw_field comm,
							struct sched_decoder *decoder, bool swapped)
{
	return (struct sched_actor) {
		.tid	= sample__int_or(sample, comm + 1, SCHED_ID_UNKNOWN, swapped),
		.tgid	= SCHED_ID_UNKNOWN,
		.prio	= sample__int_or(sample, comm + 2, SCHED_PRIO_UNKNOWN, swapped),
		.comm	= sample__comm(sample, comm, decoder, swapped),
	};
}

static __always_inline u8 sample__context(const struct sample *sample)
{
	u16 offset = sample->id.format->fields[RAW__FLAGS].offset;
	u8 flags = sample__has(sample, RAW__FLAGS) ? sample->raw[offset] : 0;

	if (flags & TRACE_FLAG_HARDIRQ)
		return SCHED_CONTEXT__HARDIRQ;
	return flags & TRACE_FLAG_SOFTIRQ ? SCHED_CONTEXT__SOFTIRQ : SCHED_CONTEXT__TASK;
}

static __always_inline const struct ip_callchain *
sample__callchain(const struct sample *sample, struct sched_decoder *decoder, bool swapped)
{
	const u64 *words = sample->callchain;

	if (!words || !words[0])
		return NULL;
	if (swapped) {
		for (u64 i = 0; i <= bswap_64(words[0]); i++)
			decoder->scratch[i] = bswap_64(words[i]);
		words = decoder->scratch;
	}
	return (const struct ip_callchain *)words;
}

static __always_inline void set_state(struct sched_event *event, const struct record_format *format,
				      u32 state)
{
	/* With the top bit set, no state at all looks like a bit that has no letter. */
	char letter = format->states[__builtin_ctz(state | 1U << 31)];

	event->sw.state = letter ?: 'R';
	event->sw.preempted = state && !letter;
	if (unlikely(state & format->noload_state) && letter == 'D')
		event->sw.state = 'I';
}

bool sched_decoder__dumps_core(s32 signal)
{
	return signal == SIGQUIT || signal == SIGILL || signal == SIGTRAP || signal == SIGABRT ||
	       signal == SIGBUS || signal == SIGFPE || signal == SIGSEGV || signal == SIGXCPU ||
	       signal == SIGXFSZ || signal == SIGSYS;
}

/* What filling in an event can come to, besides a negative errno. */
enum { DELIVER, DROP };

static int fill_rename(struct sched_event *event, const struct sched_decoder *decoder,
		       s32 local_tid)
{
	event->type = SCHED_EVENT__RENAME;
	if (event->task.tid == SCHED_ID_UNKNOWN)
		event->task.tid = event->curr.tid;
	/* A COMM record follows, and tells an exec apart, unless the task is out of its sight. */
	return decoder->has_comm_records && local_tid > 0 ? DROP : DELIVER;
}

/* The kinds other than switches and wakeups. */
static noinline int fill_rare(struct sched_event *event, const struct sched_decoder *decoder,
			      struct record_id id, u32 arg0, u32 arg1)
{
	switch (id.format->kind) {
	case SAMPLE_KIND__MIGRATE:
		event->type = SCHED_EVENT__MIGRATE;
		event->migrate.orig_cpu = arg0;
		event->migrate.dest_cpu = arg1;
		return arg0 < SCHED_CPU_LIMIT && arg1 < SCHED_CPU_LIMIT ? DELIVER : -EBADMSG;
	case SAMPLE_KIND__NEWTASK:
		event->task.tgid = arg0 & CLONE_THREAD ? event->curr.tgid : event->task.tid;
		fallthrough;
	case SAMPLE_KIND__FORK:
		event->type = SCHED_EVENT__FORK;
		return DELIVER;
	case SAMPLE_KIND__RENAME:
		return fill_rename(event, decoder, id.tid);
	case SAMPLE_KIND__EXIT:
		event->type = SCHED_EVENT__EXIT;
		return DELIVER;
	case SAMPLE_KIND__SIGNAL:
		event->type = SCHED_EVENT__CRASH;
		event->task = event->curr;
		event->crash.signal = arg0;
		/* SIG_DFL is 0. */
		return !arg1 && sched_decoder__dumps_core(arg0) ? DELIVER : DROP;
	case SAMPLE_KIND__COVERAGE:
		event->type = arg0 ? SCHED_EVENT__CPU_ON : SCHED_EVENT__CPU_OFF;
		event->off.reason = arg1;
		return arg1 < SCHED_OFF__NR_REASONS ? DELIVER : -EBADMSG;
	default:
		event->type = SCHED_EVENT__RUNNING;
		if (!id.format->has_raw)
			event->curr.tid = task_ids__global(&decoder->ids, id.tid);
		return event->curr.tid == SCHED_ID_UNKNOWN ? DROP : DELIVER;
	}
}

static void follow_switch(struct sched_decoder *decoder, struct decoder_cpu *cpu,
			  const struct sched_event *event)
{
	cpu->running.tid = event->task.tid;
	cpu->wakee = 0;
	if (event->curr.tid > 0) {
		__set_bit(event->curr.tid, decoder->traced);
		__clear_bit(event->curr.tid, decoder->woken);
	}
}

/*
 * On some kernels, per-task events see a wakeup once through the waker and once
 * through the wakee. The copies come as a pair on one CPU. A wakee that is traced
 * cannot really be woken again without a switch to show that it had slept.
 */
static noinline int follow_tasks(struct sched_decoder *decoder, const struct sched_event *event)
{
	struct decoder_cpu *cpu = sched_decoder__cpu(decoder, event->cpu);
	s32 waker = event->curr.tid, wakee = event->task.tid;

	if (!cpu)
		return -ENOMEM;
	if (event->type == SCHED_EVENT__SWITCH)
		follow_switch(decoder, cpu, event);
	if ((event->type != SCHED_EVENT__WAKEUP && event->type != SCHED_EVENT__WAKEUP_NEW) ||
	    waker <= 0 || wakee <= 0 || waker == wakee)
		return DELIVER;

	if (cpu->waker == waker && cpu->wakee == wakee && test_bit(wakee, decoder->woken) &&
	    test_bit(waker, decoder->traced) && test_bit(wakee, decoder->traced)) {
		cpu->wakee = 0;
		return DROP;
	}
	cpu->waker = waker;
	cpu->wakee = wakee;
	__set_bit(wakee, decoder->woken);
	return DELIVER;
}

static int learn_id(struct sched_decoder *decoder, s32 local, s32 global, u64 time_ns,
		    bool newborn, struct sched_sink *sink)
{
	if (local <= 0 || !tid_is_valid(local) || global <= 0 ||
	    decoder->ids.global[local] == global)
		return 0;
	decoder->ids.global[local] = global;
	return sched_decoder__release(decoder, local, time_ns, newborn, sink);
}

/* Learns what a sample tells of the ids, and decodes the records that were waiting for that. */
static noinline int learn_ids(struct sched_decoder *decoder, struct record_id id,
			      const struct sched_event *event, struct sched_sink *sink)
{
	struct pending_fork *fork = &decoder->forks[(u32)id.tid % ARRAY_SIZE(decoder->forks)];
	u8 kind = id.format->kind;
	int err;

	if (decoder->ids.space == ID_SPACE__UNKNOWN &&
	    task_ids__probe(&decoder->ids, id.tid, event->curr.tid))
		return sched_decoder__out_of_memory();
	if (decoder->ids.space == ID_SPACE__UNKNOWN)
		return 0;

	decoder->ids_need_care = decoder->ids.space == ID_SPACE__NESTED;
	err = sched_decoder__release(decoder, TASK_IDS_ANY, id.time_ns, true, sink);
	if (err || !decoder->ids_need_care)
		return err;
	err = learn_id(decoder, id.tid, event->curr.tid, id.time_ns, false, sink);
	if (err || fork->parent != id.tid ||
	    (kind != SAMPLE_KIND__NEWTASK && kind != SAMPLE_KIND__FORK &&
	     kind != SAMPLE_KIND__WAKEUP_NEW))
		return err;
	fork->parent = SCHED_ID_UNKNOWN;
	return learn_id(decoder, fork->child, event->task.tid, id.time_ns, true, sink);
}

static __always_inline int fill_kind(struct sched_event *event, const struct sample *sample,
				     struct sched_decoder *decoder, bool swapped)
{
	const struct record_format *format = sample->id.format;
	u32 arg0 = sample__int_or(sample, RAW__ARG0, -1, swapped);

	if (sample->shape == SAMPLE_SHAPE__ANY ? format->kind == SAMPLE_KIND__SWITCH :
						 sample->shape == SAMPLE_SHAPE__SWITCH) {
		event->type = SCHED_EVENT__SWITCH;
		set_state(event, format, arg0);
		return DELIVER;
	}
	if (sample->shape == SAMPLE_SHAPE__ANY && format->kind > SAMPLE_KIND__WAKEUP_NEW)
		return fill_rare(event, decoder, sample->id, arg0,
				 sample__int_or(sample, RAW__ARG1, 0, swapped));

	event->type = format->kind == SAMPLE_KIND__WAKEUP_NEW ? SCHED_EVENT__WAKEUP_NEW :
								SCHED_EVENT__WAKEUP;
	event->wakeup.target_cpu = arg0 < SCHED_CPU_LIMIT ? (s32)arg0 : -1;
	return DELIVER;
}

static __always_inline bool tid_is_valid_or_unknown(s32 tid)
{
	return (u32)tid + 1 <= SCHED_TID_LIMIT;
}

static __always_inline void fill_common(struct sched_event *event, const struct sample *sample,
					struct sched_decoder *decoder, bool swapped)
{
	event->time_ns = sample->id.time_ns;
	event->cpu = sample->id.cpu;
	event->context = sample__context(sample);
	event->curr = sample__actor(sample, RAW__CURR_COMM, decoder, swapped);
	event->task = sample__actor(sample, RAW__TASK_COMM, decoder, swapped);
	event->cgroup = sample->cgroup;
	event->callchain = sample__callchain(sample, decoder, swapped);
	if (likely(tid_is_valid(sample->id.pid)))
		event->curr.tgid = sample->id.pid;
}

static __always_inline bool is_in_range(const struct sched_event *event)
{
	return event->cpu < SCHED_CPU_LIMIT && tid_is_valid_or_unknown(event->curr.tid) &&
	       tid_is_valid_or_unknown(event->task.tid);
}

static __always_inline int decode_any(struct sched_decoder *decoder, const union perf_event *record,
				      u32 cpu, struct sched_sink *sink, bool swapped)
{
	struct sample sample = { .id.cpu = cpu };
	struct sched_event event = {};
	int ret;

	if (!sample__parse(&sample, decoder, record, swapped))
		return -EBADMSG;
	if (sample.id.format->kind == SAMPLE_KIND__IGNORED ||
	    (sample.id.format->kind == SAMPLE_KIND__OTHER && sample.id.cpu == SCHED_CPU_UNKNOWN))
		return 0;
	fill_common(&event, &sample, decoder, swapped);
	if (!is_in_range(&event))
		return -EBADMSG;

	if (decoder->ids_need_care) {
		ret = learn_ids(decoder, sample.id, &event, sink);
		if (ret)
			return ret;
		event.curr.tgid = task_ids__global(&decoder->ids, sample.id.pid);
		/* The records that this released may have used the scratch space. */
		event.callchain = sample__callchain(&sample, decoder, swapped);
	}
	ret = fill_kind(&event, &sample, decoder, swapped);
	if (decoder->traced && ret == DELIVER)
		ret = follow_tasks(decoder, &event);
	if (ret != DELIVER)
		return ret == DROP ? 0 : ret;
	return sink->event(sink, &event);
}

static noinline int decode_unusual(struct sched_decoder *decoder, const union perf_event *record,
				   u32 cpu, struct sched_sink *sink)
{
	return decoder->swapped ? decode_any(decoder, record, cpu, sink, true) :
				  decode_any(decoder, record, cpu, sink, false);
}

static __always_inline int deliver_shaped(struct sched_decoder *decoder, struct sample *sample,
					  struct sched_sink *sink, enum sample_shape shape)
{
	struct sched_event event;

	sample->shape = shape;
	fill_common(&event, sample, decoder, false);
	fill_kind(&event, sample, decoder, false);
	return likely(is_in_range(&event)) ? sink->event(sink, &event) : -EBADMSG;
}

static noinline int decode_shaped(struct sched_decoder *decoder, const union perf_event *record,
				  u32 cpu, struct sched_sink *sink)
{
	struct sample sample = { .id.cpu = cpu };

	if (unlikely(!sample__parse(&sample, decoder, record, false)))
		return -EBADMSG;
	if (sample.id.format->shape == SAMPLE_SHAPE__SWITCH)
		return deliver_shaped(decoder, &sample, sink, SAMPLE_SHAPE__SWITCH);
	if (likely(sample.id.format->shape == SAMPLE_SHAPE__WAKEUP))
		return deliver_shaped(decoder, &sample, sink, SAMPLE_SHAPE__WAKEUP);
	return decode_unusual(decoder, record, cpu, sink);
}

static __always_inline int decode_plain(struct sched_decoder *decoder,
					const union perf_event *record, struct sched_sink *sink,
					enum sample_shape shape)
{
	struct sample sample = {};

	if (unlikely(!record_format__sample_id(&decoder->usual[shape], record, &sample.id, false,
					       true) ||
		     !sample__parse_rest(&sample, decoder, record, false, true)))
		return -EBADMSG;
	return deliver_shaped(decoder, &sample, sink, shape);
}

int sched_decoder__sample(struct sched_decoder *decoder, const union perf_event *record, u32 cpu,
			  struct sched_sink *sink)
{
	size_t id_at = decoder->layout.id;

	if (unlikely(decoder->swapped || decoder->ids_need_care || decoder->traced))
		return decode_unusual(decoder, record, cpu, sink);

	/* Without ids, no slot has a shape. */
	if (likely(record->header.size >= id_at + sizeof(u64))) {
		u64 id = load64((const char *)record + id_at, false);
		const struct format_slot *slot = &decoder->slots[id & decoder->slot_mask];

		if (slot->shape == SAMPLE_SHAPE__SWITCH && likely(slot->key == id))
			return decode_plain(decoder, record, sink, SAMPLE_SHAPE__SWITCH);
		if (slot->shape == SAMPLE_SHAPE__WAKEUP && likely(slot->key == id))
			return decode_plain(decoder, record, sink, SAMPLE_SHAPE__WAKEUP);
	}
	return decode_shaped(decoder, record, cpu, sink);
}

int sched_decoder__probe(struct sched_decoder *decoder, const union perf_event *record)
{
	struct sample sample = {};
	s32 global;

	if (!sample__parse(&sample, decoder, record, decoder->swapped))
		return 0;
	global = sample__int_or(&sample, RAW__CURR_PID, SCHED_ID_UNKNOWN, decoder->swapped);
	return task_ids__probe(&decoder->ids, sample.id.tid, global) ?
	       sched_decoder__out_of_memory() : 0;
}
