/* SPDX-License-Identifier: GPL-2.0 */
/* The inside of the decoder: for its own files, and for the file source's inner loop. */
#ifndef __PERF_TIMEHIST_DECODER_H
#define __PERF_TIMEHIST_DECODER_H

#include <byteswap.h>
#include <string.h>
#include <linux/compiler.h>
#include <perf/event.h>
#include "decode.h"
#include "decode-format.h"
#include "decode-ids.h"
#include "source.h"

/* A sample id, or a tracepoint's type where samples have no id. */
struct format_slot {
	u64				key;
	const struct record_format	*format;
	/* What the recording's index of ids says, or SCHED_CPU_UNKNOWN. */
	u32				cpu;
	/*
	 * From @format, for the inner loop. No record has the size unless its
	 * layout is the usual.
	 */
	u32				usual_size;
	u8				kind;
	/* The format's, if the decoder has a copy of it in @usual. */
	u8				shape;
};

struct decoder_cpu {
	/* Kept for context-switch records. */
	struct sched_actor	running;
	/* The last wakeup here, until its second copy has come. */
	s32			waker;
	s32			wakee;
};

/* A FORK record whose child's global id the parent's next tracepoint will tell. */
struct pending_fork {
	s32	parent;
	s32	child;
};

struct sched_decoder {
	struct format_slot	*slots;
	u64			slot_mask;
	/* One for each evsel, in order. */
	struct record_format	*formats;
	u32			nr_formats;
	/* A bit for each enum sample_kind that some format has. */
	u32			kinds;
	u32			features;
	bool			swapped;
	/* Set while the ids are not known to be global, or records are held. */
	bool			ids_need_care;
	bool			has_comm_records;
	/* An unwinder reads its tables through mappings that are not executable. */
	bool			wants_data_maps;
	/* The events end with their task. */
	bool			per_task;
	/* Context-switch records came without a CPU. */
	bool			invented_cpus;
	struct task_ids		ids;
	/*
	 * For per-task tracepoints: the tids that are traced, and those woken
	 * since they last slept.
	 */
	unsigned long		*traced;
	unsigned long		*woken;
	struct evlist		*evlist;
	struct decoder_cpu	*cpus;
	u32			nr_cpus;
	struct pending_fork	forks[256];
	char			comms[2][SCHED_COMM_LEN];
	/*
	 * Copies of the switch's and the wakeup's format, by shape, if they are plain.
	 * Chosen by a branch, these let fields be loaded before the slot has been.
	 */
	struct record_format	usual[SAMPLE_SHAPE__WAKEUP + 1];
	/* Where the switch has its id, time and CPU. */
	struct id_layout	layout;
	/* For a callchain or a mapping that cannot be used as it is. */
	u64			scratch[(USHRT_MAX + 1) / sizeof(u64)];
};

/* Whose a record is. Ids are local. */
struct record_id {
	const struct record_format	*format;
	u64				time_ns;
	u32				cpu;
	s32				pid;
	s32				tid;
};

static __always_inline u32 load32(const void *at, bool swapped)
{
	u32 value;

	memcpy(&value, at, sizeof(value));
	return swapped ? bswap_32(value) : value;
}

static __always_inline u64 load64(const void *at, bool swapped)
{
	u64 value;

	memcpy(&value, at, sizeof(value));
	return swapped ? bswap_64(value) : value;
}

static inline bool sched_decoder__has(const struct sched_decoder *decoder, enum sample_kind kind)
{
	return decoder->kinds & 1U << kind;
}

const struct format_slot *sched_decoder__find_slot(struct sched_decoder *decoder, u64 key);

/* NULL if no evsel has @key. */
static __always_inline const struct format_slot *sched_decoder__slot(struct sched_decoder *decoder,
								     u64 key)
{
	const struct format_slot *slot = &decoder->slots[key & decoder->slot_mask];

	return likely(slot->key == key) ? slot : sched_decoder__find_slot(decoder, key);
}

/* Returns false if @sample is too short. @plain is a constant, true only if @format is. */
static __always_inline bool record_format__sample_id(const struct record_format *format,
						     const union perf_event *sample,
						     struct record_id *id, bool swapped, bool plain)
{
	const char *bytes = (const char *)sample;

	if (unlikely(sample->header.size < format->sample.size))
		return false;

	id->format = format;
	/* A format without a time is ignored, and reads the header for it. */
	id->time_ns = load64(bytes + format->sample.time, swapped);
	id->pid = SCHED_ID_UNKNOWN;
	id->tid = SCHED_ID_UNKNOWN;
	if (plain || format->sample.tid) {
		id->pid = load32(bytes + format->sample.tid, swapped);
		id->tid = load32(bytes + format->sample.tid + sizeof(u32), swapped);
	}
	if (plain || format->sample.cpu)
		id->cpu = load32(bytes + format->sample.cpu, swapped);
	return true;
}

/*
 * Fills in @id, whose CPU is the one to fall back on. Returns false if @sample
 * is too short or belongs to no evsel. Without ids, the format is the first.
 */
static __always_inline bool sched_decoder__sample_id(struct sched_decoder *decoder,
						     const union perf_event *sample,
						     struct record_id *id, bool swapped)
{
	const struct record_format *format = decoder->formats;

	if (format->sample.id) {
		const struct format_slot *slot;

		if (unlikely(sample->header.size < format->sample.id + sizeof(u64)))
			return false;
		slot = sched_decoder__slot(decoder,
					   load64((const char *)sample + format->sample.id,
						  swapped));
		if (unlikely(!slot))
			return false;
		format = slot->format;
		if (unlikely(!format->sample.cpu) && slot->cpu != SCHED_CPU_UNKNOWN)
			id->cpu = slot->cpu;
	}
	return record_format__sample_id(format, sample, id, swapped, false);
}

/* Whether records of @type, other than samples, can give an event. */
bool sched_decoder__knows(u32 type);

/* As sched_decoder__sample_id(), for such a record. Its time is 0 if it has none. */
bool sched_decoder__record_id(struct sched_decoder *decoder, const union perf_event *record,
			      struct record_id *id);

/* Lets @sample settle the id space ahead of its turn, so that no record has to wait for that. */
int sched_decoder__probe(struct sched_decoder *decoder, const union perf_event *sample);

int sched_decoder__sample(struct sched_decoder *decoder, const union perf_event *sample, u32 cpu,
			  struct sched_sink *sink);
int sched_decoder__sideband(struct sched_decoder *decoder, const union perf_event *record, u32 cpu,
			    struct sched_sink *sink);

/*
 * Decodes the records held for @local as if they came at @time_ns. Unless
 * @newborn, the task has run by now, and its birth is only a fact.
 */
int sched_decoder__release(struct sched_decoder *decoder, s32 local, u64 time_ns, bool newborn,
			   struct sched_sink *sink);

/* NULL, and reported, if out of memory. */
struct decoder_cpu *sched_decoder__cpu(struct sched_decoder *decoder, u32 cpu);
int sched_decoder__out_of_memory(void);

#endif /* __PERF_TIMEHIST_DECODER_H */
