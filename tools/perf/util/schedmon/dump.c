// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <perf/event.h>
#include "util/debug.h"
#include "util/timehist/data-writer.h"
#include "dump.h"
#include "instance.h"
#include "persistent.h"
#include "window.h"

struct feed {
	struct persistent_reader	*reader;
	/* NULL at the end. */
	const struct persistent_record	*next;
	int				number;
};

/* A sink that slips the persistent events' samples in between the window's events. */
struct merge {
	struct sched_sink	sink;
	struct data_writer	*writer;
	struct sched_sink	*writer_sink;
	int			dir_fd;
	u64			start_ns;
	struct feed		*feeds;
	size_t			nr_feeds;
	/* The feed whose next record is the earliest, or NULL. */
	struct feed		*first;
};

int dump__add_persistent(struct data_writer *writer, const struct persistent_reader *reader)
{
	const struct persistent_info *info = persistent_reader__info(reader);
	int first = 0;

	for (u32 i = 0; i < info->nr_evsels; i++) {
		const struct persistent_evsel *evsel = &info->evsels[i];
		int number = data_writer__add_event(writer, &(struct data_event) {
			&evsel->attr, evsel->name, evsel->system, evsel->format, info->has_symbols,
		});

		if (number < 0)
			return number;
		if (!i)
			first = number;
	}
	return first;
}

static int write_maps(struct data_writer *writer, const struct persistent_record *record)
{
	struct sched_sink *sink = data_writer__sink(writer);
	struct perf_record_mmap2 map;
	const struct sched_event event = {
		.time_ns = record->time_ns,
		.cpu = record->cpu,
		.type = SCHED_EVENT__MAP,
		.curr = SCHED_ACTOR_UNKNOWN,
		.task = { record->tid, record->pid, SCHED_PRIO_UNKNOWN, NULL },
		.map = &map,
	};
	int err = 0;

	for (u32 i = 0; !err && i < record->nr_maps; i++) {
		/* It may have been inherited. */
		memcpy(&map, record->maps[i], record->maps[i]->header.size);
		map.pid = map.tid = record->pid;
		err = sink->event(sink, &event);
	}
	return err;
}

int dump__persistent_record(struct data_writer *writer, int number,
			    const struct persistent_record *record)
{
	int err = write_maps(writer, record);

	if (err)
		return err;
	number += record->evsel;
	if (record->sample)
		return data_writer__record(writer, number, record->sample);
	return data_writer__lost(writer, number, record->time_ns, record->cpu, record->lost);
}

static int merge__add_feed(void *ctx, const char *name)
{
	struct merge *merge = ctx;
	struct feed *feed = reallocarray(merge->feeds, merge->nr_feeds + 1, sizeof(*feed));

	if (!feed) {
		pr_err("Not enough memory for the persistent event '%s'.\n", name);
		return -ENOMEM;
	}
	merge->feeds = feed;
	feed += merge->nr_feeds;

	/* It has just been deleted, or has said what is wrong. The window is still wanted. */
	if (persistent_reader__open(merge->dir_fd, name, &feed->reader))
		return 0;
	merge->nr_feeds++;

	feed->next = persistent_reader__next(feed->reader);
	feed->number = dump__add_persistent(merge->writer, feed->reader);
	return min(feed->number, 0);
}

static void merge__find_first(struct merge *merge)
{
	merge->first = NULL;
	for (size_t i = 0; i < merge->nr_feeds; i++) {
		struct feed *feed = &merge->feeds[i];

		if (feed->next &&
		    (!merge->first || feed->next->time_ns < merge->first->next->time_ns))
			merge->first = feed;
	}
}

static int merge__catch_up(struct merge *merge, u64 time_ns)
{
	while (merge->first && merge->first->next->time_ns < time_ns) {
		struct feed *feed = merge->first;
		/* A sample within the span may need the maps that came with one before it. */
		int err = feed->next->time_ns < merge->start_ns ?
			  write_maps(merge->writer, feed->next) :
			  dump__persistent_record(merge->writer, feed->number, feed->next);

		if (err)
			return err;
		feed->next = persistent_reader__next(feed->reader);
		merge__find_first(merge);
	}
	return 0;
}

static int merge__begin(struct sched_sink *sink, struct sched_source *source)
{
	struct merge *merge = container_of(sink, struct merge, sink);

	return sched_sink__begin(merge->writer_sink, source);
}

static int merge__event(struct sched_sink *sink, const struct sched_event *event)
{
	struct merge *merge = container_of(sink, struct merge, sink);

	return merge__catch_up(merge, event->time_ns) ?:
	       merge->writer_sink->event(merge->writer_sink, event);
}

static int merge__run(struct merge *merge, struct sched_source *window)
{
	int err = persistent__for_each(merge->dir_fd, merge__add_feed, merge);

	if (err)
		return err;
	merge__find_first(merge);

	/* Damage has been reported and marked in the events, and the rest is worth having. */
	err = window->read(window, merge->first ? &merge->sink : merge->writer_sink);
	if (err && err != -EBADMSG)
		return err;
	return merge__catch_up(merge, window->info.end_ns + 1) ?:
	       data_writer__finish(merge->writer);
}

long long dump__write(struct sched_source *window, int dir_fd, struct atomic_file *file,
		      bool compress)
{
	struct merge merge = {
		.sink = { merge__begin, merge__event },
		.dir_fd = dir_fd,
		.start_ns = window->info.start_ns,
	};
	long long result = data_writer__new(file, compress, &merge.writer);

	if (result)
		return result;
	merge.writer_sink = data_writer__sink(merge.writer);
	result = merge__run(&merge, window) ?: (long long)data_writer__nr_events(merge.writer);

	for (size_t i = 0; i < merge.nr_feeds; i++)
		persistent_reader__delete(merge.feeds[i].reader);
	free(merge.feeds);
	data_writer__delete(merge.writer);
	return result;
}

int dump__snapshot(struct schedmon_instance *instance, const struct window_range *range,
		   struct window_reader **reader)
{
	int err = schedmon_instance__open(instance);

	if (err)
		return err;
	schedmon_instance__sync(instance);

	err = window_reader__open(instance->dir_fd, range, reader);
	if (err == -ENOENT)
		pr_err("The recorder '%s' has recorded nothing; see 'perf schedmon start'.\n",
		       instance->name);
	return err;
}
