// SPDX-License-Identifier: GPL-2.0
/*
 * Stock perf learns of tasks from FORK and COMM records alone. So each task is
 * introduced by those just before the first sample that speaks of it, and named
 * again whenever its name changes. They carry a sample's time, not 0: a
 * reader delivers timeless records ahead of its queue, which would give a
 * reused pid's name to the task before.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "util/event.h"
#include "util/sample.h"
#include "util/synthetic-events.h"
#include "data-file.h"
#include "data-tracepoints.h"
#include "data-writer.h"
#include "source.h"
#include "tasks.h"

/* Far more than the kernel walks by default, and it keeps a sample below 64 KiB. */
#define MAX_FRAMES	4096

struct writer_task {
	struct sched_task	task;
	/* What the file has been told. */
	u32			version;
	s32			tgid;
	char			comm[SCHED_COMM_LEN];
	/* A FORK record would now make perf forget the task's maps or totals. */
	bool			introduced;
};

struct data_writer {
	struct sched_sink	sink;
	struct data_file	file;
	/* Added events wait here, to follow ours: stock takes the first of a name. */
	struct data_header	added;
	u32			first_added;
	struct sched_source_info info;
	struct sched_tasks	tasks;
	/* 0 for a tracepoint that the file does not have. */
	u64			ids[DATA_TRACEPOINT__NR_TYPES];
	u64			nr_events;
	/* Some event has addresses to resolve. */
	bool			has_maps;
};

static bool data_writer__has(const struct data_writer *writer, u32 features)
{
	return (writer->info.features & features) == features;
}

/* Returns where the body goes; data_writer__end() takes where it ends. */
static void *data_writer__start(struct data_writer *writer, u32 type, u16 misc)
{
	struct perf_event_header *header = data_file__next(&writer->file);

	*header = (struct perf_event_header) { .type = type, .misc = misc };
	return header + 1;
}

static void data_writer__end(struct data_writer *writer, void *end, const struct sched_event *event,
			     const struct sched_task *task)
{
	data_file__end_record(&writer->file, end, (struct data_sample_id) {
		.pid = task ? task->tgid : SCHED_ID_UNKNOWN,
		.tid = task ? task->tid : SCHED_ID_UNKNOWN,
		.time_ns = event->time_ns ?: writer->file.header.last_sample_ns,
		.cpu = event->cpu,
	});
}

static void *put_ids(void *at, s32 first, s32 second)
{
	s32 *ids = at;

	ids[0] = first;
	ids[1] = second;
	return ids + 2;
}

static void *put_u64(void *at, u64 value)
{
	return mempcpy(at, &value, sizeof(value));
}

static void *put_string(void *at, const char *text, size_t max_len)
{
	size_t len = strnlen(text, max_len), size = PERF_ALIGN(len + 1, sizeof(u64));

	memset(at, 0, size);
	memcpy(at, text, len);
	return at + size;
}

static void data_writer__count(struct data_writer *writer, u64 time_ns)
{
	if (!writer->nr_events++)
		writer->file.header.first_sample_ns = time_ns;
	writer->file.header.last_sample_ns = time_ns;
}

static void data_writer__fork(struct data_writer *writer, const struct sched_event *event,
			      const struct sched_task *task)
{
	const struct sched_task *parent = sched_tasks__parent(&writer->tasks, task);
	/* FORK_EXEC marks a task that existed before, and does not copy its parent's maps. */
	u16 misc = task->newborn ? 0 : PERF_RECORD_MISC_FORK_EXEC;
	void *at = data_writer__start(writer, PERF_RECORD_FORK, misc);

	at = put_ids(at, task->tgid, parent ? parent->tgid : task->ppid);
	at = put_ids(at, task->tid, task->ppid);
	data_writer__end(writer, put_u64(at, event->time_ns), event, task);
}

static void data_writer__comm(struct data_writer *writer, const struct sched_event *event,
			      struct writer_task *known, u16 misc)
{
	const struct sched_task *task = &known->task;
	void *at = data_writer__start(writer, PERF_RECORD_COMM, misc);

	at = put_ids(at, task->tgid, task->tid);
	data_writer__end(writer, put_string(at, task->comm, SCHED_COMM_LEN), event, task);
	known->tgid = task->tgid;
	memcpy(known->comm, task->comm, sizeof(known->comm));
}

/* perf keeps a process's maps with its leader, and makes one up if it has none yet. */
static void data_writer__need_leader(struct data_writer *writer, const struct sched_event *event,
				     s32 tgid)
{
	const struct sched_actor actor = { tgid, tgid, SCHED_PRIO_UNKNOWN, NULL };
	struct sched_task *leader;

	if (tgid <= 0 || !writer->has_maps)
		return;
	leader = sched_tasks__find(&writer->tasks, tgid, 0) ?:
		 sched_tasks__learn(&writer->tasks, event, &actor);
	if (leader)
		container_of(leader, struct writer_task, task)->introduced = true;
}

static noinline void data_writer__update(struct data_writer *writer,
					 const struct sched_event *event, struct writer_task *known)
{
	struct sched_task *task = &known->task;
	bool exec = event->type == SCHED_EVENT__RENAME && event->rename.exec &&
		    event->task.tid == task->tid;

	known->version = task->version;
	if (!task->tid) {
		if (!task->comm[0])
			snprintf(task->comm, sizeof(task->comm), "swapper/%u", (u16)event->cpu);
		return;
	}

	if (!known->introduced && task->ppid != SCHED_ID_UNKNOWN)
		data_writer__fork(writer, event, task);
	known->introduced = true;
	data_writer__need_leader(writer, event, task->tgid);

	if (task->comm[0] && (exec || known->tgid != task->tgid || strcmp(known->comm, task->comm)))
		data_writer__comm(writer, event, known, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
}

static void data_writer__describe(struct data_writer *writer, const struct sched_event *event,
				  struct sched_task *task)
{
	struct writer_task *known;

	if (!task)
		return;
	known = container_of(task, struct writer_task, task);
	if (unlikely(known->version != task->version || event->type == SCHED_EVENT__RENAME))
		data_writer__update(writer, event, known);
}

static void *put_callchain(void *at, const struct ip_callchain *chain)
{
	u64 nr = chain ? min_t(u64, chain->nr, MAX_FRAMES) : 0;

	at = put_u64(at, nr);
	return nr ? mempcpy(at, chain->ips, nr * sizeof(u64)) : at;
}

/* Its first entry says whether the next is in the kernel. */
static u64 callchain_ip(const struct ip_callchain *chain)
{
	return chain && chain->nr > 1 ? chain->ips[1] : 0;
}

/* Writes a sample whose raw data, @size bytes from @common on, lacks only the common fields. */
static __always_inline void data_writer__sample(struct data_writer *writer,
						enum data_tracepoint_type type,
						const struct sched_event *event,
						const struct sched_task *curr,
						struct raw_common *common, size_t size)
{
	static const u8 flags[] = {
		[SCHED_CONTEXT__SOFTIRQ] = DATA_FLAG_SOFTIRQ,
		[SCHED_CONTEXT__HARDIRQ] = DATA_FLAG_HARDIRQ,
	};
	bool stacks = data_writer__has(writer, SCHED_FEATURE__STACKS);
	u32 raw_bytes = PERF_ALIGN(sizeof(u32) + size, sizeof(u64)) - sizeof(u32);
	void *at;

	if (!writer->ids[type])
		return;
	*common = (struct raw_common) {
		.type = DATA_TRACEPOINT_FIRST_ID + type,
		.flags = flags[event->context],
		.pid = curr ? curr->tid : SCHED_ID_UNKNOWN,
	};

	at = data_writer__start(writer, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL);
	at = put_u64(at, writer->ids[type]);
	if (stacks)
		at = put_u64(at, callchain_ip(event->callchain));
	at = put_ids(at, curr ? curr->tgid : SCHED_ID_UNKNOWN, common->pid);
	at = put_u64(at, event->time_ns);
	at = put_ids(at, event->cpu, 0);
	if (stacks)
		at = put_callchain(at, event->callchain);
	at = mempcpy(at, &raw_bytes, sizeof(raw_bytes));
	memset(mempcpy(at, common, size), 0, raw_bytes - size);
	at += raw_bytes;
	if (data_writer__has(writer, SCHED_FEATURE__CGROUPS))
		at = put_u64(at, curr ? curr->cgroup : 0);
	data_file__advance(&writer->file, at);
	data_writer__count(writer, event->time_ns);
}

static struct raw_task raw_task(const struct sched_task *task)
{
	struct raw_task raw = { .pid = SCHED_ID_UNKNOWN };

	if (task) {
		memcpy(raw.comm, task->comm, sizeof(raw.comm));
		raw.pid = task->tid;
		raw.prio = task->prio;
	}
	return raw;
}

/* One side of a switch, as the kernel reports it without tracepoints. */
static void data_writer__switch_record(struct data_writer *writer, const struct sched_event *event,
				       const struct sched_task *task,
				       const struct sched_task *other, u16 misc)
{
	bool wide = other && data_writer__has(writer, SCHED_FEATURE__ALL_TASKS);
	void *at;

	if (!task)
		return;
	at = data_writer__start(writer, wide ? PERF_RECORD_SWITCH_CPU_WIDE : PERF_RECORD_SWITCH,
				misc);
	data_writer__end(writer, wide ? put_ids(at, other->tgid, other->tid) : at, event, task);
}

static void data_writer__switch_records(struct data_writer *writer, const struct sched_event *event,
					const struct sched_task *prev,
					const struct sched_task *next)
{
	u16 preempted = event->sw.state == 'R' ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0;

	data_writer__switch_record(writer, event, prev, next,
				   PERF_RECORD_MISC_SWITCH_OUT | preempted);
	data_writer__switch_record(writer, event, next, prev, 0);
	data_writer__count(writer, event->time_ns);
}

static void data_writer__map(struct data_writer *writer, const struct sched_event *event)
{
	const struct perf_record_mmap2 *map = event->map;
	void *at;

	data_writer__need_leader(writer, event, event->task.tgid);
	at = data_writer__start(writer, PERF_RECORD_MMAP2, map->header.misc);
	at = mempcpy(at, &map->pid, map->filename - (const char *)&map->pid);
	data_writer__end(writer, put_string(at, map->filename, PATH_MAX - 1), event, NULL);
}

/* Writes the tracepoint @type, from a struct @raw with the members that follow. */
#define SAMPLE(type, raw, ...)							\
	data_writer__sample(writer, DATA_TRACEPOINT__##type, event, curr,	\
			    (void *)&(struct raw) { __VA_ARGS__ }, sizeof(struct raw))

static void data_writer__write(struct data_writer *writer, const struct sched_event *event,
			       const struct sched_task *curr, const struct sched_task *task)
{
	void *at;

	switch (event->type) {
	case SCHED_EVENT__SWITCH:
		if (data_writer__has(writer, SCHED_FEATURE__STATES))
			SAMPLE(SWITCH, raw_switch, .prev = raw_task(curr), .next = raw_task(task),
			       .prev_state = data_tracepoint__state(event));
		else
			data_writer__switch_records(writer, event, curr, task);
		break;
	case SCHED_EVENT__WAKEUP:
		SAMPLE(WAKING, raw_wakeup, .task = raw_task(task), event->wakeup.target_cpu);
		break;
	case SCHED_EVENT__WAKEUP_NEW:
		SAMPLE(WAKEUP_NEW, raw_wakeup, .task = raw_task(task), event->wakeup.target_cpu);
		break;
	case SCHED_EVENT__MIGRATE:
		SAMPLE(MIGRATE, raw_migrate, .task = raw_task(task), event->migrate.orig_cpu,
		       event->migrate.dest_cpu);
		break;
	case SCHED_EVENT__EXIT:
		curr = task;
		SAMPLE(EXIT, raw_about, .task = raw_task(task));
		break;
	case SCHED_EVENT__CRASH:
		curr = task;
		SAMPLE(SIGNAL, raw_signal, .sig = event->crash.signal);
		break;
	case SCHED_EVENT__RUNNING:
		SAMPLE(RUNNING, raw_about, .task = raw_task(curr));
		break;
	case SCHED_EVENT__CPU_ON:
		SAMPLE(COVERAGE, raw_coverage, .covered = true);
		break;
	case SCHED_EVENT__CPU_OFF:
		SAMPLE(COVERAGE, raw_coverage, .reason = event->off.reason);
		break;
	case SCHED_EVENT__LOST:
		at = put_u64(data_writer__start(writer, PERF_RECORD_LOST, 0), data_header__id(0));
		data_writer__end(writer, put_u64(at, event->lost.count), event, NULL);
		break;
	case SCHED_EVENT__CGROUP:
		at = put_u64(data_writer__start(writer, PERF_RECORD_CGROUP, 0), event->cgroup);
		data_writer__end(writer, put_string(at, event->cgroup_path, PATH_MAX - 1), event,
				 NULL);
		break;
	case SCHED_EVENT__MAP:
		data_writer__map(writer, event);
		break;
	default:
		/* The rest only change what is known of a task. */
		break;
	}
}

static int data_writer__event(struct sched_sink *sink, const struct sched_event *event)
{
	struct data_writer *writer = container_of(sink, struct data_writer, sink);
	struct sched_task *curr, *task;
	int err = sched_tasks__apply(&writer->tasks, event, &curr, &task);

	if (err)
		return err;
	data_writer__describe(writer, event, curr);
	data_writer__describe(writer, event, task);
	data_writer__write(writer, event, curr, task);
	if (unlikely(event->type == SCHED_EVENT__EXIT))
		sched_tasks__reap(&writer->tasks, event->time_ns - 1);
	return writer->file.err;
}

int data_writer__record(struct data_writer *writer, int number, const union perf_event *sample)
{
	u32 index = writer->first_added + number;
	u64 sample_type = writer->file.header.events[index].attr.sample_type;
	u64 *words = data_file__next(&writer->file);
	void *end = mempcpy(words, sample, sample->header.size);

	/* The header, the identifier, perhaps an address and a tid, the time. */
	words[1] = data_header__id(index);
	data_writer__count(writer, words[2 + !!(sample_type & PERF_SAMPLE_IP) +
					 !!(sample_type & PERF_SAMPLE_TID)]);
	data_file__advance(&writer->file, end);
	return writer->file.err;
}

/* Not PERF_RECORD_LOST, which would put the CPU's scheduler events in doubt too. */
int data_writer__lost(struct data_writer *writer, int number, u64 time_ns, u32 cpu, u64 count)
{
	u32 index = writer->first_added + number;
	u64 sample_type = writer->file.header.events[index].attr.sample_type;
	struct perf_sample id = { .id = data_header__id(index), .time = time_ns, .cpu = cpu };
	void *at = put_u64(data_writer__start(writer, PERF_RECORD_LOST_SAMPLES, 0), count);

	data_file__advance(&writer->file,
			   at + perf_event__synthesize_id_sample(at, sample_type, &id));
	return writer->file.err;
}

static struct perf_event_attr data_writer__attr(const struct data_writer *writer, u32 type,
						u64 config)
{
	/* The first event is the one that the records other than samples belong to. */
	bool first = !writer->file.header.nr_events;
	bool stacks = data_writer__has(writer, SCHED_FEATURE__STACKS);
	bool cgroups = data_writer__has(writer, SCHED_FEATURE__CGROUPS);

	return (struct perf_event_attr) {
		.type = type,
		.config = config,
		.sample_period = 1,
		.sample_type = DATA_FILE_SAMPLE_TYPE | PERF_SAMPLE_RAW |
			       (stacks ? PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN : 0) |
			       (cgroups ? PERF_SAMPLE_CGROUP : 0),
		.comm = first,
		.comm_exec = first,
		.task = first,
		.mmap2 = first && writer->has_maps,
		.cgroup = first && cgroups,
		.context_switch = type == PERF_TYPE_SOFTWARE,
		.inherit = !data_writer__has(writer, SCHED_FEATURE__ALL_TASKS),
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

static int data_writer__add_tracepoint(struct data_writer *writer, enum data_tracepoint_type type)
{
	const struct data_tracepoint *tracepoint = &data_tracepoints[type];
	struct perf_event_attr attr = data_writer__attr(writer, PERF_TYPE_TRACEPOINT,
							DATA_TRACEPOINT_FIRST_ID + type);
	char name[64], *format = data_tracepoint__format(tracepoint, attr.config);
	const struct data_event event = { &attr, name, tracepoint->system, .format = format };
	int index;

	snprintf(name, sizeof(name), "%s:%s", tracepoint->system, tracepoint->name);
	index = format ? data_header__add(&writer->file.header, &event) : -ENOMEM;
	writer->ids[type] = data_header__id(index);
	free(format);
	return index;
}

static int data_writer__add_events(struct data_writer *writer)
{
	struct data_header *header = &writer->file.header;
	int index = 0;

	if (!data_writer__has(writer, SCHED_FEATURE__STATES)) {
		struct perf_event_attr attr = data_writer__attr(writer, PERF_TYPE_SOFTWARE,
								PERF_COUNT_SW_DUMMY);

		index = data_header__add(header, &(struct data_event) { &attr, .name = "dummy" });
	}
	for (int type = 0; type < DATA_TRACEPOINT__NR_TYPES && index >= 0; type++) {
		if (data_writer__has(writer, data_tracepoints[type].features))
			index = data_writer__add_tracepoint(writer, type);
	}

	writer->first_added = header->nr_events;
	for (u32 i = 0; i < writer->added.nr_events && index >= 0; i++) {
		const struct data_header_event *added = &writer->added.events[i];

		index = data_header__add(header, &(struct data_event) {
			&added->attr, added->name, added->system, .format = added->format,
		});
	}
	return index < 0 ? data_file__fail(&writer->file, index) : 0;
}

static int data_writer__begin(struct sched_sink *sink, struct sched_source *source)
{
	struct data_writer *writer = container_of(sink, struct data_writer, sink);

	writer->info = source->info;
	writer->has_maps |= data_writer__has(writer, SCHED_FEATURE__STACKS);
	if (!data_writer__add_events(writer) && !data_file__begin(&writer->file, &writer->info) &&
	    writer->has_maps)
		data_file__kernel_maps(&writer->file);
	return writer->file.err;
}

int data_writer__add_event(struct data_writer *writer, const struct data_event *event)
{
	int number = data_header__add(&writer->added, event);

	writer->has_maps |= event->has_symbols;
	return number < 0 ? data_file__fail(&writer->file, number) : number;
}

int data_writer__new(struct atomic_file *file, bool compress, struct data_writer **writerp)
{
	struct data_writer *writer = zalloc(sizeof(*writer));
	int err;

	*writerp = NULL;
	if (!writer) {
		pr_err("Not enough memory to write a perf.data.\n");
		return -ENOMEM;
	}
	writer->sink = (struct sched_sink) { data_writer__begin, data_writer__event };
	err = data_file__init(&writer->file, file, compress) ?:
	      sched_tasks__init(&writer->tasks, sizeof(struct writer_task), NULL);
	if (err)
		data_writer__delete(writer);
	else
		*writerp = writer;
	return err;
}

struct sched_sink *data_writer__sink(struct data_writer *writer)
{
	return &writer->sink;
}

/* A reader delivers a round once it has seen the end of the next. */
int data_writer__flush(struct data_writer *writer)
{
	return data_file__flush(&writer->file) ?: data_file__flush(&writer->file);
}

int data_writer__finish(struct data_writer *writer)
{
	return data_file__finish(&writer->file);
}

u64 data_writer__nr_events(const struct data_writer *writer)
{
	return writer->nr_events;
}

void data_writer__delete(struct data_writer *writer)
{
	if (!writer)
		return;
	sched_tasks__exit(&writer->tasks);
	data_header__exit(&writer->added);
	data_file__exit(&writer->file);
	free(writer);
}
