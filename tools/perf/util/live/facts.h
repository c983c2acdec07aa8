/* SPDX-License-Identifier: GPL-2.0 */
/* TASK and MAP events for what exists before the first event, from /proc. */
#ifndef __PERF_LIVE_FACTS_H
#define __PERF_LIVE_FACTS_H

#include <stdbool.h>

struct live_scope;
struct sched_sink;

/* Of the threads in @only, or of all if it is NULL. Returns 0, -ENOMEM or the sink's error. */
int live_facts__deliver(struct sched_sink *sink, const struct live_scope *only, bool maps);

#endif /* __PERF_LIVE_FACTS_H */
