/* SPDX-License-Identifier: GPL-2.0 */
/* A stall report in words, and as JSON. */
#ifndef __PERF_TIMEHIST_WHY_WRITE_H
#define __PERF_TIMEHIST_WHY_WRITE_H

#include "output.h"
#include "stall.h"

/* One screen: crashes, the worst stall, a line for each of the rest, and the notes. */
void why_text__report(struct output *out, const struct stall_report *report);

/* The same in parts, each as the inside of a JSON string. */
void why_text__stall(struct output *out, const struct stall_report *report,
		     const struct stall *stall);
void why_text__notes(struct output *out, const struct stall_report *report);

void why_json__report(struct output *out, const struct stall_report *report);

/* Each writes @before as it is, and then a JSON value: null for NULL. */
void why_json__string(struct output *out, const char *before, const char *text);
void why_json__stack(struct output *out, const char *before, const struct sched_stack *stack);

#endif /* __PERF_TIMEHIST_WHY_WRITE_H */
