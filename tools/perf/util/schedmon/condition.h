/* SPDX-License-Identifier: GPL-2.0 */
/* What may trigger an incident, and how users spell it. */
#ifndef __PERF_SCHEDMON_CONDITION_H
#define __PERF_SCHEDMON_CONDITION_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>
#include "instance.h"

enum trigger_kind {
	TRIGGER__DELAY,
	TRIGGER__BLOCKED,
	TRIGGER__SLEEP,
	TRIGGER__CRASH,
	TRIGGER__EVENT,
	/* Somebody asked. It needs no condition. */
	TRIGGER__REQUEST,
	TRIGGER__NR_KINDS,
};

/* The kinds that have a threshold come first. */
#define TRIGGER__NR_STALLS	TRIGGER__CRASH

#define CONDITIONS_MAX_EVENTS	16
#define CONDITIONS_TEXT_SIZE	(128 + CONDITIONS_MAX_EVENTS * (SCHEDMON_NAME_MAX + 8))

/* All zeroes is none. */
struct conditions {
	/* A stall triggers if it is longer than this, unless this is 0. */
	u64	threshold_ns[TRIGGER__NR_STALLS];
	bool	crash;
	u32	nr_events;
	char	events[CONDITIONS_MAX_EVENTS][SCHEDMON_NAME_MAX + 1];
};

/* @count incidents at once, then that many in each @period_ns. A @count of 0 is no limit. */
struct rate_limit {
	u32	count;
	u64	period_ns;
};

const char *trigger_kind__name(enum trigger_kind kind);

/*
 * Adds the conditions in @text, as in "delay>20ms, crash, event=oom". Of two
 * thresholds for one kind, the lower stands. A mistake is reported, and -EINVAL.
 */
int conditions__read(struct conditions *conditions, const char *text);

bool conditions__any(const struct conditions *conditions);
/* Its own copy of @name, or NULL. */
const char *conditions__find_event(const struct conditions *conditions, const char *name);

/* In the form that conditions__read() takes. */
void conditions__describe(const struct conditions *conditions, char text[CONDITIONS_TEXT_SIZE]);

/* "10/5m", "6/h" or "none". A mistake is reported, and -EINVAL. */
int rate_limit__read(struct rate_limit *limit, const char *text);

#endif /* __PERF_SCHEDMON_CONDITION_H */
