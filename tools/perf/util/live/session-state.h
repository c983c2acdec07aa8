/* SPDX-License-Identifier: GPL-2.0 */
/* Private to session-open.c, which makes a session, and session.c, which runs it. */
#ifndef __PERF_LIVE_SESSION_STATE_H
#define __PERF_LIVE_SESSION_STATE_H

#include <sys/utsname.h>
#include "backend.h"
#include "budget.h"
#include "command.h"
#include "cpus.h"
#include "inlet.h"
#include "queue.h"
#include "session.h"
#include "standby.h"

struct live_session {
	struct live_inlet	inlet;
	struct live_queue	queue;
	struct sched_source	source;
	struct live_options	options;
	struct live_host	host;
	struct live_backend	*backend;
	/* NULL unless stacks are resolved. */
	struct live_standby	*standby;
	char			*reason;
	struct live_budget	budget;
	struct live_cpus	cpus;
	struct list_head	listeners;
	struct live_command	command;
	u32			nr_online;
	int			timer_fd;
	bool			started;
	bool			ended;
	u64			cpus_checked_ns;
	/*
	 * When the tree may next be read from /proc, and how much had been lost
	 * when it last was.
	 */
	u64			next_scan_ns;
	u64			scanned_lost;
	struct utsname		uts;
	char			*boot_id;
};

/* Brings the back end, and once it has started the sink and the listeners, up to date. */
int live_session__check_cpus(struct live_session *session);

#endif /* __PERF_LIVE_SESSION_STATE_H */
