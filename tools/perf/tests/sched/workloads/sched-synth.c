// SPDX-License-Identifier: GPL-2.0
/*
 * perf test -w sched_synth -- -o FILE [options]
 *
 * Writes a seeded synthetic recording, laid out as `perf sched record` would:
 * with sched_stat_runtime samples, and each round holding one CPU's events
 * after another's.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <subcmd/parse-options.h>
#include "tests/sched/lib/synth.h"
#include "tests/tests.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/header.h"
#include "util/timehist/atomic-file.h"
#include "util/timehist/data-tracepoints.h"
#include "util/timehist/data-writer.h"
#include "util/timehist/source.h"

/* What perf record finds in the rings in one pass. More would take stock perf minutes. */
#define ROUND_BYTES(nr_cpus)	(min_t(size_t, nr_cpus, 256) * 32 * 1024)

struct raw_runtime {
	struct raw_common	common;
	char			comm[SCHED_COMM_LEN];
	s32			pid;
	u64			runtime;
};

static const struct data_tracepoint runtime_tracepoint = {
	.system = "sched",
	.name = "sched_stat_runtime",
	.fields = {
		DATA_FIELD("char", "comm[16]", raw_runtime, comm),
		DATA_FIELD("int", "pid", raw_runtime, pid),
		DATA_FIELD("u64", "runtime", raw_runtime, runtime),
	},
	.print = "\"comm=%s pid=%d runtime=%llu [ns]\", REC->comm, REC->pid, REC->runtime",
};

static const struct perf_event_attr runtime_attr = {
	.type = PERF_TYPE_TRACEPOINT,
	.config = 1,
	.sample_period = 1,
	.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
		       PERF_SAMPLE_CPU | PERF_SAMPLE_RAW,
};

/* How every sample here begins. */
struct sample_start {
	struct perf_event_header	header;
	u64				id;
	s32				pid;
	s32				tid;
	u64				time_ns;
	u32				cpu;
	u32				reserved;
};

struct recorder {
	struct sched_sink	sink;
	struct data_writer	*writer;
	int			runtime_event;
	u64			switched_ns[SCHED_CPU_LIMIT];
};

static int recorder__begin(struct sched_sink *sink, struct sched_source *source)
{
	struct recorder *recorder = container_of(sink, struct recorder, sink);
	char *format = data_tracepoint__format(&runtime_tracepoint, runtime_attr.config);
	struct data_event event = {
		&runtime_attr, "sched:sched_stat_runtime", "sched", .format = format,
	};

	recorder->runtime_event = format ? data_writer__add_event(recorder->writer, &event) :
					   -ENOMEM;
	free(format);
	if (recorder->runtime_event < 0)
		return recorder->runtime_event;
	return sched_sink__begin(data_writer__sink(recorder->writer), source);
}

static int recorder__runtime(struct recorder *recorder, const struct sched_event *event)
{
	struct raw_runtime raw = {
		.common = { .type = runtime_attr.config, .pid = event->curr.tid },
		.pid = event->curr.tid,
		.runtime = event->time_ns - recorder->switched_ns[event->cpu],
	};
	struct {
		struct sample_start	start;
		u32			raw_bytes;
		char			raw[sizeof(raw) + sizeof(u32)];
	} sample = {
		.start = {
			.header = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, sizeof(sample) },
			.pid = event->curr.tgid,
			.tid = event->curr.tid,
			.time_ns = event->time_ns,
			.cpu = event->cpu,
		},
		.raw_bytes = sizeof(sample.raw),
	};

	memcpy(raw.comm, event->curr.comm, sizeof(raw.comm));
	memcpy(sample.raw, &raw, sizeof(raw));
	return data_writer__record(recorder->writer, recorder->runtime_event, (void *)&sample);
}

static int recorder__event(struct sched_sink *sink, const struct sched_event *event)
{
	struct recorder *recorder = container_of(sink, struct recorder, sink);
	struct sched_sink *next = data_writer__sink(recorder->writer);

	if (event->type == SCHED_EVENT__RUNNING)
		return recorder__runtime(recorder, event);
	if (event->type == SCHED_EVENT__SWITCH)
		recorder->switched_ns[event->cpu] = event->time_ns;
	return next->event(next, event);
}

/* Other records come first, as they must precede samples of the same time. Markers come last. */
static u32 record_place(const struct perf_event_header *record, u32 nr_cpus)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return 1 + ((const struct sample_start *)record)->cpu;
	return record->type == PERF_RECORD_FINISHED_ROUND ? nr_cpus + 1 : 0;
}

/* Sorts the records of one round by CPU. Returns the bytes left once its markers are one. */
static ssize_t group_round(char *to, const char *from, size_t size, u32 nr_cpus)
{
	size_t *offsets = calloc(nr_cpus + 3, sizeof(*offsets));
	char *copy = malloc(size);
	const struct perf_event_header *record;
	ssize_t kept = -ENOMEM;

	if (!offsets || !copy)
		goto out;

	memcpy(copy, from, size);
	for (size_t at = 0; at < size; at += record->size) {
		record = (const void *)(copy + at);
		offsets[record_place(record, nr_cpus) + 1] += record->size;
	}
	for (u32 place = 1; place <= nr_cpus + 1; place++)
		offsets[place] += offsets[place - 1];
	kept = offsets[nr_cpus + 1] + sizeof(*record);

	for (size_t at = 0; at < size; at += record->size) {
		size_t *offset;

		record = (const void *)(copy + at);
		offset = &offsets[record_place(record, nr_cpus)];
		memcpy(to + *offset, record, record->size);
		*offset += record->size;
	}
out:
	free(copy);
	free(offsets);
	return kept;
}

static int group_data(char *data, size_t size, u32 nr_cpus)
{
	const struct perf_event_header marker = { PERF_RECORD_FINISHED_ROUND, 0, sizeof(marker) };
	size_t from = 0, to = 0;

	for (size_t at = 0; at < size;) {
		const struct perf_event_header *record = (const void *)(data + at);
		ssize_t kept;

		at += record->size;
		if (record->type != marker.type ||
		    (at - from < ROUND_BYTES(nr_cpus) && at < size))
			continue;
		kept = group_round(data + to, data + from, at - from, nr_cpus);
		if (kept < 0)
			return kept;
		to += kept;
		from = at;
	}
	/* The section keeps its size: the spare markers go at its end. */
	for (; to < size; to += sizeof(marker))
		memcpy(data + to, &marker, sizeof(marker));
	return 0;
}

static int group_by_cpu(int fd, u32 nr_cpus)
{
	size_t size = lseek(fd, 0, SEEK_END);
	struct perf_file_header *file = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	int err;

	if (file == MAP_FAILED)
		return -errno;
	err = group_data((char *)file + file->data.offset, file->data.size, nr_cpus);
	munmap(file, size);
	return err;
}

static int record(const struct synth_options *options, struct atomic_file *file, bool compress)
{
	struct recorder recorder = { .sink = { recorder__begin, recorder__event } };
	struct sched_source *source = synth__new(options);
	int err = source ? data_writer__new(file, compress, &recorder.writer) : -ENOMEM;

	err = err ?: source->read(source, &recorder.sink);
	err = err ?: data_writer__finish(recorder.writer);
	data_writer__delete(recorder.writer);
	sched_source__delete(source);
	return err;
}

static const char * const synth_usage[] = {
	"perf test -w sched_synth -- -o FILE [<options>]",
	NULL
};

static int sched_synth(int argc, const char **argv)
{
	struct synth_options synth = {
		.seed = 1, .nr_cpus = 4, .nr_events = 10000, .running = true,
	};
	const char *path = NULL;
	bool compress = false, sorted = false;
	const struct option options[] = {
		OPT_STRING('o', "output", &path, "file", "the recording; - for a pipe"),
		OPT_UINTEGER(0, "seed", &synth.seed, "the seed (1)"),
		OPT_UINTEGER(0, "cpus", &synth.nr_cpus, "CPUs (4)"),
		OPT_UINTEGER(0, "tasks", &synth.nr_tasks, "tasks (4 for each CPU)"),
		OPT_U64(0, "events", &synth.nr_events, "events (10000)"),
		OPT_BOOLEAN(0, "churn", &synth.churn, "exits, renames and reused pids"),
		OPT_BOOLEAN(0, "losses", &synth.losses, "lost events"),
		OPT_BOOLEAN(0, "runtime", &synth.running, "sched_stat_runtime samples (on)"),
		OPT_BOOLEAN('z', "compress", &compress, "compress"),
		OPT_BOOLEAN(0, "sorted", &sorted, "in time order, as -z and pipes always are"),
		OPT_END()
	};
	struct atomic_file file;
	int err;

	/* A workload's arguments lack the name that parse_options() skips. */
	if (parse_options(argc + 1, argv - 1, options, synth_usage, 0) || !path || !synth.nr_cpus ||
	    synth.nr_cpus > SCHED_CPU_LIMIT || synth.nr_tasks > SCHED_TID_LIMIT / 2)
		usage_with_options(synth_usage, options);
	synth.nr_tasks = synth.nr_tasks ?: 4 * synth.nr_cpus;

	err = atomic_file__open(&file, path);
	if (err)
		return err;
	err = record(&synth, &file, compress);
	if (!err && !compress && !sorted && !file.is_stream)
		err = group_by_cpu(file.fd, synth.nr_cpus);
	err = err ?: atomic_file__commit(&file);
	atomic_file__close(&file);
	return err;
}

DEFINE_WORKLOAD(sched_synth);
