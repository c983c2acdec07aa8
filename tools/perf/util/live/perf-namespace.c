// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <linux/kernel.h>
#include <perf/event.h>
#include "util/timehist/decode.h"
#include "perf-namespace.h"
#include "scope.h"

/* The ids and the time that end a record. A time of 0 says that it was made up. */
#define TRAILER_BYTES	16

struct sample_head {
	struct perf_event_header	header;
	u32				pid;
	u32				tid;
	u64				time;
	/* The callchain's length and entries, if there is one, and then the payload. */
	u64				rest[];
};

struct payload_head {
	u32	size;
	u16	common_type;
	u8	common_flags;
	u8	common_preempt_count;
	s32	common_pid;
};

void perf_namespace__identify(struct live_scope *scope, const void *record, bool has_callchain)
{
	const struct sample_head *sample = record;
	const struct payload_head *payload;

	if (sample->header.type != PERF_RECORD_SAMPLE)
		return;
	payload = (const void *)&sample->rest[has_callchain ? 1 + sample->rest[0] : 0];
	live_scope__identify(scope, sample->tid, payload->common_pid);
}

int perf_namespace__add_fact(struct sched_decoder *decoder, const struct sched_event *fact,
			     struct sched_sink *sink)
{
	union {
		union perf_event	event;
		char			room[sizeof(union perf_event) + TRAILER_BYTES];
	} buffer;
	union perf_event *record = &buffer.event;

	if (fact->type == SCHED_EVENT__MAP) {
		memcpy(record, fact->map, fact->map->header.size);
	} else {
		record->fork = (struct perf_record_fork) {
			.header = { .type = PERF_RECORD_FORK, .size = sizeof(record->fork) },
			.pid = fact->task.tgid,
			.tid = fact->task.tid,
			/* 0 is a parent outside the namespace. */
			.ppid = fact->facts.ppid ?: SCHED_ID_UNKNOWN,
			.ptid = fact->facts.ppid ?: SCHED_ID_UNKNOWN,
		};
	}
	memset((char *)&buffer + record->header.size, 0, TRAILER_BYTES);
	record->header.size += TRAILER_BYTES;
	return sched_decoder__decode(decoder, record, 0, sink);
}
