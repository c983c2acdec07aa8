// SPDX-License-Identifier: GPL-2.0
/*
 * Checksums, zstd and counted lengths would stop nearly any change to a stored
 * file. So the input is a recipe, from which the product's own writers make a
 * window and a persistent event's store. It has these parts:
 *
 *	struct plan | the event's description, after its spec | records
 *
 * and each record is a struct store_record, whose spare member is an enum
 * payload, and then the parts of that payload.
 */
#include "util/timehist/data-tracepoints.h"
#include <fcntl.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <perf/event.h>
#include "tests/sched/lib/window-rig.h"
#include "util/schedmon/dump.h"
#include "util/schedmon/persistent-format.h"
#include "util/schedmon/persistent-output.h"
#include "util/schedmon/segment.h"
#include "util/schedmon/store-internal.h"
#include "util/schedmon/window-internal.h"
#include "util/timehist/atomic-file.h"
#include "fuzz.h"
#include "part.h"

#define EVENT_NAME	"fuzz"
#define RING_BYTES	(16 << 10)

enum payload {
	/* The ops, each column and each stream of a segment. */
	PAYLOAD__COLUMNS,
	/* A segment before its compression. */
	PAYLOAD__PLAIN,
	PAYLOAD__PACKED,
	/* A record of the event's store. */
	PAYLOAD__EVENT,
	PAYLOAD__NR,
};

enum use {
	USE__COMMAND,
	USE__DUMP,
	USE__EVENT_READ,
	USE__RESTART,
	USE__NR,
};

/* Bits to flip in a finished store. */
struct damage {
	/* Under checksums that are then made right. */
	u64	ring_offset;
	u64	ring_bytes;
	u64	tail;
	u64	head;
	u64	end_ns;
	u64	total_events;
	/* In the file. */
	u16	offset;
	u8	bits;
};

struct plan {
	struct fuzz_command	command;
	u8			use;
	struct window_range	range;
	struct window_note	note;
	struct damage		window;
	struct damage		event;
};

static struct part pack_columns(struct segment_writer *writer, struct part *input)
{
	struct segment_columns *columns = &writer->columns;

	columns->nr_ops = part__copy(input, columns->ops, SEGMENT_MAX_OPS);
	for (int i = 0; i < SEGMENT_COLUMN__NR; i++)
		columns->nr[i] = part__copy(input, columns->words[i],
					    2 * columns->nr_ops * sizeof(u16)) / sizeof(u16);
	for (int i = 0; i < SEGMENT_STREAM__NR; i++) {
		struct part stream = part__next(input);

		varint_writer__bytes(&writer->streams[i], stream.data, stream.size);
	}
	REQUIRE(!segment_writer__pack(writer));
	return (struct part) { writer->packed.data, writer->packed.size };
}

static struct part pack_plain(struct varint_writer *packed, struct part plain)
{
	size_t bound = ZSTD_compressBound(plain.size);
	u8 *to;

	packed->size = 0;
	varint_writer__put(packed, plain.size);
	to = varint_writer__reserve(packed, bound);
	REQUIRE(to);
	return (struct part) {
		packed->data, packed->size + ZSTD_compress(to, bound, plain.data, plain.size, 1),
	};
}

static void append_record(struct store *window, struct store *event, struct part *input)
{
	static struct segment_writer writer;
	struct store_record record = {};
	struct part payload;
	enum payload kind;

	part__copy(input, &record, sizeof(record));
	kind = record.reserved % PAYLOAD__NR;
	payload = kind == PAYLOAD__COLUMNS ? pack_columns(&writer, input) : part__next(input);
	if (kind == PAYLOAD__PLAIN)
		payload = pack_plain(&writer.packed, payload);
	record.payload_bytes = payload.size;
	store__append(kind == PAYLOAD__EVENT ? event : window, &record, payload.data);
}

static void create(struct store *store, const char *name, const void *description, size_t size)
{
	REQUIRE(!store__create(store, AT_FDCWD, name, RING_BYTES, description, size));
	REQUIRE(!store__commit(store));
}

static void damage_and_close(struct store *store, const struct damage *damage)
{
	struct store_header *header = &store->header;
	u8 byte;

	header->ring_offset ^= damage->ring_offset;
	header->ring_bytes ^= damage->ring_bytes;
	header->checksum = store__checksum(header);
	store->state.tail ^= damage->tail;
	store->state.head ^= damage->head;
	store->state.end_ns ^= damage->end_ns;
	store->state.total_events ^= damage->total_events;
	REQUIRE(pwrite(store->fd, header, sizeof(*header), 0) > 0 && !store__publish(store));
	if (pread(store->fd, &byte, 1, damage->offset) == 1) {
		byte ^= damage->bits;
		REQUIRE(pwrite(store->fd, &byte, 1, damage->offset) == 1);
	}
	store__close(store);
}

static void make_stores(const struct plan *plan, struct part *input)
{
	struct {
		struct persistent_spec	spec;
		u8			rest[4096];
	} description = { .spec.name = EVENT_NAME };
	size_t size = part__copy(input, description.rest, sizeof(description.rest));
	struct store window, event;

	create(&window, WINDOW_FILE, NULL, 0);
	create(&event, persistent__file(EVENT_NAME).name, &description,
	       sizeof(description.spec) + size);
	memcpy(window.state.note, &plan->note, sizeof(plan->note));
	while (input->size)
		append_record(&window, &event, input);
	damage_and_close(&window, &plan->window);
	damage_and_close(&event, &plan->event);
}

static void read_window(const struct plan *plan, struct atomic_file *dump)
{
	struct window_reader *reader;
	struct sched_source *source;

	if (window_reader__open(AT_FDCWD, &plan->range, &reader))
		return;
	source = window_reader__source(reader);
	if (dump)
		dump__write(source, AT_FDCWD, dump, /*compress=*/false);
	else
		fuzz_command__run(plan->command, source);
	sched_source__delete(source);
}

static void read_event(struct atomic_file *file)
{
	struct persistent_reader *reader;

	if (persistent_reader__open(AT_FDCWD, EVENT_NAME, &reader))
		return;
	persistent_output__write(reader, file, /*follow=*/false);
	persistent_reader__refresh(reader);
	persistent_reader__delete(reader);
}

static struct window_load small_load(u32 seed, u64 nr_events)
{
	return (struct window_load) {
		.synth = { .seed = seed, .nr_cpus = 3, .nr_tasks = 8, .nr_events = nr_events,
			   .churn = true, .losses = true },
		.limits = { .keep_ns = 1000 * NSEC_PER_SEC, .max_bytes = WINDOW_MIN_BYTES },
		.varied = true,
	};
}

static void run(const u8 *data, size_t size)
{
	const struct window_load restart = small_load(1, 4);
	struct part input = { data, size };
	struct atomic_file file;
	struct plan plan = {};

	part__copy(&input, &plan, sizeof(plan));
	make_stores(&plan, &input);
	file = fuzz__output(plan.command.view & 1);
	window__stats(AT_FDCWD, &(struct window_stats) {});
	if (plan.use % USE__NR == USE__RESTART)
		window_load__run(&restart);
	if (plan.use % USE__NR == USE__EVENT_READ)
		read_event(&file);
	else
		read_window(&plan, plan.use % USE__NR == USE__DUMP ? &file : NULL);
	close(file.fd);
	store__remove(AT_FDCWD, WINDOW_FILE);
	store__remove(AT_FDCWD, persistent__file(EVENT_NAME).name);
}

static void put_description(struct varint_writer *recipe)
{
	static const char names[] = "sched:sched_waking\0sched";
	char *format = data_tracepoint__format(&data_tracepoints[DATA_TRACEPOINT__WAKING], 300);
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT, .size = sizeof(attr), .config = 300,
		.sample_type = PERSISTENT_SAMPLE_TYPE,
	};

	REQUIRE(format);
	varint_writer__bytes(recipe, (u32[2]) { 1, sizeof(attr) }, 2 * sizeof(u32));
	varint_writer__bytes(recipe, &attr, sizeof(attr));
	varint_writer__bytes(recipe, names, sizeof(names));
	part__put(recipe, format, strlen(format) + 1);
	free(format);
}

static struct perf_record_mmap2 small_map(s32 pid)
{
	return (struct perf_record_mmap2) {
		.header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
			    offsetof(struct perf_record_mmap2, filename) + 8 },
		.pid = pid, .tid = pid, .start = 0x1000, .len = 0x1000, .filename = "/bin/sh",
	};
}

static void put_samples(struct varint_writer *recipe, u64 time_ns)
{
	const struct perf_record_mmap2 map = small_map(10);
	const struct {
		struct perf_event_header	header;
		u64				id_ip_tid_time_cpu[5];
		char				comm[SCHED_COMM_LEN];
	} sample = { { PERF_RECORD_SAMPLE, 0, 48 }, { 0, 0x1010, 0xa0000000a, time_ns, 1 }, "sh" };
	const struct persistent_loss loss = {
		{ PERF_RECORD_LOST_SAMPLES, 0, sizeof(loss) }, 3, time_ns - 1, 1,
	};
	const struct store_record record = {
		.start_ns = time_ns, .end_ns = time_ns, .nr_events = 1,
		.flags = STORE_RECORD__FIRST, .reserved = PAYLOAD__EVENT,
	};

	part__put(recipe, &record, sizeof(record));
	varint_writer__bytes(recipe, &map, map.header.size);
	varint_writer__bytes(recipe, &sample, sizeof(sample));
	part__put(recipe, &loss, sizeof(loss));
}

static void put_segment(struct varint_writer *recipe, const struct store_copy *copy)
{
	static struct segment_reader reader;
	const struct segment_columns *columns = &reader.columns;

	REQUIRE(!segment_reader__unpack(&reader, copy->payload, copy->record.payload_bytes));
	part__put(recipe, &copy->record, sizeof(copy->record));
	part__put(recipe, columns->ops, columns->nr_ops);
	for (int i = 0; i < SEGMENT_COLUMN__NR; i++)
		part__put(recipe, columns->words[i], columns->nr[i] * sizeof(u16));
	for (struct varint_reader *s = reader.streams; s < reader.streams + SEGMENT_STREAM__NR; s++)
		part__put(recipe, s->at, s->end - s->at);
}

/* The recipe for the window that is in the working directory. */
static void seed_window(struct plan plan)
{
	struct varint_writer recipe = {};
	struct store_snapshot snapshot;
	struct store store;

	REQUIRE(!store__open(&store, AT_FDCWD, WINDOW_FILE, false));
	REQUIRE(!store__snapshot(&store, 0, 0, &snapshot));
	window_note__read(&plan.note, &store);
	plan.note.features |= plan.command.view & 1 ? SCHED_FEATURE__STACKS : 0;
	part__put(&recipe, &plan, sizeof(plan));
	put_description(&recipe);
	put_samples(&recipe, store.state.end_ns);
	for (size_t i = 0; i < snapshot.nr; i++)
		put_segment(&recipe, &snapshot.copies[i]);
	REQUIRE(!recipe.failed);
	fuzz__seed(recipe.data, recipe.size);
	free(recipe.data);
	store_snapshot__exit(&snapshot);
	store__close(&store);
}

/* The rig's loads map nothing. */
static void map_something(struct window_writer *writer, u64 nr_events)
{
	struct sched_sink *sink = window_writer__sink(writer);
	struct perf_record_mmap2 map = small_map(1000);

	if (nr_events == 10)
		REQUIRE(!sink->event(sink, &(struct sched_event) {
			.type = SCHED_EVENT__MAP, .curr = SCHED_ACTOR_UNKNOWN,
			.task = { map.tid, map.pid, SCHED_PRIO_UNKNOWN, NULL }, .map = &map,
		}));
}

static void seed(void)
{
	for (u32 i = 0; i < FUZZ_NR_VIEWS + USE__NR; i++) {
		struct window_load load = small_load(i + 1, 80);
		struct plan plan;

		store__remove(AT_FDCWD, WINDOW_FILE);
		/* The second run is a restart. */
		load.step = map_something;
		for (; load.shift_ns <= NSEC_PER_SEC; load.shift_ns += NSEC_PER_SEC)
			REQUIRE(!window_load__run(&load));
		memset(&plan, 0, sizeof(plan));
		plan.command = (struct fuzz_command) { .view = i, .flags = 0xff };
		plan.use = i < FUZZ_NR_VIEWS ? USE__COMMAND : i - FUZZ_NR_VIEWS;
		seed_window(plan);
	}
}

const struct fuzz_target fuzz_window = { "window", seed, run };
