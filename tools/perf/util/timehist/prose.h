/* SPDX-License-Identifier: GPL-2.0 */
/* Sentences that fit a terminal, and the words for tasks and times that go into them. */
#ifndef __PERF_TIMEHIST_PROSE_H
#define __PERF_TIMEHIST_PROSE_H

#include "output.h"
#include "timeline.h"

#define PROSE_WIDTH 80

struct prose {
	struct output	*out;
	/* Makes it write the inside of a JSON string. */
	bool		in_json;
	/* Written so far. */
	u32		nr_lines;

	/* Private: the paragraph that is being put together, and where its later lines start. */
	u32		hang;
	size_t		len;
	char		text[2048];
};

/* Starts a paragraph at the column @indent. Its later lines start at @hang. */
void prose__begin(struct prose *prose, u32 indent, u32 hang);
/* What a paragraph has no room for is cut. A '\a' is a space at which no line breaks. */
void prose__add(struct prose *prose, const char *format, ...) __printf(2, 3);
/* Adds text that another user chose. */
void prose__quote(struct prose *prose, const char *text);
void prose__end(struct prose *prose);

/* Returned by value, so that word__ms(ns).text can be an argument of printf(). */
struct word {
	char text[ESCAPE_SIZE(SCHED_COMM_LEN) + 32];
};

/* "name[tid]" or "name[tid/pid]", as it was called at that time. */
struct word word__task(const struct timeline_task *task, u64 time_ns);
/* To a tenth of a millisecond, which is what prose__round() gives. */
struct word word__ms(u64 length_ns);
u64 prose__round(u64 length_ns);
/* As --at takes it: the local time of day, or else seconds as in the rows of timehist. */
struct word word__time(const struct sched_source_info *info, u64 time_ns);
/* By strftime(), in local time. Empty if the recording has no wall clock. */
struct word word__date(const struct sched_source_info *info, u64 time_ns, const char *format);
/* As in "SIGSEGV". */
struct word word__signal(s32 signal);

/* Nanoseconds since the epoch, or 0 if the recording has no wall clock. */
static inline u64 sched_source_info__wall_ns(const struct sched_source_info *info, u64 time_ns)
{
	return info->wall_ns ? info->wall_ns + (time_ns - info->clock_ns) : 0;
}

#endif /* __PERF_TIMEHIST_PROSE_H */
