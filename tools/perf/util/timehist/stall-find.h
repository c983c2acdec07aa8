/* SPDX-License-Identifier: GPL-2.0 */
/* Between stall-report.c and the search in stall-find.c. */
#ifndef __PERF_TIMEHIST_STALL_FIND_H
#define __PERF_TIMEHIST_STALL_FIND_H

#include "stall.h"

bool stall_query__ever_selects(const struct stall_query *query, const struct timeline_task *task);
bool stall_query__selects_at(const struct stall_query *query, const struct timeline_task *task,
			     u64 time_ns);
bool stall_report__focuses_on(const struct stall_report *report,
			      const struct timeline_crash *crash);

/* Fills in @report's stalls, without their accounts. */
void stall_report__find(struct stall_report *report);

#endif /* __PERF_TIMEHIST_STALL_FIND_H */
