/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The events that the perf back end opens. All have one sample_type, as short as
 * it can be: a ring tells the CPU, and a tracepoint its own type and its tasks.
 */
#ifndef __PERF_LIVE_PERF_EVENTS_H
#define __PERF_LIVE_PERF_EVENTS_H

#include <linux/types.h>

struct evlist;
struct live_host;
struct perf_event_attr;

/* These fail as a back end's constructor does; -EACCES is the want of privilege or tracefs. */
int perf_events__add_tracepoints(struct evlist *evlist, struct live_host *host);
int perf_events__add_switch_records(struct evlist *evlist, struct live_host *host);
int perf_events__explain(struct live_host *host, int err, const char *what);

/* The largest record that @evlist can write. */
u32 perf_events__record_bytes(struct evlist *evlist);
u32 perf_events__time_offset(struct evlist *evlist);
/* An event that records nothing, and can own a ring for those of @evlist. */
void perf_events__ring_owner(struct perf_event_attr *attr);

/* What opening events on every CPU takes on this machine, to follow "with". */
const char *perf_events__privilege(void);

#endif /* __PERF_LIVE_PERF_EVENTS_H */
