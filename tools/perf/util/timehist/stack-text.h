/* SPDX-License-Identifier: GPL-2.0 */
/* Each stack as a format writes it, made once. */
#ifndef __PERF_TIMEHIST_STACK_TEXT_H
#define __PERF_TIMEHIST_STACK_TEXT_H

#include "util/hashmap.h"
#include "output.h"
#include "source.h"

#define STACK_TEXTS_RECENT_BITS 8

struct stack_texts {
	struct hashmap		map;
	/* In front of the map, which takes several times as long. */
	struct recent_stack {
		const struct sched_stack	*stack;
		const char			*text;
		size_t				len;
	}			recent[1 << STACK_TEXTS_RECENT_BITS];
	enum escape_style	style;
};

void stack_texts__init(struct stack_texts *texts, enum escape_style style);
void stack_texts__exit(struct stack_texts *texts);

/* Writes "inner <- outer", or for JSON "\"inner\",\"outer\"". */
void stack_texts__write(struct stack_texts *texts, struct output *out,
			const struct sched_stack *stack);

#endif /* __PERF_TIMEHIST_STACK_TEXT_H */
