/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns the window's segments back into sched events, each with every fact that
 * was known of its tasks. It takes any bytes, and what it delivers is within
 * the limits of event.h.
 *
 * Functions return 0, -EBADMSG or -ENOMEM unreported, or what the sink returned.
 */
#ifndef __PERF_SCHEDMON_DECODER_H
#define __PERF_SCHEDMON_DECODER_H

#include "util/timehist/source.h"
#include "codec.h"
#include "segment.h"

struct decoder_task {
	struct sched_actor	actor;
	u64			cgroup;
	s32			ppid;
	/* It died before the span, so the sink need not hear of it. */
	bool			gone;
	char			comm[SCHED_COMM_LEN];
};

/* Large, and mostly never touched: allocate it with calloc(), and set the first three. */
struct decoder {
	struct sched_sink	*sink;
	/* Events outside this span are dropped; the facts stated before it are not. */
	u64			start_ns;
	u64			end_ns;

	/* Whether the sink has been told each CPU's coverage, and the latest time it was given. */
	bool			covering;
	u64			delivered_ns;
	bool			past_end;
	/* Set if the error came from the sink. */
	bool			sink_failed;
	s32			noted_tid;
	/* The notes of mappings from before the span, which must follow their tasks. */
	struct varint_writer	held_maps;
	struct ip_callchain	**stacks;
	size_t			nr_stacks;
	size_t			allocated_stacks;
	struct codec_model	model;
	struct decoder_task	tasks[CODEC_SLOT_LIMIT];
	struct segment_reader	segment;
};

void decoder__exit(struct decoder *decoder);

void decoder__start_chunk(struct decoder *decoder, u64 time_ns);
int decoder__segment(struct decoder *decoder, const void *data, size_t size);

/*
 * Unless it has, tells the sink the coverage of each CPU at start_ns, and who
 * holds it. The first event within the span does so by itself.
 */
int decoder__cover(struct decoder *decoder);
/* Tells the sink that @nr_cpus are unknown from @time_ns on, until the next cover. */
int decoder__uncover(struct decoder *decoder, u32 nr_cpus, u64 time_ns);

/* The rest is between decoder.c and decoder-notes.c. */

int decoder__notes(struct decoder *decoder);
/* Tells the sink of the tasks and mappings that were stated before the span. */
int decoder__catch_up(struct decoder *decoder);
/* Before the model learns from @event: adds its stack, and passes it on if it is in the span. */
int decoder__deliver(struct decoder *decoder, struct sched_event *event);

static inline int decoder__emit(struct decoder *decoder, const struct sched_event *event)
{
	int err = decoder->sink->event(decoder->sink, event);

	if (unlikely(err))
		decoder->sink_failed = true;
	return err;
}

static inline struct sched_event decoder__blank_event(enum sched_event_type type, u64 time_ns,
						      u32 cpu)
{
	return (struct sched_event) {
		.time_ns = time_ns, .cpu = cpu, .type = type,
		.curr = SCHED_ACTOR_UNKNOWN, .task = SCHED_ACTOR_UNKNOWN,
	};
}

#endif /* __PERF_SCHEDMON_DECODER_H */
