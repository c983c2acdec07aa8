// SPDX-License-Identifier: GPL-2.0
/* Rings on their way through the queue, with the kernel's side played by the test. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/socket.h>
#include <linux/kernel.h>
#include <perf/event.h>
#include "lib/check.h"
#include "lib/random.h"
#include "util/live/perf-stream.h"
#include "util/timehist/source.h"

#define RING_BYTES	4096
#define MAX_WORDS	40
#define NR_RINGS		3

/* Word i of the payload is time + i, so that a record shows whether it is whole. */
struct numbered {
	struct perf_event_header	header;
	u64				ids;
	u64				time;
	u64				payload[MAX_WORDS];
};

struct fake_cpu {
	struct perf_stream		stream;
	struct bench			*bench;
	struct perf_event_mmap_page	control;
	u64				data[RING_BYTES / sizeof(u64)];
	/* The stream reads the event's counts from the first of these. */
	int				counts[2];
	u64				unannounced;
	u64				dropped;
	u64				reported;
	u64				last_lost_ns;
};

struct bench {
	struct sched_sink	sink;
	struct live_queue	queue;
	struct fake_cpu		cpus[NR_RINGS];
	u64			now_ns;
	u64			written;
	u64			delivered;
	u64			delivered_ns;
};

static void fake_cpu__append(struct fake_cpu *cpu, const void *record, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((u8 *)cpu->data)[cpu->control.data_head++ % RING_BYTES] = ((const u8 *)record)[i];
}

/* As __perf_output_begin() does, a loss is announced only along with a record that fits. */
static void fake_cpu__write(struct fake_cpu *cpu, u32 words)
{
	u64 time_ns = ++cpu->bench->now_ns;
	struct numbered record = {
		.header = { PERF_RECORD_SAMPLE, 0, offsetof(struct numbered, payload) + 8 * words },
		.time = time_ns,
	};
	struct {
		struct perf_event_header header;
		u64 id, lost, ids, time;
	} lost = { { PERF_RECORD_LOST, 0, sizeof(lost) }, 0, cpu->unannounced, 0, time_ns + 1 };
	size_t size = record.header.size + (cpu->unannounced ? sizeof(lost) : 0);

	if (cpu->control.data_head - cpu->control.data_tail + size >= RING_BYTES) {
		cpu->unannounced++;
		cpu->dropped++;
		return;
	}
	for (u32 i = 0; i < words; i++)
		record.payload[i] = time_ns + i;
	if (cpu->unannounced)
		fake_cpu__append(cpu, &lost, sizeof(lost));
	cpu->unannounced = 0;
	fake_cpu__append(cpu, &record, record.header.size);
	cpu->bench->written++;
}

static int fake_cpu__drain(struct fake_cpu *cpu, bool kernel_counts)
{
	u64 counts[2] = { 0, cpu->dropped };
	size_t size = kernel_counts ? sizeof(counts) : sizeof(counts[0]);
	int err;

	if (write(cpu->counts[1], counts, size) < 0)
		return -errno;
	err = perf_stream__drain(&cpu->stream, &cpu->bench->queue);
	recv(cpu->counts[0], counts, sizeof(counts), MSG_DONTWAIT);
	return err;
}

static int check_record(struct live_stream *stream, const void *data, u64 time_ns)
{
	struct bench *bench = container_of(stream, struct fake_cpu, stream.records)->bench;
	const struct numbered *record = data;
	size_t words = (record->header.size - offsetof(struct numbered, payload)) / 8;

	CHECK(time_ns > bench->delivered_ns);
	CHECK_EQUAL(record->time, time_ns);
	for (size_t i = 0; i < words; i++)
		CHECK_EQUAL(record->payload[i], time_ns + i);
	bench->delivered_ns = time_ns;
	bench->delivered++;
	return 0;
}

static int count_loss(struct sched_sink *sink, const struct sched_event *event)
{
	struct bench *bench = container_of(sink, struct bench, sink);

	CHECK_EQUAL(event->type, SCHED_EVENT__LOST);
	CHECK(event->lost.count > 0);
	bench->cpus[event->cpu].reported += event->lost.count;
	bench->cpus[event->cpu].last_lost_ns = bench->delivered_ns;
	return 0;
}

static int with_bench(int (*test)(struct bench *bench))
{
	struct bench *bench = calloc(1, sizeof(*bench));
	int result;

	CHECK(bench);
	bench->sink.event = count_loss;
	live_queue__init(&bench->queue, &bench->sink);
	for (u32 i = 0; i < NR_RINGS; i++) {
		struct fake_cpu *cpu = &bench->cpus[i];

		CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, cpu->counts));
		cpu->bench = bench;
		cpu->stream = (struct perf_stream) {
			.records.deliver = check_record,
			.ring = { &cpu->control, (u8 *)cpu->data, RING_BYTES, NULL },
			.cpu = i,
			.record_bytes = sizeof(struct numbered),
			.time_offset = offsetof(struct numbered, time),
			.fds = cpu->counts,
			.nr_fds = 1,
		};
	}
	result = test(bench);
	for (u32 i = 0; i < NR_RINGS; i++) {
		close(bench->cpus[i].counts[0]);
		close(bench->cpus[i].counts[1]);
	}
	live_queue__exit(&bench->queue);
	free(bench);
	return result;
}

static int bench__flush_all(struct bench *bench)
{
	return live_queue__flush(&bench->queue, ~0ULL - 1);
}

/* Nothing is delivered until the end, by when each byte of each ring was reused many times. */
static int random_bursts(struct bench *bench)
{
	struct random random = random__new(1);

	for (int round = 0; round < 2000; round++) {
		for (u32 n = random__below(&random, 120); n; n--)
			fake_cpu__write(&bench->cpus[random__below(&random, NR_RINGS)],
					random__below(&random, MAX_WORDS + 1));
		CHECK(!fake_cpu__drain(&bench->cpus[random__below(&random, NR_RINGS)], true));
	}
	for (u32 i = 0; i < NR_RINGS; i++)
		CHECK(!fake_cpu__drain(&bench->cpus[i], true));
	CHECK(!bench__flush_all(bench));

	CHECK(bench->written > 10000);
	CHECK_EQUAL(bench->delivered, bench->written);
	for (u32 i = 0; i < NR_RINGS; i++) {
		CHECK(bench->cpus[i].dropped > 0);
		CHECK_EQUAL(bench->cpus[i].reported, bench->cpus[i].dropped);
	}
	return TEST_OK;
}

/* Records of 64 bytes: 63 fit, as the last byte of a ring is never used. */
static void overflow(struct fake_cpu *cpu)
{
	for (int i = 0; i < 100; i++)
		fake_cpu__write(cpu, 5);
}

static int silent_loss(struct bench *bench)
{
	struct fake_cpu *cpu = &bench->cpus[1];

	overflow(cpu);
	CHECK(!fake_cpu__drain(cpu, true) && !bench__flush_all(bench));
	CHECK_EQUAL(bench->delivered, 63);
	CHECK_EQUAL(cpu->reported, 37);

	/* The kernel's own word of it comes now, and adds nothing. */
	fake_cpu__write(cpu, 5);
	CHECK(!fake_cpu__drain(cpu, true) && !bench__flush_all(bench));
	CHECK_EQUAL(bench->delivered, 64);
	CHECK_EQUAL(cpu->reported, 37);
	return TEST_OK;
}

static int announced_loss(struct bench *bench)
{
	struct fake_cpu *cpu = &bench->cpus[0];

	overflow(cpu);
	CHECK(!fake_cpu__drain(cpu, false));
	fake_cpu__write(cpu, 5);
	CHECK(!fake_cpu__drain(cpu, false) && !bench__flush_all(bench));
	CHECK_EQUAL(bench->delivered, 64);
	CHECK_EQUAL(cpu->reported, 37);
	CHECK_EQUAL(cpu->last_lost_ns, 63);
	return TEST_OK;
}

static int bad_size(struct bench *bench)
{
	struct fake_cpu *cpu = &bench->cpus[0];
	struct perf_event_header *header = (void *)cpu->data;

	fake_cpu__write(cpu, 1);
	header->size = 0;
	CHECK_EQUAL(fake_cpu__drain(cpu, true), -EBADMSG);
	header->size = 40;
	CHECK_EQUAL(fake_cpu__drain(cpu, true), -EBADMSG);
	return TEST_OK;
}

#define BENCH_CASE(name)								\
static int test__##name(struct test_suite *t __maybe_unused, int subtest __maybe_unused) \
{											\
	return with_bench(name);							\
}

BENCH_CASE(random_bursts)
BENCH_CASE(silent_loss)
BENCH_CASE(announced_loss)
BENCH_CASE(bad_size)

static struct test_case cases[] = {
	TEST_CASE("Wrapped and reused rings give whole records, in order", random_bursts),
	TEST_CASE("A loss that no record follows is counted, once", silent_loss),
	TEST_CASE("A LOST record alone gives the count and the place", announced_loss),
	TEST_CASE("An impossible record size is an error", bad_size),
	{ .name = NULL, }
};

struct test_suite suite__live_stream = {
	.desc = "live: rings and losses",
	.test_cases = cases,
};
