// SPDX-License-Identifier: GPL-2.0
/* Setting the decoder up, and finding the format of a record. */
/* First, because <signal.h> makes a macro of the name of one of its members. */
#include "data-tracepoints.h"
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <event-parse.h>
#include <linux/bitmap.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "decoder.h"

/* The kernel hands out ids in sequence, so a few more slots than ids seldom collide. */
#define MIN_SLOTS	1024
#define MAX_SLOTS	(256 * 1024)

int sched_decoder__out_of_memory(void)
{
	pr_err("Not enough memory to decode the events.\n");
	return -ENOMEM;
}

static const struct record_format *format_of_id(struct sched_decoder *decoder, u64 id)
{
	struct evsel *evsel = evlist__id2evsel(decoder->evlist, id);

	for (u32 i = 0; evsel && i < decoder->nr_formats; i++) {
		if (decoder->formats[i].evsel == evsel)
			return &decoder->formats[i];
	}
	return NULL;
}

static const struct record_format *format_of_type(struct sched_decoder *decoder, u64 type)
{
	for (u32 i = 0; i < decoder->nr_formats; i++) {
		const struct record_format *format = &decoder->formats[i];

		if (format->has_raw && (u64)format->evsel->tp_format->id == type)
			return format;
	}
	return NULL;
}

const struct format_slot *sched_decoder__find_slot(struct sched_decoder *decoder, u64 key)
{
	struct format_slot slot = { .key = key, .cpu = SCHED_CPU_UNKNOWN };

	if (decoder->formats->sample.id) {
		struct perf_sample_id *indexed = evlist__id2sid(decoder->evlist, key);

		slot.format = format_of_id(decoder, key);
		/* An id that no index has described is all zeroes. */
		if (indexed && indexed->tid)
			slot.cpu = indexed->cpu.cpu;
	} else {
		slot.format = format_of_type(decoder, key);
	}
	if (!slot.format)
		return NULL;
	slot.kind = slot.format->kind;
	slot.usual_size = UINT_MAX;
	if (slot.kind != SAMPLE_KIND__IGNORED && slot.format->sample.cpu &&
	    slot.format->sample.cpu == decoder->layout.cpu &&
	    slot.format->sample.time == decoder->layout.time)
		slot.usual_size = slot.format->sample.size;
	if (decoder->usual[slot.format->shape].evsel == slot.format->evsel)
		slot.shape = slot.format->shape;
	decoder->slots[key & decoder->slot_mask] = slot;
	return &decoder->slots[key & decoder->slot_mask];
}

struct decoder_cpu *sched_decoder__cpu(struct sched_decoder *decoder, u32 cpu)
{
	if (cpu >= decoder->nr_cpus) {
		u32 nr = 2 * cpu + 1;
		struct decoder_cpu *cpus = reallocarray(decoder->cpus, nr, sizeof(*cpus));

		if (!cpus) {
			sched_decoder__out_of_memory();
			return NULL;
		}
		for (u32 i = decoder->nr_cpus; i < nr; i++)
			cpus[i] = (struct decoder_cpu) { .running = SCHED_ACTOR_UNKNOWN };
		decoder->cpus = cpus;
		decoder->nr_cpus = nr;
	}
	return &decoder->cpus[cpu];
}

int sched_decoder__decode(struct sched_decoder *decoder, const union perf_event *record,
			  u32 cpu, struct sched_sink *sink)
{
	if (likely(record->header.type == PERF_RECORD_SAMPLE))
		return sched_decoder__sample(decoder, record, cpu, sink);
	return sched_decoder__sideband(decoder, record, cpu, sink);
}

static int sched_decoder__add_formats(struct sched_decoder *decoder)
{
	bool big_endian = (__BYTE_ORDER == __BIG_ENDIAN) != decoder->swapped;
	struct evsel *evsel;

	evlist__for_each_entry(decoder->evlist, evsel) {
		struct record_format *format = &decoder->formats[decoder->nr_formats++];
		int err = record_format__init(format, evsel, big_endian);

		if (err)
			return err;
		/* A second evsel of one tracepoint would only repeat the first. */
		if (format->kind < SAMPLE_KIND__OTHER && sched_decoder__has(decoder, format->kind))
			format->kind = SAMPLE_KIND__IGNORED;
		decoder->kinds |= 1U << format->kind;
	}
	return 0;
}

/* Whether @format says nothing that the others do not say better. */
static bool sched_decoder__can_spare(const struct sched_decoder *decoder,
				     const struct record_format *format)
{
	/* The events that a user added to a dump are not the recorder's account. */
	if (sched_decoder__has(decoder, SAMPLE_KIND__COVERAGE))
		return !format->has_raw || format->evsel->tp_format->id < DATA_TRACEPOINT_FIRST_ID;
	if (format->kind == SAMPLE_KIND__WAKEUP)
		return sched_decoder__has(decoder, SAMPLE_KIND__WAKING);
	return format->kind == SAMPLE_KIND__FORK &&
	       sched_decoder__has(decoder, SAMPLE_KIND__NEWTASK);
}

static void sched_decoder__note_usual(struct sched_decoder *decoder,
				      const struct record_format *format)
{
	if (format->kind == SAMPLE_KIND__SWITCH) {
		decoder->layout.time = format->sample.time;
		decoder->layout.cpu = format->sample.cpu;
	}
	if (format->shape && format->kind != SAMPLE_KIND__WAKEUP_NEW &&
	    record_format__is_plain(format))
		decoder->usual[format->shape] = *format;
}

static void sched_decoder__choose_formats(struct sched_decoder *decoder)
{
	u32 kinds = 0;

	decoder->layout = decoder->formats->sample;
	for (u32 i = 0; i < decoder->nr_formats; i++) {
		struct record_format *format = &decoder->formats[i];

		if (sched_decoder__can_spare(decoder, format))
			format->kind = SAMPLE_KIND__IGNORED;
		record_format__set_shape(format);
		kinds |= 1U << format->kind;
		sched_decoder__note_usual(decoder, format);
		decoder->has_comm_records |= format->evsel->core.attr.comm;
		if (format->kind >= SAMPLE_KIND__OTHER)
			continue;
		if (format->sample.tid)
			decoder->ids_need_care = true;
		if (format->has_callchain)
			decoder->features |= SCHED_FEATURE__STACKS;
		if (format->cgroup)
			decoder->features |= SCHED_FEATURE__CGROUPS;
	}
	decoder->kinds = kinds;

	if (sched_decoder__has(decoder, SAMPLE_KIND__SWITCH))
		decoder->features |= SCHED_FEATURE__STATES;
	if (sched_decoder__has(decoder, SAMPLE_KIND__WAKING) ||
	    sched_decoder__has(decoder, SAMPLE_KIND__WAKEUP))
		decoder->features |= SCHED_FEATURE__WAKEUPS;
	if (sched_decoder__has(decoder, SAMPLE_KIND__MIGRATE))
		decoder->features |= SCHED_FEATURE__MIGRATIONS;
}

static int sched_decoder__alloc_slots(struct sched_decoder *decoder)
{
	size_t nr = MIN_SLOTS, nr_ids = 0;

	for (u32 i = 0; i < decoder->nr_formats; i++)
		nr_ids += decoder->formats[i].evsel->core.ids;
	while (nr < 2 * nr_ids && nr < MAX_SLOTS)
		nr *= 2;
	decoder->slots = calloc(nr, sizeof(*decoder->slots));
	if (!decoder->slots)
		return -ENOMEM;
	decoder->slot_mask = nr - 1;
	/* Only the first slot could mistake its zeroes for a key. */
	decoder->slots[0].key = 1;
	return 0;
}

static int sched_decoder__init(struct sched_decoder *decoder)
{
	int err;

	decoder->formats = calloc(decoder->evlist->core.nr_entries, sizeof(*decoder->formats));
	if (!decoder->formats)
		return sched_decoder__out_of_memory();
	err = sched_decoder__add_formats(decoder);
	if (err)
		return err;
	sched_decoder__choose_formats(decoder);

	/* Only a tracepoint's sample can show that ids are local, and a dump's never are. */
	if (sched_decoder__has(decoder, SAMPLE_KIND__COVERAGE))
		decoder->ids_need_care = false;
	if (sched_decoder__alloc_slots(decoder) ||
	    task_ids__init(&decoder->ids,
			   decoder->ids_need_care ? ID_SPACE__UNKNOWN : ID_SPACE__GLOBAL))
		return sched_decoder__out_of_memory();
	return 0;
}

int sched_decoder__new(struct evlist *evlist, bool swapped, struct sched_decoder **decoderp)
{
	struct sched_decoder *decoder;
	int err;

	*decoderp = NULL;
	if (!evlist->core.nr_entries) {
		pr_err("The recording does not say which events it holds.\n");
		return -EINVAL;
	}
	decoder = zalloc(sizeof(*decoder));
	if (!decoder)
		return sched_decoder__out_of_memory();
	decoder->evlist = evlist;
	decoder->swapped = swapped;
	err = sched_decoder__init(decoder);
	if (err)
		sched_decoder__delete(decoder);
	else
		*decoderp = decoder;
	return err;
}

void sched_decoder__delete(struct sched_decoder *decoder)
{
	if (!decoder)
		return;
	task_ids__exit(&decoder->ids);
	bitmap_free(decoder->traced);
	bitmap_free(decoder->woken);
	free(decoder->cpus);
	free(decoder->slots);
	free(decoder->formats);
	free(decoder);
}

u32 sched_decoder__features(const struct sched_decoder *decoder)
{
	return decoder->features;
}

int sched_decoder__set_per_task(struct sched_decoder *decoder)
{
	/* A dump holds what came out of a decoder. */
	decoder->per_task = !sched_decoder__has(decoder, SAMPLE_KIND__COVERAGE);
	if (!decoder->per_task || decoder->traced ||
	    !sched_decoder__has(decoder, SAMPLE_KIND__SWITCH))
		return 0;
	decoder->woken = bitmap_zalloc(SCHED_TID_LIMIT);
	decoder->traced = decoder->woken ? bitmap_zalloc(SCHED_TID_LIMIT) : NULL;
	return decoder->traced ? 0 : sched_decoder__out_of_memory();
}
