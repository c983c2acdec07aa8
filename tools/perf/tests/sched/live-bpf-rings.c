// SPDX-License-Identifier: GPL-2.0
/* The BPF back end's rings, in the running kernel. */
#include <poll.h>
#include <sched.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/bpf_skel/sched_capture.h"
#include "util/live/session.h"
#include "lib/capture.h"
#include "lib/check.h"

#define HOUR_NS		(3600 * NSEC_PER_SEC)
#define ATTEMPTS	20

/* Counts one CPU's events from our first fork to our third. */
struct counter {
	struct sched_sink	sink;
	struct live_session	*session;
	u32			cpu;
	u32			forks;
	u64			events;
	u64			lost;
};

static int counter__event(struct sched_sink *sink, const struct sched_event *event)
{
	struct counter *counter = container_of(sink, struct counter, sink);

	if (event->cpu != counter->cpu)
		return 0;
	if (event->type == SCHED_EVENT__FORK &&
	    event->curr.tid == live_session__own_tid(counter->session))
		counter->forks++;
	if (counter->forks != 1 && counter->forks != 2)
		return 0;
	if (event->type == SCHED_EVENT__LOST)
		counter->lost += event->lost.count;
	else
		counter->events += event->type <= SCHED_EVENT__CRASH;
	return 0;
}

static int counter__open(struct counter *counter, u32 ring_pages)
{
	struct live_options options = {
		.capture = LIVE_CAPTURE__BPF,
		.ring_pages = ring_pages,
		.max_age_ns = HOUR_NS,
	};

	counter->sink.event = counter__event;
	counter->cpu = sched_getcpu();
	return capture__open(&options, &counter->session) ?:
	       live_session__start(counter->session, &counter->sink) ? TEST_FAIL : TEST_OK;
}

/* Each of the three ping-pongs begins with a fork. The second overruns the small ring. */
static int overrun(struct counter *small, struct counter *large)
{
	static const int round_trips[] = { 0, 1000, 0 };

	CHECK(!live_session__sync(small->session) && !live_session__sync(large->session));
	small->forks = small->events = small->lost = 0;
	large->forks = large->events = large->lost = 0;
	for (size_t i = 0; i < ARRAY_SIZE(round_trips); i++) {
		CHECK(!live_session__drain(small->session));
		capture__ping_pong(round_trips[i]);
	}
	CHECK(!live_session__sync(small->session) && !live_session__sync(large->session));
	CHECK_EQUAL(large->lost, 0);
	CHECK_EQUAL(small->forks, 3);
	CHECK(small->lost > 1000);
	CHECK_EQUAL(small->events + small->lost, large->events);
	return TEST_OK;
}

static int test__overrun(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	struct counter small = {}, large = {};
	int result;

	capture__pin(sched_getcpu());
	result = counter__open(&small, 4) ?: counter__open(&large, 512);
	if (result == TEST_OK) {
		/* Other programs can fill the small ring just as we fork. */
		for (int i = 0; i < ATTEMPTS && (result = overrun(&small, &large)); i++)
			pr_debug("trying again\n");
	}
	live_session__delete(small.session);
	live_session__delete(large.session);
	return result;
}

static int count_wakeups(struct live_session *session, u32 ring_slots)
{
	struct pollfd readable = { .fd = live_session__fd(session), .events = POLLIN };
	struct live_stats stats;
	u64 wakeups = 0;

	/* Each round is two switches or more, and an exit, which must not ring either. */
	for (u32 i = 0; i < ring_slots / 64; i++) {
		capture__ping_pong(32);
		if (poll(&readable, 1, 0) > 0) {
			wakeups++;
			CHECK(!live_session__drain(session));
		}
	}
	CHECK(!live_session__sync(session));
	live_session__stats(session, &stats);
	CHECK(wakeups > 0);
	/* An event takes up to five slots, and a bell may ring again while it is answered. */
	CHECK(wakeups * ring_slots / CAPTURE_DOORBELL_SHARE <= 2 * 5 * (stats.events + stats.lost));
	return TEST_OK;
}

static int test__doorbell(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	struct counter counter = {};
	u32 ring_slots = 8192;
	int result;

	capture__pin(sched_getcpu());
	result = counter__open(&counter, ring_slots * sizeof(union capture_slot) / page_size);
	result = result ?: count_wakeups(counter.session, ring_slots);
	live_session__delete(counter.session);
	return result;
}

static struct test_case cases[] = {
	TEST_CASE_REASON("What a full ring drops is counted exactly", overrun,
			 "needs root and BPF"),
	TEST_CASE_REASON("The reader wakes for a filling ring, not for an event", doorbell,
			 "needs root and BPF"),
	{ .name = NULL, }
};

struct test_suite suite__live_bpf_rings = {
	.desc = "live: BPF rings",
	.test_cases = cases,
};
