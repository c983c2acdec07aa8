/* SPDX-License-Identifier: GPL-2.0 */
/* Who was ahead of a runnable thread. For stall-account.c. */
#ifndef __PERF_TIMEHIST_STALL_QUEUE_H
#define __PERF_TIMEHIST_STALL_QUEUE_H

#include "stall.h"
#include "tally.h"

/* Starts as zeroes but for the first two. */
struct queue_study {
	const struct timeline	*timeline;
	struct stall_account	*account;
	struct tally		cpus;
	struct tally		threads;
};

/* @wait is a span of the kind RUNNABLE. */
void queue_study__add(struct queue_study *study, const struct span *wait);
/* Completes the account's queue, and frees the study. Returns 0 or -ENOMEM. */
int queue_study__finish(struct queue_study *study);

#endif /* __PERF_TIMEHIST_STALL_QUEUE_H */
