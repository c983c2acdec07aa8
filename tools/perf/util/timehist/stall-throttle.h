/* SPDX-License-Identifier: GPL-2.0 */
/* Tells a thread that was not allowed to run from one that others kept waiting. */
#ifndef __PERF_TIMEHIST_STALL_THROTTLE_H
#define __PERF_TIMEHIST_STALL_THROTTLE_H

#include "timeline.h"

/*
 * Until when @task was likely throttled in @wait, which is a RUNNABLE span on
 * one of @timeline's CPUs. 0 if there is no sign that it was.
 */
u64 stall_throttle__until(const struct timeline *timeline, const struct timeline_task *task,
			  const struct span *wait);

#endif /* __PERF_TIMEHIST_STALL_THROTTLE_H */
