// SPDX-License-Identifier: GPL-2.0
/*
 * Splits a thread's time by state, and follows each sleep to its waker: what
 * that thread did during the same sleeps is an account of its own.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/zalloc.h>
#include "stall-queue.h"

/* A waker is followed if it ended sleeps that make up this part of the whole stall. */
#define FOLLOW_DIVISOR 5

struct stretches {
	struct stretch {
		u64	from_ns;
		u64	to_ns;
	}	*items;
	size_t	nr;
};

/* What is the same all along a chain of wakers. */
struct inquiry {
	const struct timeline	*timeline;
	u64			follow_ns;
};

#define stretches__for_each_span(stretches, lane, span)					\
	for (const struct stretch *__at = (stretches)->items;				\
	     __at < (stretches)->items + (stretches)->nr; __at++)			\
		lane__for_each(lane, __at->from_ns, __at->to_ns, span)

static struct stall_account *inquiry__account(const struct inquiry *inquiry,
					      const struct timeline_task *task,
					      const struct stretches *stretches, u32 depth);

static int inquiry__follow(const struct inquiry *inquiry, const struct lane *lane,
			   const struct stretches *stretches, enum span_kind kind,
			   struct stall_waker *waker, u32 depth)
{
	struct stretches sleeps = { .items = calloc(waker->count, sizeof(*sleeps.items)) };
	struct span span;

	if (!sleeps.items)
		return -ENOMEM;
	stretches__for_each_span(stretches, lane, &span) {
		if (span.kind == kind && span.value == WAKER__TASK + waker->task->task->serial)
			sleeps.items[sleeps.nr++] = (struct stretch){ span.start_ns, span.end_ns };
	}
	waker->account = inquiry__account(inquiry, waker->task, &sleeps, depth + 1);
	free(sleeps.items);
	return waker->account ? 0 : -ENOMEM;
}

static void stall_sleep__fill(struct stall_sleep *sleep, const struct timeline *timeline,
			      struct tally *wakers, struct tally *stacks)
{
	tally__sort(wakers);
	for (size_t i = 0; i < wakers->nr; i++) {
		const struct tally_entry *entry = &wakers->entries[i];

		sleep->count += entry->count;
		if (i >= STALL_MAX_WAKERS) {
			sleep->others_ns += entry->sum_ns;
			continue;
		}
		sleep->wakers[sleep->nr_wakers++] = (struct stall_waker){
			.kind = min_t(long, entry->key, WAKER__TASK),
			.task = entry->key < WAKER__TASK ? NULL :
				timeline->tasks[entry->key - WAKER__TASK],
			.count = entry->count,
			.slept_ns = entry->sum_ns,
			.last_ns = entry->last_ns,
		};
	}
	tally__sort(stacks);
	if (stacks->nr) {
		sleep->stack = timeline->stacks[stacks->entries[0].key];
		sleep->stack_ns = stacks->entries[0].sum_ns;
	}
}

static int inquiry__study_sleeps(const struct inquiry *inquiry, struct stall_account *account,
				 const struct stretches *stretches, enum span_kind kind, u32 depth)
{
	struct stall_sleep *sleep = &account->sleeps[kind - SPAN__BLOCKED];
	const struct lane *lane = &account->task->lane;
	struct tally wakers = {}, stacks = {};
	struct span span;
	int err;

	stretches__for_each_span(stretches, lane, &span) {
		if (span.kind != kind)
			continue;
		tally__add(&wakers, span.value, span__length(&span), span.end_ns);
		if (span.stack)
			tally__add(&stacks, span.stack, span__length(&span), span.end_ns);
	}
	stall_sleep__fill(sleep, inquiry->timeline, &wakers, &stacks);
	err = tally__exit(&wakers) | tally__exit(&stacks);

	for (u32 i = 0; !err && i < sleep->nr_wakers && depth < STALL_MAX_CHAIN; i++) {
		struct stall_waker *waker = &sleep->wakers[i];

		if (waker->task && waker->slept_ns >= inquiry->follow_ns)
			err = inquiry__follow(inquiry, lane, stretches, kind, waker, depth);
	}
	return err;
}

static struct stall_account *inquiry__account(const struct inquiry *inquiry,
					      const struct timeline_task *task,
					      const struct stretches *stretches, u32 depth)
{
	struct stall_account *account = zalloc(sizeof(*account));
	struct queue_study study = { .timeline = inquiry->timeline, .account = account };
	struct span span;
	int err;

	if (!account)
		return NULL;
	account->task = task;
	account->queue.prio = SCHED_PRIO_UNKNOWN;
	account->last_ns = stretches->items[stretches->nr - 1].to_ns;
	stretches__for_each_span(stretches, &task->lane, &span) {
		account->total_ns += span__length(&span);
		account->part_ns[span.kind] += span__length(&span);
		if (span.kind == SPAN__RUNNABLE)
			queue_study__add(&study, &span);
		else if (span.kind == SPAN__UNKNOWN)
			account->unknown_reason = span.value;
	}

	err = queue_study__finish(&study);
	for (enum span_kind kind = SPAN__BLOCKED; !err && kind < SPAN__NR_KINDS; kind++) {
		if (account->part_ns[kind])
			err = inquiry__study_sleeps(inquiry, account, stretches, kind, depth);
	}
	if (!err)
		return account;
	stall_account__delete(account);
	return NULL;
}

struct stall_account *stall_account__new(const struct timeline *timeline,
					 const struct timeline_task *task, u64 from_ns, u64 to_ns)
{
	struct inquiry inquiry = { timeline, (to_ns - from_ns) / FOLLOW_DIVISOR };
	struct stretch whole = { from_ns, to_ns };

	return inquiry__account(&inquiry, task, &(struct stretches){ &whole, 1 }, 0);
}

void stall_account__delete(struct stall_account *account)
{
	for (size_t i = 0; account && i < ARRAY_SIZE(account->sleeps); i++) {
		for (u32 j = 0; j < account->sleeps[i].nr_wakers; j++)
			stall_account__delete(account->sleeps[i].wakers[j].account);
	}
	free(account);
}
