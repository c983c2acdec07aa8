/* SPDX-License-Identifier: GPL-2.0 */
/* Writes seeded streams to a window in the working directory, and tells what a reader saw. */
#ifndef __PERF_TESTS_SCHED_WINDOW_RIG_H
#define __PERF_TESTS_SCHED_WINDOW_RIG_H

#include "util/schedmon/window.h"
#include "util/timehist/tasks.h"
#include "scratch.h"
#include "synth.h"

/* An event, with a hash of all that a consumer of the stream then knows about it. */
struct seen_event {
	u64	time_ns;
	u64	hash;
	u32	cpu;
	u8	type;
	u8	off_reason;
	/* Who holds the CPU afterwards, if the event says. */
	s32	holder;
};

#define SEEN_CGROUPS	8

/* A sink that keeps the events that have a place in time. */
struct seen {
	struct sched_sink	sink;
	struct sched_tasks	tasks;
	char			cgroups[SEEN_CGROUPS][32];
	struct seen_event	*events;
	size_t			nr;
	size_t			allocated;
	/* Of the reader, if it was one that delivered them. */
	struct window_stats	stats;
};

int seen__init(struct seen *seen);
void seen__exit(struct seen *seen);

/* Initialises @seen and reads the window into it. Returns what the reader did. */
int seen__read_window(struct seen *seen, const struct window_range *range);

/*
 * Whether all that @got has is in @want, and all of @want that @got claims to
 * cover is in @got, apart from what a reader adds about coverage, which must be
 * true. Returns the number of events that matched, or -1.
 */
long seen__match(const struct seen *got, const struct seen *want);

struct window_load {
	struct synth_options	synth;
	struct window_limits	limits;
	/* Adds stacks, cgroups, interrupts, pauses, crashes, odd states and CPUs going offline. */
	bool			varied;
	/* Added to every time. */
	u64			shift_ns;
	/* If not NULL, is given the same events. */
	struct seen		*seen;
	/* Called after each event, if not NULL. */
	void			(*step)(struct window_writer *writer, u64 nr_events);
};

/* Writes a window, or only feeds @load->seen if the limits are 0. */
int window_load__run(const struct window_load *load);

/* Defines test__<name>(), which runs <name>() in an empty directory. */
#define WINDOW_TEST(name)								\
static int test__##name(struct test_suite *t __maybe_unused, int subtest __maybe_unused)	\
{											\
	return scratch__run(name);							\
}

#endif /* __PERF_TESTS_SCHED_WINDOW_RIG_H */
