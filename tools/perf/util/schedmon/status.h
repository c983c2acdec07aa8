/* SPDX-License-Identifier: GPL-2.0 */
/* An instance's state, for people and for programs. */
#ifndef __PERF_SCHEDMON_STATUS_H
#define __PERF_SCHEDMON_STATUS_H

#include "health.h"
#include "instance.h"
#include "window.h"

struct output;

struct schedmon_status {
	const struct schedmon_instance	*instance;
	enum schedmon_state		state;
	/* 0 if there is no daemon, or it is in another PID namespace. */
	pid_t				pid;
	/* All zeroes where there is nothing to read. */
	struct schedmon_health		health;
	struct window_stats		window;
};

/* Opens @instance, and waits for its daemon. An instance that is absent is no failure. */
int schedmon_status__read(struct schedmon_status *status, struct schedmon_instance *instance);

void schedmon_status__print_text(const struct schedmon_status *status, struct output *out);
void schedmon_status__print_json(const struct schedmon_status *status, struct output *out);
void schedmon_status__print_prometheus(const struct schedmon_status *status, struct output *out);

#endif /* __PERF_SCHEDMON_STATUS_H */
