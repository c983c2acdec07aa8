// SPDX-License-Identifier: GPL-2.0
/* The queue against a model: an array, a stable sort, and each flush mode's limit. */
#include <errno.h>
#include <limits.h>
#include <linux/kernel.h>
#include <perf/event.h>
#include "util/ordered-events.h"
#include "lib/check.h"
#include "lib/random.h"

#define NR_EVENTS	6000
#define NR_SEEDS	40
#define SLAB_SIZE	(64 * 1024)

struct item {
	struct perf_event_header	header;
	u64				time;
	u32				serial;
};

struct rig {
	struct ordered_events	queue;
	struct random		random;
	/* In the order of queueing. A borrowed event is the item itself. */
	struct item		items[NR_EVENTS];
	u32			nr_items;
	/* The model: what is queued, by serial, and its own view of the watermarks. */
	u32			pending[NR_EVENTS];
	u32			nr_pending;
	u64			next_flush;
	u64			last_flush;
	u32			nr_late;
	u32			delivered[NR_EVENTS];
	u32			nr_delivered;
	/* The callback fails once, when it has delivered this many. */
	u32			fail_at;
	bool			mangled;
	u64			record[(USHRT_MAX + 1) / sizeof(u64)];
};

static const char * const paths[] = { "one", "two" };

static const char *path_of(u32 serial)
{
	return paths[serial / 100 % ARRAY_SIZE(paths)];
}

static int rig__deliver(struct ordered_events *queue, struct ordered_event *event)
{
	struct rig *rig = queue->data;
	const struct item *item = (const void *)event->event;
	const u8 *bytes = (const void *)item;

	if (rig->nr_delivered == rig->fail_at) {
		rig->fail_at = UINT_MAX;
		return -EIO;
	}
	rig->mangled |= event->timestamp != item->time || event->file_offset != item->serial ||
			event->file_path != path_of(item->serial) ||
			(item->header.size > sizeof(*item) &&
			 bytes[item->header.size - 1] != (u8)item->serial);
	rig->delivered[rig->nr_delivered++] = item->serial;
	return 0;
}

static void rig__init(struct rig *rig, u32 seed)
{
	memset(rig, 0, sizeof(*rig));
	rig->random = random__new(seed);
	rig->fail_at = UINT_MAX;
	ordered_events__init(&rig->queue, rig__deliver, rig);
}

/* A copy comes from a buffer that is overwritten at once, as a ring is. */
static int rig__queue(struct rig *rig, u64 time, u16 size)
{
	u32 serial = rig->nr_items++;
	struct item *item = &rig->items[serial];
	void *event = item;
	int err;

	*item = (struct item) { { .size = sizeof(*item) }, time, serial };
	if (rig->queue.copy_on_queue) {
		item->header.size = size;
		event = memcpy(memset(rig->record, serial, size), item, sizeof(*item));
	}
	err = ordered_events__queue(&rig->queue, event, time, serial, path_of(serial));
	memset(rig->record, 0xff, size);
	rig->pending[rig->nr_pending++] = serial;
	rig->nr_late += time < rig->last_flush;
	return err;
}

static int compare_serials(const void *left, const void *right, void *context)
{
	const struct item *items = context, *a = &items[*(u32 *)left], *b = &items[*(u32 *)right];

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return a->serial < b->serial ? -1 : 1;
}

static u64 model__limit(struct rig *rig, enum oe_flush how, u64 time, u64 first, u64 last)
{
	u32 newest = rig->nr_items - 1;

	if (how == OE_FLUSH__FINAL || how == OE_FLUSH__TOP)
		return ULLONG_MAX;
	if (how != OE_FLUSH__HALF)
		return how == OE_FLUSH__TIME ? time : rig->next_flush;
	for (u32 i = 0; i < rig->nr_pending; i++) {
		if (rig->pending[i] == newest)
			last = rig->items[newest].time;
	}
	return first + (last - first) / 2;
}

static int rig__flush(struct rig *rig, enum oe_flush how, u64 time)
{
	u32 start = rig->nr_delivered, nr = 0;
	u64 first = 0, last = 0;

	qsort_r(rig->pending, rig->nr_pending, sizeof(*rig->pending), compare_serials, rig->items);
	if (rig->nr_pending) {
		first = rig->items[rig->pending[0]].time;
		last = rig->items[rig->pending[rig->nr_pending - 1]].time;
		rig->next_flush = model__limit(rig, how, time, first, last);
	}
	while (nr < rig->nr_pending && rig->items[rig->pending[nr]].time <= rig->next_flush)
		rig->last_flush = rig->items[rig->pending[nr++]].time;
	if (rig->nr_pending && how == OE_FLUSH__ROUND)
		rig->next_flush = last;

	CHECK_EQUAL(ordered_events__first_time(&rig->queue), first);
	CHECK_EQUAL(how == OE_FLUSH__TIME ? ordered_events__flush_time(&rig->queue, time) :
					    ordered_events__flush(&rig->queue, how), 0);
	CHECK_EQUAL(rig->nr_delivered - start, nr);
	CHECK(!memcmp(rig->delivered + start, rig->pending, nr * sizeof(*rig->pending)));
	rig->nr_pending -= nr;
	memmove(rig->pending, rig->pending + nr, rig->nr_pending * sizeof(*rig->pending));

	CHECK(!rig->mangled);
	CHECK_EQUAL(rig->queue.nr_events, rig->nr_pending);
	CHECK_EQUAL(rig->queue.nr_unordered_events, rig->nr_late);
	CHECK_EQUAL(ordered_events__last_flush_time(&rig->queue), rig->last_flush);
	return TEST_OK;
}

/* Mostly rising, with ties; some seeds have times all over the 64 bits. */
static u64 next_time(struct random *random, u64 time, u32 seed)
{
	if (seed % 8 == 7)
		return ((u64)random__below(random, 1U << 31) << 33) + 1;
	if (!random__below(random, 50))
		return time - min_t(u64, time - 1, random__below(random, 20));
	return time + random__below(random, 4);
}

static u16 next_size(struct random *random)
{
	if (!random__below(random, 500))
		return USHRT_MAX - random__below(random, 64);
	return sizeof(struct item) + random__below(random, 200);
}

/* Rings drained in turn, with a flush of one of the @modes (a mask) now and then. */
static int run_rings(struct rig *rig, u32 seed, u32 modes)
{
	u32 nr_rings = 1 + random__below(&rig->random, seed % 2 ? 300 : 4);
	u64 now = 1000;

	ordered_events__set_copy_on_queue(&rig->queue, seed % 3);
	while (rig->nr_items < NR_EVENTS) {
		enum oe_flush how;

		for (u32 ring = 0; ring < nr_rings; ring++) {
			u32 nr = random__below(&rig->random, 2 + 400 / nr_rings);
			u64 time = now + random__below(&rig->random, 10);

			for (; nr && rig->nr_items < NR_EVENTS; nr--) {
				time = next_time(&rig->random, time, seed);
				CHECK_EQUAL(rig__queue(rig, time, next_size(&rig->random)), 0);
			}
		}
		now += random__below(&rig->random, 100);
		do {
			how = random__below(&rig->random, OE_FLUSH__TIME + 1);
		} while (!(modes & 1 << how));
		CHECK_EQUAL(rig__flush(rig, how, now), TEST_OK);
	}
	return seed % 5 ? rig__flush(rig, OE_FLUSH__FINAL, 0) : TEST_OK;
}

static int with_rig(int (*test)(struct rig *rig, u32 seed, u32 modes), u32 nr_seeds, u32 modes)
{
	struct rig *rig = malloc(sizeof(*rig));
	int result = rig ? TEST_OK : TEST_FAIL;

	for (u32 seed = 0; seed < nr_seeds && result == TEST_OK; seed++) {
		pr_debug("seed %u, modes %#x\n", seed, modes);
		rig__init(rig, seed);
		result = test(rig, seed, modes);
		ordered_events__free(&rig->queue);
	}
	free(rig);
	return result;
}

static int test__each_mode(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	for (int how = OE_FLUSH__NONE; how <= OE_FLUSH__TIME; how++)
		CHECK_EQUAL(with_rig(run_rings, NR_SEEDS / 4, 1 << how), TEST_OK);
	return TEST_OK;
}

static int test__mixed_modes(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	return with_rig(run_rings, NR_SEEDS, ~0U);
}

static int run_failure(struct rig *rig, u32 seed, u32 modes __maybe_unused)
{
	u32 fail_at = seed * 37;

	ordered_events__set_copy_on_queue(&rig->queue, true);
	for (u32 i = 0; i < 1000; i++)
		CHECK_EQUAL(rig__queue(rig, 1 + i % 100 * 10 + i / 100, 400), 0);
	rig->fail_at = fail_at;
	CHECK_EQUAL(ordered_events__flush(&rig->queue, OE_FLUSH__FINAL), -EIO);
	CHECK_EQUAL(rig->queue.nr_events, 1000 - fail_at);
	CHECK_EQUAL(ordered_events__first_time(&rig->queue), 1 + fail_at);

	CHECK_EQUAL(ordered_events__flush(&rig->queue, OE_FLUSH__FINAL), 0);
	CHECK_EQUAL(rig->nr_delivered, 1000);
	for (u32 i = 0; i < 1000; i++)
		CHECK_EQUAL(rig->items[rig->delivered[i]].time, 1 + i);
	CHECK(!rig->mangled);
	return TEST_OK;
}

static int test__failure(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	return with_rig(run_failure, 27, 0);
}

static int run_limit(struct rig *rig, u32 seed, u32 modes __maybe_unused)
{
	u64 limit = (1 + seed) * SLAB_SIZE;

	ordered_events__set_copy_on_queue(&rig->queue, true);
	ordered_events__set_alloc_size(&rig->queue, SLAB_SIZE - 1);
	CHECK_EQUAL(rig__queue(rig, 1, 200), -ENOMEM);

	ordered_events__set_alloc_size(&rig->queue, limit);
	for (u32 i = 1; i < NR_EVENTS; i++) {
		CHECK_EQUAL(rig__queue(rig, i, 200), 0);
		CHECK(rig->queue.cur_alloc_size <= limit);
	}
	CHECK(rig->nr_delivered > NR_EVENTS / 2);
	CHECK_EQUAL(ordered_events__flush(&rig->queue, OE_FLUSH__FINAL), 0);
	CHECK_EQUAL(rig->nr_delivered, NR_EVENTS - 1);
	for (u32 i = 1; i < NR_EVENTS; i++)
		CHECK_EQUAL(rig->delivered[i - 1], i);
	CHECK(!rig->mangled);
	return TEST_OK;
}

static int test__limit(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	return with_rig(run_limit, 4, 0);
}

static int run_watermarks(struct rig *rig, u32 seed __maybe_unused, u32 modes __maybe_unused)
{
	union perf_event *event = (void *)rig->items;

	CHECK_EQUAL(ordered_events__queue(&rig->queue, event, 0, 0, NULL), -ETIME);
	CHECK_EQUAL(rig__queue(rig, 10, 0), 0);
	CHECK_EQUAL(ordered_events__queue(&rig->queue, event, 0, 0, path_of(0)), -ETIME);
	CHECK_EQUAL(ordered_events__queue(&rig->queue, event, ULLONG_MAX, 0, path_of(0)), -ETIME);

	ordered_events__skip(&rig->queue, 30);
	CHECK_EQUAL(ordered_events__flush(&rig->queue, OE_FLUSH__ROUND), 0);
	CHECK_EQUAL(rig->nr_delivered, 0);
	CHECK_EQUAL(rig__queue(rig, 20, 0), 0);
	CHECK_EQUAL(rig__queue(rig, 40, 0), 0);
	CHECK_EQUAL(ordered_events__flush(&rig->queue, OE_FLUSH__ROUND), 0);
	CHECK_EQUAL(rig->nr_delivered, 2);

	ordered_events__reinit(&rig->queue);
	CHECK_EQUAL(rig__queue(rig, 5, 0), 0);
	CHECK_EQUAL(ordered_events__flush(&rig->queue, OE_FLUSH__FINAL), 0);
	CHECK_EQUAL(rig->nr_delivered, 3);
	CHECK_EQUAL(rig->delivered[2], 3);
	return TEST_OK;
}

static int test__watermarks(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	return with_rig(run_watermarks, 1, 0);
}

static struct test_case cases[] = {
	TEST_CASE("Each flush mode delivers what a stable sort would", each_mode),
	TEST_CASE("So does any mixture of modes", mixed_modes),
	TEST_CASE("A failed delivery loses nothing", failure),
	TEST_CASE("Memory stays within the limit", limit),
	TEST_CASE("Skipped events move the rounds; timeless ones are refused", watermarks),
	{ .name = NULL, }
};

struct test_suite suite__ordered_events = {
	.desc = "ordered-events: against a stable sort",
	.test_cases = cases,
};
