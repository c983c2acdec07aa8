// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <perf/event.h>
#include "util/debug.h"
#include "util/mutex.h"
#include "backend.h"
#include "priority.h"
#include "queue.h"
#include "session.h"
#include "standby.h"

/* A quarter of what the smallest default ring lasts. */
#define PERIOD_NS	(5 * NSEC_PER_MSEC)

struct live_standby {
	struct live_host	*host;
	struct live_backend	*backend;
	struct live_queue	*queue;
	int			timer_fd;
	pthread_t		thread;

	/* Guards these, and the host's queue, which is @spare for the time of a flush. */
	struct mutex		lock;
	struct live_queue	spare;
	int			err;
};

static void *live_standby__run(void *arg)
{
	struct live_standby *standby = arg;
	int priority = standby->host->options->realtime_priority;
	u64 ticks;

	/* Above the thread that flushes, whose CPU it may have to share. */
	live__hurry_this_thread(priority ? priority + 1 : 0);
	while (read(standby->timer_fd, &ticks, sizeof(ticks)) > 0 || errno == EINTR) {
		mutex_lock(&standby->lock);
		if (standby->host->queue == &standby->spare && !standby->err &&
		    live_queue__length(&standby->spare) < LIVE_STANDBY_MAX_EVENTS)
			standby->err = standby->backend->drain(standby->backend);
		mutex_unlock(&standby->lock);
	}
	return NULL;
}

static int live_standby__requeue(struct ordered_events *events, struct ordered_event *entry)
{
	struct live_standby *standby = container_of(events, struct live_standby, spare.events);
	struct live_stream *stream = live_queue__stream_of(entry);
	void *copy;
	int err;

	if (stream == &standby->spare.decoded)
		return live_queue__add_event(standby->queue, (const void *)entry->event);
	err = live_queue__reserve(standby->queue, stream, entry->timestamp,
				  entry->event->header.size, &copy);
	if (!err)
		memcpy(copy, entry->event, entry->event->header.size);
	return err;
}

/* Has the back end fill @queue, and the thread drain it every @period_ns, or never. */
static void live_standby__direct(struct live_standby *standby, struct live_queue *queue,
				 long period_ns)
{
	struct itimerspec timer = { { .tv_nsec = period_ns }, { .tv_nsec = period_ns } };

	mutex_lock(&standby->lock);
	standby->host->queue = queue;
	timerfd_settime(standby->timer_fd, 0, &timer, NULL);
	mutex_unlock(&standby->lock);
}

int live_standby__flush(struct live_standby *standby, u64 time_ns)
{
	int err;

	live_standby__direct(standby, &standby->spare, PERIOD_NS);
	err = live_queue__flush(standby->queue, time_ns);
	live_standby__direct(standby, standby->queue, 0);
	return err ?: standby->err ?: ordered_events__flush(&standby->spare.events, OE_FLUSH__TOP);
}

static void live_standby__free(struct live_standby *standby)
{
	if (standby->timer_fd >= 0)
		close(standby->timer_fd);
	live_queue__exit(&standby->spare);
	mutex_destroy(&standby->lock);
	free(standby);
}

int live_standby__new(struct live_host *host, struct live_backend *backend,
		      struct live_standby **standbyp)
{
	struct live_standby *standby = malloc(sizeof(*standby));
	int err;

	if (!standby)
		return -ENOMEM;
	*standby = (struct live_standby) { .host = host, .backend = backend, .queue = host->queue };
	ordered_events__init(&standby->spare.events, live_standby__requeue, NULL);
	mutex_init(&standby->lock);
	standby->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	err = standby->timer_fd < 0 ? errno :
	      pthread_create(&standby->thread, NULL, live_standby__run, standby);
	if (err) {
		pr_err("Cannot start a thread to empty the rings: %s\n", strerror(err));
		live_standby__free(standby);
		return -err;
	}
	*standbyp = standby;
	return 0;
}

void live_standby__delete(struct live_standby *standby)
{
	if (!standby)
		return;
	/* Outside a flush, its only cancellation point is the wait for the timer. */
	pthread_cancel(standby->thread);
	pthread_join(standby->thread, NULL);
	live_standby__free(standby);
}
