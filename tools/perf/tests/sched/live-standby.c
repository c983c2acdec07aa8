// SPDX-License-Identifier: GPL-2.0
/* A sink that stalls, and a back end that yields numbered records whenever it is drained. */
#include <semaphore.h>
#include <time.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "lib/check.h"
#include "util/live/backend.h"
#include "util/live/queue.h"
#include "util/live/session.h"
#include "util/live/standby.h"

#define PATIENCE_SECONDS	60
#define NR_DRAINS		4
/* The last of each drain is a loss. */
#define EVENTS_PER_DRAIN	(LIVE_STANDBY_MAX_EVENTS / NR_DRAINS)

struct numbered {
	struct perf_event_header	header;
	u64				time_ns;
};

struct rig {
	struct live_host	host;
	struct live_backend	backend;
	struct live_queue	queue;
	struct live_stream	stream;
	struct sched_sink	sink;
	sem_t			drained;
	u64			queued_ns;
	u64			delivered_ns;
};

static int rig__drain(struct live_backend *backend)
{
	struct rig *rig = container_of(backend, struct rig, backend);
	struct sched_event loss;

	for (int i = 1; i < EVENTS_PER_DRAIN; i++) {
		struct numbered record = { { .size = sizeof(record) }, ++rig->queued_ns };
		void *copy;

		REQUIRE(!live_queue__reserve(rig->host.queue, &rig->stream, record.time_ns,
					     sizeof(record), &copy));
		memcpy(copy, &record, sizeof(record));
	}
	loss = live__loss(0, 1, ++rig->queued_ns);
	REQUIRE(!live_queue__add_event(rig->host.queue, &loss));
	return sem_post(&rig->drained);
}

static int rig__record(struct live_stream *stream, const void *record, u64 time_ns)
{
	struct rig *rig = container_of(stream, struct rig, stream);

	CHECK_EQUAL(time_ns, ++rig->delivered_ns);
	CHECK_EQUAL(((const struct numbered *)record)->time_ns, time_ns);
	return 0;
}

/* The first loss holds up the flush until the second queue is full, and a while longer. */
static int rig__loss(struct sched_sink *sink, const struct sched_event *event)
{
	struct rig *rig = container_of(sink, struct rig, sink);
	struct timespec deadline = { .tv_sec = time(NULL) + PATIENCE_SECONDS };

	CHECK_EQUAL(event->time_ns, ++rig->delivered_ns);
	if (event->time_ns != EVENTS_PER_DRAIN)
		return 0;
	for (int i = 0; i < 1 + NR_DRAINS; i++)
		CHECK(!sem_timedwait(&rig->drained, &deadline));
	return nanosleep(&(struct timespec) { .tv_nsec = 50000000 }, NULL);
}

static int stall_once(struct rig *rig, struct live_standby *standby)
{
	CHECK(!rig__drain(&rig->backend));
	CHECK(!live_standby__flush(standby, rig->queued_ns));
	CHECK_EQUAL(rig->delivered_ns, EVENTS_PER_DRAIN);
	CHECK(rig->host.queue == &rig->queue);
	CHECK(!live_queue__flush(&rig->queue, rig->queued_ns));
	CHECK_EQUAL(rig->delivered_ns, EVENTS_PER_DRAIN + LIVE_STANDBY_MAX_EVENTS);
	return TEST_OK;
}

static int test__stall(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	struct live_options options = {};
	struct rig rig = {
		.host = { .options = &options, .queue = &rig.queue },
		.backend.drain = rig__drain,
		.stream.deliver = rig__record,
		.sink.event = rig__loss,
	};
	struct live_standby *standby;
	int result;

	sem_init(&rig.drained, /*pshared=*/0, 0);
	live_queue__init(&rig.queue, &rig.sink);
	CHECK(!live_standby__new(&rig.host, &rig.backend, &standby));
	result = stall_once(&rig, standby);
	live_standby__delete(standby);
	live_queue__exit(&rig.queue);
	return result;
}

static struct test_case cases[] = {
	TEST_CASE("Rings are emptied meanwhile, in order and up to a limit", stall),
	{ .name = NULL, }
};

struct test_suite suite__live_standby = {
	.desc = "live: a delivery that stalls",
	.test_cases = cases,
};
