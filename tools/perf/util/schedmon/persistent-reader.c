// SPDX-License-Identifier: GPL-2.0
/* Reading persistent events, with no help from the daemon. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "util/timehist/array.h"
#include "persistent-format.h"

/* A sample or a loss, with the mappings that precede it. */
struct entry {
	u64		time_ns;
	const void	*data;
	u32		size;
	u32		order;
};

struct persistent_reader {
	struct store			store;
	void				*description;
	struct persistent_info		info;
	struct store_snapshot		snapshot;
	/* Where the last snapshot ended, and how many samples were stored before there. */
	u64				position;
	u64				events_before;
	u64				missed;

	struct entry			*entries;
	size_t				nr_entries;
	size_t				allocated_entries;
	size_t				next;
	struct persistent_record	record;
	const struct perf_record_mmap2	**maps;
	size_t				allocated_maps;
};

static int is_buffer(const struct dirent *entry)
{
	return strstarts(entry->d_name, PERSISTENT_FILE_PREFIX);
}

int persistent__for_each(int dir_fd, int (*fn)(void *ctx, const char *name), void *ctx)
{
	struct dirent **entries;
	int nr = scandirat(dir_fd, ".", &entries, is_buffer, alphasort), err = 0;

	if (nr < 0) {
		err = -errno;
		pr_err("Cannot list the persistent events: %s.\n", strerror(-err));
		return err;
	}
	for (int i = 0; i < nr; i++) {
		err = err ?: fn(ctx, entries[i]->d_name + strlen(PERSISTENT_FILE_PREFIX));
		free(entries[i]);
	}
	free(entries);
	return err;
}

int persistent__report_absent(const char *name)
{
	pr_err("There is no persistent event '%s'; see 'perf schedmon event list'.\n", name);
	return -ENOENT;
}

static int report(const struct store *store, int err)
{
	char buf[128];

	if (err && err != -ENOENT)
		pr_err("Cannot read the persistent event '%s': %s.\n",
		       store->name + strlen(PERSISTENT_FILE_PREFIX),
		       store__strerror(store, err, buf, sizeof(buf)));
	return err;
}

static void count(struct persistent_reader *reader, const struct store_record *oldest)
{
	const struct store_state *state = &reader->store.state;
	struct persistent_info *info = &reader->info;

	info->size_bytes = reader->store.header.ring_bytes;
	info->events = state->total_events - oldest->events_before;
	info->bytes = state->head - oldest->position;
	info->start_ns = min(oldest->start_ns, state->end_ns);
	info->end_ns = state->end_ns;
	info->total_events = state->total_events;
	info->total_lost = state->total_lost;
	info->recorder_down = !store__has_writer(&reader->store);
}

int persistent_reader__peek(int dir_fd, const char *name, struct persistent_reader **readerp)
{
	struct persistent_reader *reader = zalloc(sizeof(*reader));
	struct store_record oldest;
	struct store *store;
	int err;

	if (!reader) {
		pr_err("Not enough memory to read the persistent event '%s'.\n", name);
		return -ENOMEM;
	}
	store = &reader->store;
	err = store__open(store, dir_fd, persistent__file(name).name, false);
	err = err ?: store__read_description(store, &reader->description);
	err = err ?: persistent_info__parse(&reader->info, reader->description,
					    store->header.description_bytes);
	if (report(store, err)) {
		persistent_reader__delete(reader);
		return err;
	}
	store__seek(store, store->state.tail, 0, &oldest);
	count(reader, &oldest);
	reader->position = store->state.tail;
	reader->events_before = oldest.events_before;
	*readerp = reader;
	return 0;
}

/* Returns the number of samples that are readable, or -ENOMEM. */
static long index_record(struct persistent_reader *reader, const struct store_copy *copy)
{
	const void *at = copy->payload, *first = at, *end = at + copy->record.payload_bytes;
	size_t nr_maps = 0;
	long nr_samples = 0;

	while (at < end) {
		struct persistent_record record;
		size_t size = persistent_record__parse(&record, &reader->info, at, end - at);

		if (!size)
			break;
		at += size;
		if (!record.sample && !record.lost) {
			if (array__reach(reader->maps, reader->allocated_maps, nr_maps))
				return -ENOMEM;
			nr_maps++;
			continue;
		}
		if (array__reach(reader->entries, reader->allocated_entries, reader->nr_entries))
			return -ENOMEM;
		reader->entries[reader->nr_entries] = (struct entry) {
			record.time_ns, first, at - first, reader->nr_entries,
		};
		reader->nr_entries++;
		nr_samples += !!record.sample;
		nr_maps = 0;
		first = at;
	}
	return nr_samples;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return a->order < b->order ? -1 : a->order > b->order;
}

/* The writer sorts each drain, but a sample can reach its ring just after one. */
static void sort_entries(struct persistent_reader *reader)
{
	for (size_t i = 1; i < reader->nr_entries; i++) {
		if (reader->entries[i].time_ns < reader->entries[i - 1].time_ns) {
			qsort(reader->entries, reader->nr_entries, sizeof(*reader->entries),
			      compare_entries);
			return;
		}
	}
}

/* What was evicted before the @first snapshot is not missed: it was never on offer. */
static int take_snapshot(struct persistent_reader *reader, bool first)
{
	struct store_snapshot *snapshot = &reader->snapshot;
	const struct store_state *state = &reader->store.state;
	u64 readable = 0;
	int err;

	store_snapshot__exit(snapshot);
	reader->nr_entries = reader->next = 0;
	reader->info.down_ns = 0;
	err = store__snapshot(&reader->store, reader->position, 0, snapshot);
	if (err)
		return err;
	if (first && snapshot->position != reader->position)
		reader->events_before = snapshot->nr ? snapshot->copies[0].record.events_before :
						       state->total_events;

	for (size_t i = 0; i < snapshot->nr; i++) {
		const struct store_copy *copy = &snapshot->copies[i];
		long nr = copy->payload ? index_record(reader, copy) : 0;

		if (nr < 0)
			return nr;
		readable += nr;
		if (copy->record.flags & STORE_RECORD__AFTER_GAP)
			reader->info.down_ns += copy->record.end_ns - copy->record.start_ns;
	}
	sort_entries(reader);

	if (state->total_events > reader->events_before + readable)
		reader->missed += state->total_events - reader->events_before - readable;
	reader->events_before = state->total_events;
	reader->position = state->head;
	if (snapshot->nr)
		count(reader, &snapshot->copies[0].record);
	return 0;
}

int persistent_reader__open(int dir_fd, const char *name, struct persistent_reader **reader)
{
	int err = persistent_reader__peek(dir_fd, name, reader);

	if (err)
		return err;
	err = report(&(*reader)->store, take_snapshot(*reader, true));
	if (err)
		persistent_reader__delete(*reader);
	return err;
}

int persistent_reader__refresh(struct persistent_reader *reader)
{
	/* The reverse of the order in which a deletion goes: last samples, unlink, close. */
	bool unlocked = !store__has_writer(&reader->store);
	bool deleted = store__is_unlinked(&reader->store);
	int err = store__refresh(&reader->store);

	if (!err && deleted && reader->position == reader->store.state.head)
		return -ENOENT;
	err = report(&reader->store, err ?: take_snapshot(reader, false));
	reader->info.recorder_down = unlocked && !deleted;
	return err;
}

const struct persistent_record *persistent_reader__next(struct persistent_reader *reader)
{
	const struct entry *entry;
	u32 nr_maps = 0;

	if (reader->next == reader->nr_entries)
		return NULL;
	entry = &reader->entries[reader->next++];
	for (size_t done = 0; done < entry->size; ) {
		const void *at = entry->data + done;

		done += persistent_record__parse(&reader->record, &reader->info, at,
						 entry->size - done);
		if (done < entry->size)
			reader->maps[nr_maps++] = at;
	}
	reader->record.maps = reader->maps;
	reader->record.nr_maps = nr_maps;
	return &reader->record;
}

const struct persistent_info *persistent_reader__info(const struct persistent_reader *reader)
{
	return &reader->info;
}

u64 persistent_reader__missed(const struct persistent_reader *reader)
{
	return reader->missed;
}

void persistent_reader__delete(struct persistent_reader *reader)
{
	store_snapshot__exit(&reader->snapshot);
	store__close(&reader->store);
	free((void *)reader->info.evsels);
	free(reader->description);
	free(reader->entries);
	free(reader->maps);
	free(reader);
}
