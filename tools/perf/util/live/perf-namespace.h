/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Perf rings inside a PID namespace, where /proc and a sample's header count tasks
 * our way and the tracepoints count them the host's. A task's first sample has both.
 */
#ifndef __PERF_LIVE_PERF_NAMESPACE_H
#define __PERF_LIVE_PERF_NAMESPACE_H

#include <stdbool.h>

struct live_scope;
struct sched_decoder;
struct sched_event;
struct sched_sink;

/* Tells @scope both ids of the task that wrote @record, if that is a sample. */
void perf_namespace__identify(struct live_scope *scope, const void *record, bool has_callchain);

/* Leaves a TASK or MAP in our ids with @decoder, which delivers it once it knows the host's. */
int perf_namespace__add_fact(struct sched_decoder *decoder, const struct sched_event *fact,
			     struct sched_sink *sink);

#endif /* __PERF_LIVE_PERF_NAMESPACE_H */
