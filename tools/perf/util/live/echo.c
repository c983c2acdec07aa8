// SPDX-License-Identifier: GPL-2.0
#include <stddef.h>
#include <linux/time64.h>
#include "util/timehist/event.h"
#include "echo.h"

/* A task that is still busy this long after we woke it has work of its own. */
#define ECHO_NS	(20 * NSEC_PER_MSEC)

static struct live_echo_task *live_echo__find(struct live_echo *echo, s32 tid)
{
	for (u32 i = 0; i < echo->nr; i++) {
		if (echo->tasks[i].tid == tid)
			return &echo->tasks[i];
	}
	return NULL;
}

static void live_echo__forget(struct live_echo *echo, struct live_echo_task *task)
{
	if (task)
		*task = echo->tasks[--echo->nr];
}

static bool live_echo__is_us(const struct live_echo *echo, s32 own_pid, s32 tid)
{
	return tid > 0 && (tid == own_pid || tid == echo->writer_tid);
}

static bool live_echo__has(struct live_echo *echo, s32 own_pid, s32 tid)
{
	return live_echo__is_us(echo, own_pid, tid) || live_echo__find(echo, tid);
}

static void live_echo__wakeup(struct live_echo *echo, s32 own_pid, const struct sched_event *event)
{
	const struct live_echo_task *waker = live_echo__find(echo, event->curr.tid);
	struct live_echo_task *known = live_echo__find(echo, event->task.tid);
	struct live_echo_task woken = {
		.tid = event->task.tid,
		.depth = waker ? waker->depth + 1 : 1,
		.woken_ns = event->time_ns,
	};
	/* Our other thread writes nothing. What it wakes is the command. */
	bool by_writer = echo->writer_tid && event->curr.tid == echo->writer_tid;

	/* An interrupt is not the doing of the task that it lands on. */
	if (event->context != SCHED_CONTEXT__TASK || woken.depth > echo->depth ||
	    (!waker && !by_writer))
		live_echo__forget(echo, known);
	else if (known)
		*known = woken;
	else if (echo->nr < LIVE_ECHO_TASKS && !live_echo__is_us(echo, own_pid, woken.tid))
		echo->tasks[echo->nr++] = woken;
}

bool live_echo__event(struct live_echo *echo, s32 own_pid, const struct sched_event *event)
{
	for (u32 i = echo->nr; i--;) {
		if (event->time_ns > echo->tasks[i].woken_ns + ECHO_NS)
			live_echo__forget(echo, &echo->tasks[i]);
	}

	switch (event->type) {
	case SCHED_EVENT__SWITCH:
		/* An idle period has its row when it ends, which is the next task's doing. */
		return live_echo__has(echo, own_pid, event->curr.tid ?: event->task.tid);
	case SCHED_EVENT__WAKEUP:
		live_echo__wakeup(echo, own_pid, event);
		return live_echo__has(echo, own_pid, event->task.tid);
	case SCHED_EVENT__MIGRATE:
		return live_echo__has(echo, own_pid, event->task.tid);
	case SCHED_EVENT__TASK:
		if (own_pid > 0 && event->task.tgid == own_pid && event->task.tid != own_pid)
			echo->writer_tid = event->task.tid;
		return false;
	default:
		return false;
	}
}
