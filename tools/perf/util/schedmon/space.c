// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <perf/event.h>
#include "util/timehist/array.h"
#include "space.h"

/* The kernel does not report munmap(), so a JIT compiler would add mappings for ever. */
#define MAX_MAPPINGS	4096

/* Shared by a process and those forked from it. */
struct mapping {
	u64	users;
	/* A struct perf_record_mmap2, cut short after its file name. */
	u64	record[];
};

struct space_entry {
	struct mapping	*mapping;
	u64		start;
	u64		end;
	u32		stated_chunk;
};

/* Oldest first: where two overlap, the later one holds. */
struct space {
	u32			users;
	u64			version;
	struct space_entry	*entries;
	size_t			nr;
	size_t			allocated;
};

static const struct perf_record_mmap2 *entry__record(const struct space_entry *entry)
{
	return (const void *)entry->mapping->record;
}

static struct space **space_pointer(struct sched_task *task)
{
	return &container_of(task, struct space_task, base)->space;
}

static void mapping__put(struct mapping *mapping)
{
	if (!--mapping->users)
		free(mapping);
}

void space__release(struct sched_tasks *tasks __maybe_unused, struct sched_task *task)
{
	struct space *space = *space_pointer(task);

	*space_pointer(task) = NULL;
	if (!space || --space->users)
		return;
	for (size_t i = 0; i < space->nr; i++)
		mapping__put(space->entries[i].mapping);
	free(space->entries);
	free(space);
}

static struct space *space__get(struct space *space)
{
	if (space)
		space->users++;
	return space;
}

/* Serial numbers of tasks are never used twice, and there is no harm in skipping some. */
static void space__changed(struct space *space, struct sched_tasks *tasks)
{
	space->version = ++tasks->next_serial;
}

static struct space *space__copy(struct sched_tasks *tasks, const struct space *from)
{
	struct space *space = zalloc(sizeof(*space));

	if (!space)
		return NULL;
	space->users = 1;
	space__changed(space, tasks);
	if (!from || !from->nr)
		return space;
	space->entries = memdup(from->entries, from->nr * sizeof(*from->entries));
	if (!space->entries)
		return space;
	space->nr = space->allocated = from->nr;
	for (size_t i = 0; i < space->nr; i++) {
		space->entries[i].mapping->users++;
		space->entries[i].stated_chunk = 0;
	}
	return space;
}

struct space *space__of(struct sched_tasks *tasks, struct sched_task *task)
{
	struct space **space = space_pointer(task);

	if (!*space && task->tgid > 0) {
		struct sched_task *leader = sched_tasks__find(tasks, task->tgid, 0);

		if (leader)
			*space = space__get(*space_pointer(leader));
	}
	return *space;
}

u64 space__version(const struct space *space)
{
	return space ? space->version : 0;
}

/* Forgets what @start to @end replaces and, if there are too many, the oldest anonymous one. */
static void space__make_room(struct space *space, u64 start, u64 end)
{
	bool crowded = space->nr >= MAX_MAPPINGS;
	size_t kept = 0;

	for (size_t i = 0; i < space->nr; i++) {
		struct space_entry *entry = &space->entries[i];

		if ((entry->start >= start && entry->end <= end) ||
		    (crowded && (i == space->nr - 1 ||
				 strstarts(entry__record(entry)->filename, "//anon")))) {
			mapping__put(entry->mapping);
			crowded = false;
		} else {
			space->entries[kept++] = *entry;
		}
	}
	space->nr = kept;
}

static void space__add(struct space *space, const struct perf_record_mmap2 *map)
{
	size_t size = offsetof(struct perf_record_mmap2, filename) +
		      strnlen(map->filename, sizeof(map->filename) - 1);
	struct perf_event_header header = map->header;
	struct mapping *mapping = zalloc(sizeof(*mapping) + PERF_ALIGN(size + 1, 8));

	space__make_room(space, map->start, map->start + map->len);
	if (!mapping ||
	    array__reach(space->entries, space->allocated, space->nr)) {
		free(mapping);
		return;
	}
	mapping->users = 1;
	memcpy(mapping->record, map, size);
	header.size = PERF_ALIGN(size + 1, 8);
	memcpy(mapping->record, &header, sizeof(header));
	space->entries[space->nr++] = (struct space_entry) {
		.mapping = mapping, .start = map->start, .end = map->start + map->len,
	};
}

/* The thread that made the mapping if it has a space, since the leader may be gone. */
static struct sched_task *find_owner(struct sched_tasks *tasks, const struct sched_event *event)
{
	struct sched_actor leader = SCHED_ACTOR_UNKNOWN;
	struct sched_task *thread = NULL;

	if (event->task.tid > 0)
		thread = sched_tasks__find(tasks, event->task.tid, 0);
	if (thread && thread->tgid == event->task.tgid && space__of(tasks, thread))
		return thread;
	leader.tid = leader.tgid = event->task.tgid;
	return leader.tid > 0 ? sched_tasks__learn(tasks, event, &leader) : NULL;
}

static void space__map(struct sched_tasks *tasks, const struct sched_event *event)
{
	struct sched_task *owner = find_owner(tasks, event);
	struct space **space = owner ? space_pointer(owner) : NULL;

	if (space && !*space)
		*space = space__copy(tasks, NULL);
	if (space && *space) {
		space__add(*space, event->map);
		space__changed(*space, tasks);
	}
}

void space__event(struct sched_tasks *tasks, const struct sched_event *event,
		  struct sched_task *curr, struct sched_task *task)
{
	if (event->type == SCHED_EVENT__MAP) {
		space__map(tasks, event);
	} else if (event->type == SCHED_EVENT__RENAME && task && event->rename.exec) {
		space__release(tasks, task);
	} else if (event->type == SCHED_EVENT__FORK && curr && task && task->tgid > 0 &&
		   !*space_pointer(task) && space__of(tasks, curr)) {
		struct space *parent = *space_pointer(curr);

		*space_pointer(task) = task->tgid == task->tid ? space__copy(tasks, parent) :
								 space__get(parent);
	}
}

void space__state(struct space *space, u64 ip, u32 chunk, space_map_fn fn, void *ctx)
{
	size_t i = space ? space->nr : 0;
	u64 start, end;

	while (i && (ip < space->entries[i - 1].start || ip >= space->entries[i - 1].end))
		i--;
	if (!i-- || space->entries[i].stated_chunk == chunk)
		return;

	/* The reader lets it overwrite whatever it overlaps, so the later ones must follow. */
	for (start = ip, end = ip + 1; i < space->nr; i++) {
		struct space_entry *entry = &space->entries[i];

		if (entry->end <= start || entry->start >= end)
			continue;
		start = min(start, entry->start);
		end = max(end, entry->end);
		entry->stated_chunk = chunk;
		fn(ctx, entry__record(entry));
	}
}

void space__state_all(struct space *space, u32 chunk, space_map_fn fn, void *ctx)
{
	for (size_t i = 0; space && i < space->nr; i++) {
		if (space->entries[i].stated_chunk != chunk)
			fn(ctx, entry__record(&space->entries[i]));
		space->entries[i].stated_chunk = chunk;
	}
}
