/* SPDX-License-Identifier: GPL-2.0 */
/* An account in words. For why-text.c, which writes the rest of the screen. */
#ifndef __PERF_TIMEHIST_WHY_CAUSE_H
#define __PERF_TIMEHIST_WHY_CAUSE_H

#include "prose.h"
#include "stall.h"

struct text {
	struct prose			prose;
	const struct stall_report	*report;
	const struct timeline		*timeline;
	const struct sched_source_info	*info;
	/* The least that is explained. */
	u64				detail_ns;
};

#define add(text, ...) prose__add(&(text)->prose, __VA_ARGS__)

static inline void text__begin(struct text *text, u32 indent)
{
	prose__begin(&text->prose, indent, indent + 2);
}

static inline void text__end(struct text *text, const char *last)
{
	add(text, "%s", last);
	prose__end(&text->prose);
}

/* The split into parts, and then the causes of each. */
void text__causes(struct text *text, const struct stall_account *account);
/* Adds a few words on the largest part. */
void text__gist(struct text *text, const struct stall_account *account);

/* The sum of the parts as they are printed, so that they add up on the screen too. */
u64 stall_account__printed_ns(const struct stall_account *account);

#endif /* __PERF_TIMEHIST_WHY_CAUSE_H */
