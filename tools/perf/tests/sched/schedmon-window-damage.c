// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include "util/event.h"
#include "util/schedmon/decoder.h"
#include "util/schedmon/store.h"
#include "lib/check.h"
#include "lib/random.h"
#include "lib/window-rig.h"

static struct window_load small_load(u64 nr_events, struct seen *want)
{
	return (struct window_load) {
		.synth = {
			.seed = 7, .nr_cpus = 4, .nr_tasks = 60, .nr_events = nr_events,
			.losses = true,
		},
		.limits = { .keep_ns = 3600 * NSEC_PER_SEC, .max_bytes = WINDOW_MIN_BYTES },
		.varied = true,
		.seen = want,
	};
}

static int flip(int fd, off_t offset, u8 bits)
{
	u8 byte;

	CHECK_EQUAL(pread(fd, &byte, 1, offset), 1);
	byte ^= bits;
	CHECK_EQUAL(pwrite(fd, &byte, 1, offset), 1);
	return TEST_OK;
}

/* A byte of @record's header, or else of its payload. */
static off_t pick_byte(const struct store *store, const struct store_record *record, bool header,
		       struct random *random)
{
	u64 position = record->position + (header ? random__below(random, sizeof(*record)) :
		       sizeof(*record) + random__below(random, record->payload_bytes));

	return store->header.ring_offset + position % store->header.ring_bytes;
}

static int torn_chunks(void)
{
	struct random random = random__new(1);
	struct store_snapshot snapshot;
	struct seen want, got;
	struct window_load load = small_load(70000, &want);
	struct store store;

	CHECK_EQUAL(seen__init(&want) ?: window_load__run(&load), 0);
	CHECK_EQUAL(store__open(&store, AT_FDCWD, "window", true), 0);
	CHECK_EQUAL(store__snapshot(&store, 0, 0, &snapshot), 0);
	CHECK(store.state.tail);

	for (size_t i = 0; i < 60; i++) {
		/* The oldest and the newest record, and then any. */
		size_t index = i < 4 ? i / 2 * (snapshot.nr - 1) :
			random__below(&random, snapshot.nr);
		const struct store_record *record = &snapshot.copies[index].record;
		off_t offset = pick_byte(&store, record, i % 2, &random);
		long held = store.state.total_events - snapshot.copies[0].record.events_before;
		u8 bits = 1 + random__below(&random, 255);
		long matched;

		CHECK_EQUAL(flip(store.fd, offset, bits), TEST_OK);
		CHECK_EQUAL(seen__read_window(&got, NULL), -EBADMSG);
		CHECK_EQUAL(got.stats.damaged_chunks, 1);
		matched = seen__match(&got, &want);
		CHECK(matched <= held - record->nr_events + 2 && matched > held * 7 / 8);
		seen__exit(&got);
		CHECK_EQUAL(flip(store.fd, offset, bits), TEST_OK);
	}
	store_snapshot__exit(&snapshot);
	store__close(&store);
	seen__exit(&want);
	return TEST_OK;
}

static int damaged_front(void)
{
	struct seen want, got;
	struct window_load load = small_load(5000, &want);
	struct stat st;
	int fd;

	CHECK_EQUAL(seen__init(&want) ?: window_load__run(&load), 0);
	fd = open("window", O_RDWR);
	for (off_t offset = 0; offset < 2048; offset += offset < 80 ? 1 : 13) {
		bool is_version = offset / 4 == offsetof(struct store_header, version) / 4;
		int want_err = is_version ? -EPROTO : offset < (off_t)sizeof(struct store_header) ?
			       -EBADMSG : 0;

		/* One copy of the state is enough. */
		CHECK_EQUAL(flip(fd, offset, 0x40), TEST_OK);
		CHECK_EQUAL(seen__read_window(&got, NULL), want_err);
		CHECK(want_err || seen__match(&got, &want) > 3000);
		seen__exit(&got);
		CHECK_EQUAL(flip(fd, offset, 0x40), TEST_OK);
	}

	CHECK_EQUAL(fstat(fd, &st), 0);
	for (off_t size = st.st_size - 9; size >= 0; size -= 997) {
		CHECK_EQUAL(ftruncate(fd, size), 0);
		CHECK_EQUAL(seen__read_window(&got, NULL), -EBADMSG);
		CHECK(seen__match(&got, &want) >= 0);
		seen__exit(&got);
	}
	close(fd);
	seen__exit(&want);
	return TEST_OK;
}

static bool actor_is_valid(const struct sched_actor *actor)
{
	return actor->tid >= -1 && actor->tid < SCHED_TID_LIMIT && actor->tgid >= -1 &&
	       actor->tgid < SCHED_TID_LIMIT && (!actor->comm || !actor->comm[SCHED_COMM_LEN - 1]);
}

static int check_limits(struct sched_sink *sink __maybe_unused, const struct sched_event *event)
{
	bool valid = event->type < SCHED_EVENT__NR_TYPES && event->cpu < SCHED_CPU_LIMIT &&
		     event->context <= SCHED_CONTEXT__HARDIRQ && actor_is_valid(&event->curr) &&
		     actor_is_valid(&event->task);

	if (event->type == SCHED_EVENT__MIGRATE)
		valid &= (event->migrate.orig_cpu | event->migrate.dest_cpu) < SCHED_CPU_LIMIT;
	if (event->type == SCHED_EVENT__WAKEUP)
		valid &= event->wakeup.target_cpu + 1U <= SCHED_CPU_LIMIT;
	if (event->type == SCHED_EVENT__CPU_OFF)
		valid &= event->off.reason < SCHED_OFF__NR_REASONS;
	return valid ? 0 : -EDOM;
}

/* Changes a few bytes of the columns that @copy has, below its checksum and its compression. */
static size_t mutate(struct decoder *decoder, const struct store_copy *copy, struct random *random,
		     u8 *out, size_t out_size)
{
	struct varint_reader in = {
		.at = copy->payload, .end = copy->payload + copy->record.payload_bytes,
	};
	size_t size = varint_reader__get(&in), prefix = in.at - (const u8 *)copy->payload;
	u8 *plain;

	segment_reader__unpack(&decoder->segment, copy->payload, copy->record.payload_bytes);
	plain = decoder->segment.plain.data;
	for (u32 n = 1 + random__below(random, 3); n; n--)
		plain[random__below(random, size)] = random__below(random, 256);
	memcpy(out, copy->payload, prefix);
	return prefix + ZSTD_compress(out + prefix, out_size - prefix, plain, size, -5);
}

static int any_columns(void)
{
	struct sched_sink sink = { .event = check_limits };
	struct decoder *decoder = zalloc(sizeof(*decoder));
	struct window_load load = small_load(3000, NULL);
	struct random random = random__new(2);
	struct store_snapshot snapshot;
	static u8 packed[1 << 16];
	struct store store;
	u32 refused = 0;

	load.synth.churn = true;
	CHECK(decoder);
	CHECK_EQUAL(window_load__run(&load), 0);
	CHECK_EQUAL(store__open(&store, AT_FDCWD, "window", false), 0);
	CHECK_EQUAL(store__snapshot(&store, 0, 0, &snapshot), 0);
	decoder->sink = &sink;
	decoder->end_ns = -1;
	for (int i = 0; i < 3000; i++) {
		size_t size = mutate(decoder, snapshot.copies, &random, packed, sizeof(packed));
		int err;

		decoder->covering = false;
		decoder__start_chunk(decoder, 0);
		err = decoder__segment(decoder, packed, size);
		CHECK(!err || err == -EBADMSG);
		refused += !!err;
	}
	CHECK(refused > 300 && refused < 3000);
	store_snapshot__exit(&snapshot);
	store__close(&store);
	decoder__exit(decoder);
	free(decoder);
	return TEST_OK;
}

#define NR_READERS	2
#define RACE_EVENTS	400000

/* How far the writer has got. */
static u64 *progress;

static void publish_progress(struct window_writer *writer __maybe_unused, u64 nr_events)
{
	__atomic_store_n(progress, nr_events, __ATOMIC_RELEASE);
}

static int read_truly(const struct seen *want, struct window_stats *stats)
{
	struct seen got;

	CHECK_EQUAL(seen__read_window(&got, NULL), 0);
	CHECK(seen__match(&got, want) >= (long)got.stats.events);
	*stats = got.stats;
	seen__exit(&got);
	return TEST_OK;
}

static int read_until_down(const struct seen *want)
{
	struct window_stats stats;

	do
		CHECK_EQUAL(read_truly(want, &stats), TEST_OK);
	while (!stats.recorder_down);
	return TEST_OK;
}

static void wait_for_progress(pid_t writer, u64 nr_events)
{
	siginfo_t ended = {};

	while (__atomic_load_n(progress, __ATOMIC_ACQUIRE) < nr_events && !ended.si_pid) {
		usleep(200);
		waitid(P_PID, writer, &ended, WEXITED | WNOHANG | WNOWAIT);
	}
}

static int race(const struct seen *want, u64 kill_at)
{
	struct window_load load = small_load(RACE_EVENTS, NULL);
	pid_t writer, readers[NR_READERS];
	struct window_stats stats;
	int status;

	*progress = 0;
	load.step = publish_progress;
	writer = fork();
	CHECK(writer >= 0);
	if (!writer)
		_exit(!!window_load__run(&load));
	wait_for_progress(writer, 5000);
	for (int i = 0; i < NR_READERS; i++) {
		readers[i] = fork();
		if (!readers[i])
			_exit(read_until_down(want) != TEST_OK);
	}
	wait_for_progress(writer, kill_at);
	kill(writer, SIGKILL);
	waitpid(writer, &status, 0);

	for (int i = 0; i < NR_READERS; i++) {
		CHECK(readers[i] > 0 && waitpid(readers[i], &status, 0) == readers[i]);
		CHECK_EQUAL(status, 0);
	}
	CHECK_EQUAL(read_truly(want, &stats), TEST_OK);
	/* All but the open segment. */
	CHECK(stats.recorder_down && stats.total_events + 1100 >= *progress);
	return unlink("window");
}

static int killed_writer(void)
{
	int nr_kills = getenv("SCHED_TEST_LONG") ? 200 : 10;
	struct random random = random__new(3);
	struct seen want;
	struct window_load load = small_load(RACE_EVENTS, &want);

	progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	CHECK(progress != MAP_FAILED);
	load.limits.max_bytes = 0;
	CHECK_EQUAL(seen__init(&want) ?: window_load__run(&load), 0);
	for (int i = 0; i < nr_kills; i++)
		CHECK_EQUAL(race(&want, random__below(&random, RACE_EVENTS)), TEST_OK);
	seen__exit(&want);
	munmap(progress, sizeof(*progress));
	return TEST_OK;
}

WINDOW_TEST(torn_chunks)
WINDOW_TEST(damaged_front)
WINDOW_TEST(any_columns)
WINDOW_TEST(killed_writer)

static struct test_case cases[] = {
	TEST_CASE("A torn chunk is skipped, and its time is unknown", torn_chunks),
	TEST_CASE("A damaged header or a short file is never misread", damaged_front),
	TEST_CASE("Any columns give valid events or an error", any_columns),
	TEST_CASE("Readers race a writer that is then killed", killed_writer),
	{ .name = NULL, }
};

struct test_suite suite__schedmon_window_damage = {
	.desc = "schedmon: a damaged or racing window",
	.test_cases = cases,
};
