/* SPDX-License-Identifier: GPL-2.0 */
/* The paths that events have given for cgroup ids. */
#ifndef __PERF_TIMEHIST_CGROUP_PATHS_H
#define __PERF_TIMEHIST_CGROUP_PATHS_H

#include "tasks.h"

struct cgroup_paths;

/* NULL without memory. */
struct cgroup_paths *cgroup_paths__new(void);
void cgroup_paths__delete(struct cgroup_paths *paths);

/* Returns 0 or -ENOMEM. */
int cgroup_paths__set(struct cgroup_paths *paths, u64 id, const char *path);
const char *cgroup_paths__get(const struct cgroup_paths *paths, u64 id);

/*
 * Now and then forgets the paths that were given long ago and that none of @tasks
 * is in. A live source gives a path again when its cgroup is next used.
 */
void cgroup_paths__prune(struct cgroup_paths *paths, const struct sched_tasks *tasks);

#endif /* __PERF_TIMEHIST_CGROUP_PATHS_H */
