/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A source yields sched events in time order, and a sink takes them.
 *
 *	sources		a perf.data file, a live session, the window
 *	sinks		the engine and its views, the window, the perf.data writer
 *
 * Both are embedded in the object that implements them.
 */
#ifndef __PERF_TIMEHIST_SOURCE_H
#define __PERF_TIMEHIST_SOURCE_H

#include <stdbool.h>
#include <linux/types.h>
#include "event.h"

/* What a source can see. */
enum sched_feature {
	SCHED_FEATURE__WAKEUPS		= 1 << 0,
	SCHED_FEATURE__MIGRATIONS	= 1 << 1,
	SCHED_FEATURE__STACKS		= 1 << 2,
	SCHED_FEATURE__CGROUPS		= 1 << 3,
	/* Every task on the CPUs it covers, not one process tree. */
	SCHED_FEATURE__ALL_TASKS	= 1 << 4,
	/* Tells blocked (D) from asleep (S). Context-switch records call both S. */
	SCHED_FEATURE__STATES		= 1 << 5,
};

/* Strings belong to the source, and are NULL where it does not know. */
struct sched_source_info {
	u32		features;		/* enum sched_feature */
	/* Hints only: a sink must take any CPU below SCHED_CPU_LIMIT. */
	u32		nr_cpus;
	u32		nr_cpus_online;
	/* The span covered, or 0 where only the first and last events tell. */
	u64		start_ns;
	u64		end_ns;
	/* One moment on the events' clock and on the wall's, or both 0. */
	u64		clock_ns;
	u64		wall_ns;
	const char	*hostname;
	const char	*release;
	const char	*boot_id;
	/* Why a dump was saved, and the stall it was saved for: a tid (or 0) and a time in it. */
	const char	*reason;
	s32		focus_tid;
	u64		focus_ns;
};

struct sched_frame {
	u64		ip;
	/* NULL if the address did not resolve. */
	const char	*symbol;
	bool		kernel;
};

/* Innermost frame first. Equal stacks are one object, valid until the source is deleted. */
struct sched_stack {
	u32			nr;
	struct sched_frame	frames[];
};

struct sched_source;

/* A callback returns 0, or a negative errno that it has reported and that ends the read. */
struct sched_sink {
	/* Optional. Called once, before any event, when @source->info is filled in. */
	int (*begin)(struct sched_sink *sink, struct sched_source *source);
	int (*event)(struct sched_sink *sink, const struct sched_event *event);
};

struct sched_source {
	struct sched_source_info info;
	/*
	 * Delivers every event to @sink; call it once. On damaged input it delivers
	 * what is readable, reports the damage and returns -EBADMSG, and the caller
	 * still finishes its output.
	 */
	int (*read)(struct sched_source *source, struct sched_sink *sink);
	/*
	 * Optional. Resolves the stack of the event being delivered; NULL if it has none.
	 * Like stock timehist it walks @max_frames + 2 and drops the scheduler's own,
	 * so that many may be left. Symbols are loaded on the first call.
	 */
	const struct sched_stack *(*stack)(struct sched_source *source,
					   const struct sched_event *event, u32 max_frames);
	void (*delete)(struct sched_source *source);
};

static inline int sched_sink__begin(struct sched_sink *sink, struct sched_source *source)
{
	return sink->begin ? sink->begin(sink, source) : 0;
}

static inline const struct sched_stack *
sched_source__stack(struct sched_source *source, const struct sched_event *event, u32 max_frames)
{
	return source->stack ? source->stack(source, event, max_frames) : NULL;
}

static inline void sched_source__delete(struct sched_source *source)
{
	if (source)
		source->delete(source);
}

#endif /* __PERF_TIMEHIST_SOURCE_H */
