// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <perf/event.h>
#include "util/timehist/event.h"
#include "persistent-format.h"

#define is_ended(text)	(memchr(text, '\0', sizeof(text)) != NULL)

/* NULL if it is empty, or beyond @end; then *@at is too. */
static const char *next_string(const char **at, const char *end)
{
	const char *text = *at;

	if (text > end)
		return NULL;
	*at += strlen(text) + 1;
	return *text ? text : NULL;
}

static bool is_whole(const struct persistent_evsel *evsel)
{
	return evsel->name && evsel->attr.size <= sizeof(evsel->attr) &&
	       (evsel->attr.sample_type & PERSISTENT_SAMPLE_TYPE) == PERSISTENT_SAMPLE_TYPE &&
	       (evsel->attr.type == PERF_TYPE_TRACEPOINT) == !!evsel->system &&
	       !evsel->system == !evsel->format;
}

int persistent_info__parse(struct persistent_info *info, const void *description, size_t size)
{
	const struct persistent_description *head = description;
	const struct perf_event_attr *attrs = (const void *)(head + 1);
	const char *at, *end = description + size;
	struct persistent_evsel *evsels;
	bool whole = true;

	if (size < sizeof(*head) || !is_ended(head->spec.name) || !is_ended(head->spec.event) ||
	    !is_ended(head->spec.filter) || head->attr_bytes != sizeof(*attrs) ||
	    !head->nr_evsels || head->nr_evsels > PERSISTENT_MAX_EVSELS ||
	    size < sizeof(*head) + head->nr_evsels * sizeof(*attrs))
		return -EBADMSG;
	evsels = calloc(head->nr_evsels, sizeof(*evsels));
	if (!evsels)
		return -ENOMEM;

	*info = (struct persistent_info) { .spec = head->spec, .nr_evsels = head->nr_evsels };
	at = (const char *)(attrs + head->nr_evsels);
	for (u32 i = 0; i < head->nr_evsels; i++) {
		evsels[i].attr = attrs[i];
		evsels[i].name = next_string(&at, end);
		evsels[i].system = next_string(&at, end);
		evsels[i].format = next_string(&at, end);
		whole &= is_whole(&evsels[i]);
		info->has_symbols |= persistent_attr__has_symbols(&attrs[i]);
	}
	if (!whole || at != end) {
		free(evsels);
		return -EBADMSG;
	}
	info->evsels = evsels;
	return 0;
}

static size_t parse_sample(struct persistent_record *record, const struct persistent_info *info,
			   const struct persistent_sample *sample, size_t size)
{
	const char *comm = (const char *)sample + sample->header.size;
	u32 index;

	if (sample->header.size < sizeof(*sample) || size - sample->header.size < SCHED_COMM_LEN ||
	    sample->id >= info->nr_evsels || comm[SCHED_COMM_LEN - 1] ||
	    sample->pid + 1U > SCHED_TID_LIMIT || sample->tid + 1U > SCHED_TID_LIMIT)
		return 0;
	index = persistent_sample__cpu_index(&info->evsels[sample->id].attr);
	if ((const char *)&sample->rest[index] >= comm)
		return 0;

	*record = (struct persistent_record) {
		.time_ns = sample->time_ns, .evsel = sample->id, .sample = (const void *)sample,
		.comm = *comm ? comm : NULL, .pid = sample->pid, .tid = sample->tid,
	};
	memcpy(&record->cpu, &sample->rest[index], sizeof(record->cpu));
	return record->cpu < SCHED_CPU_LIMIT ? sample->header.size + SCHED_COMM_LEN : 0;
}

size_t persistent_record__parse(struct persistent_record *record,
				const struct persistent_info *info,
				const void *data, size_t size)
{
	const struct perf_event_header *header = data;
	const struct persistent_loss *loss = data;

	*record = (struct persistent_record) {};
	if (size < sizeof(*header) || header->size > size || header->size % 8)
		return 0;

	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		return parse_sample(record, info, data, size);
	case PERF_RECORD_MMAP2:
		return header->size > offsetof(struct perf_record_mmap2, filename) &&
		       header->size <= sizeof(struct perf_record_mmap2) &&
		       !((const char *)data)[header->size - 1] ? header->size : 0;
	case PERF_RECORD_LOST_SAMPLES:
		if (header->size != sizeof(*loss) || !loss->count || loss->cpu >= SCHED_CPU_LIMIT)
			return 0;
		record->time_ns = loss->time_ns;
		record->cpu = loss->cpu;
		record->lost = loss->count;
		return header->size;
	default:
		return 0;
	}
}
