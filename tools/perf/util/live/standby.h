/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading the symbols of one large program takes longer than a busy ring lasts,
 * and happens amid a flush, when nothing may be queued. So once a flush has taken
 * a few milliseconds, a thread drains the back end into a second queue, which
 * joins the first when the flush is over. The back end's records must be perf's.
 */
#ifndef __PERF_LIVE_STANDBY_H
#define __PERF_LIVE_STANDBY_H

#include <linux/types.h>

struct live_backend;
struct live_host;
struct live_standby;

/* Some seconds of the fastest switching with stacks. Past it, rings fill and count their losses. */
#define LIVE_STANDBY_MAX_EVENTS	(256 * 1024)

int live_standby__new(struct live_host *host, struct live_backend *backend,
		      struct live_standby **standbyp);
/* Takes NULL. */
void live_standby__delete(struct live_standby *standby);

/* live_queue__flush() of the host's queue. */
int live_standby__flush(struct live_standby *standby, u64 time_ns);

#endif /* __PERF_LIVE_STANDBY_H */
