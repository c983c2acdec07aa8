// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <zlib.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/debug.h"
#include "util/event.h"
#include "util/timehist/array.h"
#include "random.h"
#include "window-rig.h"

static u64 mix(u64 hash, u64 value)
{
	return (hash ^ value) * 0x100000001b3ULL + (hash >> 29);
}

static u64 mix_text(u64 hash, const char *text)
{
	return mix(hash, crc32_z(0, (const u8 *)text, strlen(text)));
}

static u64 mix_task(u64 hash, const struct sched_task *task)
{
	if (!task)
		return mix(hash, 0);
	hash = mix(mix(mix(mix(hash, task->tid), task->tgid), task->prio), task->ppid);
	return mix_text(mix(hash, task->cgroup), task->comm);
}

static u64 details_of(const struct sched_event *event)
{
	switch (event->type) {
	case SCHED_EVENT__SWITCH:
		return event->sw.state << 1 | event->sw.preempted;
	case SCHED_EVENT__WAKEUP:
	case SCHED_EVENT__WAKEUP_NEW:
		return event->wakeup.target_cpu;
	case SCHED_EVENT__MIGRATE:
		return event->migrate.orig_cpu << 16 | event->migrate.dest_cpu;
	case SCHED_EVENT__RENAME:
		return event->rename.exec;
	case SCHED_EVENT__CRASH:
		return event->crash.signal;
	case SCHED_EVENT__LOST:
		return event->lost.count;
	default:
		return 0;
	}
}

static int seen__event(struct sched_sink *sink, const struct sched_event *event)
{
	struct seen *seen = container_of(sink, struct seen, sink);
	struct sched_task *curr, *task;
	u64 hash = mix(mix(event->type, event->context), details_of(event));

	if (sched_tasks__apply(&seen->tasks, event, &curr, &task))
		return -ENOMEM;
	if (event->type == SCHED_EVENT__CGROUP)
		scnprintf(seen->cgroups[event->cgroup % SEEN_CGROUPS], sizeof(*seen->cgroups), "%s",
			  event->cgroup_path);
	if (event->type >= SCHED_EVENT__TASK && event->type <= SCHED_EVENT__MAP)
		return 0;

	hash = mix_task(mix_task(hash, curr), task);
	if (curr && curr->cgroup)
		hash = mix_text(hash, seen->cgroups[curr->cgroup % SEEN_CGROUPS]);
	for (u64 i = 0; event->callchain && i <= event->callchain->nr; i++)
		hash = mix(hash, i ? event->callchain->ips[i - 1] : 1);
	if (array__reach(seen->events, seen->allocated, seen->nr))
		return -ENOMEM;
	seen->events[seen->nr++] = (struct seen_event) {
		.time_ns	= event->time_ns,
		.hash		= hash,
		.cpu		= event->cpu,
		.type		= event->type,
		.off_reason	= event->type == SCHED_EVENT__CPU_OFF ? event->off.reason : 0,
		.holder		= event->type == SCHED_EVENT__SWITCH ? event->task.tid :
			event->curr.tid,
	};
	return 0;
}

int seen__init(struct seen *seen)
{
	*seen = (struct seen) { .sink.event = seen__event };
	return sched_tasks__init(&seen->tasks, sizeof(struct sched_task), NULL);
}

void seen__exit(struct seen *seen)
{
	sched_tasks__exit(&seen->tasks);
	free(seen->events);
}

int seen__read_window(struct seen *seen, const struct window_range *range)
{
	struct window_reader *reader;
	struct sched_source *source;
	int err = seen__init(seen) ?: window_reader__open(AT_FDCWD, range, &reader);

	if (err)
		return err;
	source = window_reader__source(reader);
	err = source->read(source, &seen->sink);
	window_reader__stats(reader, &seen->stats);
	sched_source__delete(source);
	return err;
}

static bool same_event(const struct seen_event *a, const struct seen_event *b)
{
	return a->time_ns == b->time_ns && a->hash == b->hash && a->cpu == b->cpu &&
	       a->type == b->type && a->off_reason == b->off_reason;
}

static long mismatch(const char *what, const struct seen_event *event)
{
	pr_debug("%s: type %u on CPU %u at %" PRIu64 "\n", what, event->type, event->cpu,
		 event->time_ns);
	return -1;
}

/* Whether @event, which was not written, is a true word on coverage before @want's @next. */
static bool is_true_coverage(const struct seen_event *event, const struct seen *want, size_t next)
{
	if (event->type == SCHED_EVENT__CPU_OFF && event->off_reason != SCHED_OFF__OFFLINE)
		return true;
	while (next && want->events[next - 1].cpu != event->cpu)
		next--;
	if (!next)
		return event->type == SCHED_EVENT__RUNNING && !event->holder;
	if (event->type == SCHED_EVENT__RUNNING)
		return event->holder == want->events[next - 1].holder;
	return event->type == (want->events[next - 1].type == SCHED_EVENT__CPU_OFF ?
			       SCHED_EVENT__CPU_OFF : SCHED_EVENT__CPU_ON) ||
	       (want->events[next - 1].type == SCHED_EVENT__LOST &&
		event->type > SCHED_EVENT__LOST);
}

/* Whether @event is among those of @got that have the time of its @first. */
static bool comes_at_once(const struct seen *got, size_t first, const struct seen_event *event)
{
	for (size_t i = first; i < got->nr && got->events[i].time_ns == event->time_ns; i++) {
		if (same_event(&got->events[i], event))
			return true;
	}
	return false;
}

long seen__match(const struct seen *got, const struct seen *want)
{
	bool in_gap = true;
	size_t next = 0;
	long matched = 0;

	for (size_t i = 0; i < got->nr; i++) {
		const struct seen_event *event = &got->events[i];

		/* A gap may or may not hide an event at the very time it ends. */
		while (in_gap && next < want->nr && want->events[next].time_ns <= event->time_ns &&
		       !comes_at_once(got, i, &want->events[next]))
			next++;
		if (next < want->nr && same_event(event, &want->events[next])) {
			next++;
			matched++;
			in_gap = false;
			continue;
		}
		if (next < want->nr && want->events[next].time_ns < event->time_ns)
			return mismatch("missing", &want->events[next]);
		if (!is_true_coverage(event, want, next))
			return mismatch("not written", event);
		in_gap = event->type == SCHED_EVENT__CPU_OFF &&
			event->off_reason != SCHED_OFF__OFFLINE;
	}
	if (!in_gap && next < want->nr && want->events[next].time_ns <= got->stats.end_ns)
		return mismatch("missing at the end", &want->events[next]);
	return matched;
}

struct feeder {
	struct sched_sink		sink;
	const struct window_load	*load;
	struct window_writer		*writer;
	struct sched_source		source;
	struct random			random;
	u64				shift_ns;
	u64				time_ns;
	u64				nr_events;
};

static int feeder__pass(struct feeder *feeder, const struct sched_event *event)
{
	struct sched_sink *window = feeder->writer ? window_writer__sink(feeder->writer) : NULL;
	struct seen *seen = feeder->load->seen;

	feeder->time_ns = max(feeder->time_ns, event->time_ns);
	return (seen ? seen->sink.event(&seen->sink, event) : 0) ?:
	       window ? window->event(window, event) : 0;
}

static int feeder__name_cgroups(struct feeder *feeder)
{
	struct sched_event event = {
		.type = SCHED_EVENT__CGROUP, .curr = SCHED_ACTOR_UNKNOWN,
		.task = SCHED_ACTOR_UNKNOWN,
	};
	char path[32];
	int err = 0;

	for (u64 i = 0; !err && i < SEEN_CGROUPS; i++) {
		scnprintf(path, sizeof(path), "/slice/unit-%" PRIu64, i);
		event.cgroup = (1ULL << 30) + i;
		event.cgroup_path = path;
		err = feeder__pass(feeder, &event);
	}
	return err;
}

/* Now and then passes a rare event on the CPU of @event, just before it. */
static int feeder__interject(struct feeder *feeder, const struct sched_event *event)
{
	struct sched_event rare = {
		.cpu = event->cpu, .curr = SCHED_ACTOR_UNKNOWN, .task = SCHED_ACTOR_UNKNOWN,
	};

	switch (random__below(&feeder->random, 3000)) {
	case 0:
		rare.type = SCHED_EVENT__CPU_OFF;
		break;
	case 1:
		rare.type = SCHED_EVENT__CPU_ON;
		break;
	case 2:
		rare.type = SCHED_EVENT__CRASH;
		rare.curr = rare.task = event->curr;
		rare.crash.signal = 11;
		break;
	case 3:
		feeder->shift_ns += 1ULL << random__below(&feeder->random, 28);
		return 0;
	default:
		return 0;
	}
	rare.time_ns = event->time_ns + feeder->shift_ns++;
	return feeder__pass(feeder, &rare);
}

static void feeder__vary(struct feeder *feeder, struct sched_event *event,
			 struct ip_callchain *chain)
{
	struct random *random = &feeder->random;
	u32 stack = random__below(random, 200);

	if (event->curr.tid > 0)
		event->cgroup = (1ULL << 30) + (event->curr.tid + !random__below(random, 500)) %
					       SEEN_CGROUPS;
	if (event->type == SCHED_EVENT__WAKEUP || event->type == SCHED_EVENT__MIGRATE)
		event->context = random__below(random, 3);
	if (event->type == SCHED_EVENT__WAKEUP && !random__below(random, 20))
		event->wakeup.target_cpu = random__below(random, 2) ? -1 : SCHED_CPU_LIMIT - 1;
	if (event->type != SCHED_EVENT__SWITCH)
		return;
	if (event->sw.state == 'S' && !random__below(random, 20))
		event->sw.state = "DTtPIW"[random__below(random, 6)];
	if (event->task.tid > 0 && !random__below(random, 200))
		event->task.prio = (s32)random__below(random, 141) - 1;
	chain->nr = stack % 8;
	for (u64 i = 0; i < chain->nr; i++)
		chain->ips[i] = i ? -0x7e000000ULL + stack * i : PERF_CONTEXT_KERNEL;
	event->callchain = stack < 150 ? chain : NULL;
}

static int feeder__event(struct sched_sink *sink, const struct sched_event *original)
{
	struct feeder *feeder = container_of(sink, struct feeder, sink);
	struct sched_event event = *original;
	u64 chain[9];
	int err = 0;

	if (event.type == SCHED_EVENT__TASK)
		return feeder__pass(feeder, &event);
	if (!feeder->nr_events++) {
		feeder->source.info.start_ns = event.time_ns + feeder->shift_ns;
		if (feeder->writer)
			err = sched_sink__begin(window_writer__sink(feeder->writer),
						&feeder->source);
	}
	if (feeder->load->varied && event.type != SCHED_EVENT__LOST) {
		err = err ?: feeder__interject(feeder, &event);
		feeder__vary(feeder, &event, (struct ip_callchain *)chain);
	}
	event.time_ns += feeder->shift_ns;
	err = err ?: feeder__pass(feeder, &event);
	if (!err && feeder->writer)
		err = window_writer__tick(feeder->writer, event.time_ns);
	if (feeder->load->step)
		feeder->load->step(feeder->writer, feeder->nr_events);
	return err;
}

int window_load__run(const struct window_load *load)
{
	struct sched_source *synth = synth__new(&load->synth);
	struct feeder feeder = {
		.sink.event = feeder__event,
		.load = load,
		.random = random__new(load->synth.seed),
		.shift_ns = load->shift_ns,
	};
	int err = synth ? 0 : -ENOMEM;

	if (!err && load->limits.max_bytes)
		err = window_writer__open(AT_FDCWD, &load->limits, &feeder.writer);
	if (!err) {
		feeder.source.info = synth->info;
		err = feeder__name_cgroups(&feeder) ?: synth->read(synth, &feeder.sink);
	}
	if (!err && feeder.writer)
		err = window_writer__publish(feeder.writer, feeder.time_ns);
	window_writer__close(feeder.writer);
	sched_source__delete(synth);
	return err;
}
