// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <linux/zalloc.h>
#include "cgroup-paths.h"
#include "id-map.h"

/* A path outlives at least this many later ones. */
#define GENERATION	1024

struct cgroup_path {
	u64	stamp;
	char	text[];
};

struct cgroup_paths {
	struct hashmap	by_id;
	u64		nr_given;
	u64		pruned_at;
};

struct cgroup_paths *cgroup_paths__new(void)
{
	struct cgroup_paths *paths = zalloc(sizeof(*paths));

	if (paths)
		id_map__init(&paths->by_id);
	return paths;
}

static void cgroup_paths__drop_before(struct cgroup_paths *paths, u64 stamp)
{
	struct hashmap_entry *entry, *tmp;
	struct cgroup_path *path;
	size_t bucket;

	hashmap__for_each_entry_safe((&paths->by_id), entry, tmp, bucket) {
		path = entry->pvalue;
		if (path->stamp < stamp) {
			hashmap__delete(&paths->by_id, entry->key, NULL, NULL);
			free(path);
		}
	}
}

void cgroup_paths__delete(struct cgroup_paths *paths)
{
	if (!paths)
		return;
	cgroup_paths__drop_before(paths, ~0ULL);
	hashmap__clear(&paths->by_id);
	free(paths);
}

int cgroup_paths__set(struct cgroup_paths *paths, u64 id, const char *text)
{
	size_t size = strlen(text) + 1;
	struct cgroup_path *path = malloc(sizeof(*path) + size), *old = NULL;

	if (!path || hashmap__set(&paths->by_id, (long)id, path, NULL, &old)) {
		free(path);
		return -ENOMEM;
	}
	path->stamp = paths->nr_given++;
	memcpy(path->text, text, size);
	free(old);
	return 0;
}

const char *cgroup_paths__get(const struct cgroup_paths *paths, u64 id)
{
	struct cgroup_path *path;

	return hashmap__find(&paths->by_id, (long)id, &path) ? path->text : NULL;
}

void cgroup_paths__prune(struct cgroup_paths *paths, const struct sched_tasks *tasks)
{
	const struct sched_task *task;
	struct cgroup_path *path;

	if (paths->nr_given - paths->pruned_at < GENERATION)
		return;
	sched_tasks__for_each(tasks, task) {
		if (hashmap__find(&paths->by_id, (long)task->cgroup, &path))
			path->stamp = paths->nr_given;
	}
	cgroup_paths__drop_before(paths, paths->pruned_at);
	paths->pruned_at = paths->nr_given;
}
