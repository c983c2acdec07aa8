/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The executable mappings of each process, kept beside a table of tasks so that
 * every chunk can state again the few that its addresses fall in. Unlike perf's
 * struct maps it holds only the kernel's records, and opens no file.
 *
 * With too little memory a mapping is forgotten, and its addresses do not resolve.
 */
#ifndef __PERF_SCHEDMON_SPACE_H
#define __PERF_SCHEDMON_SPACE_H

#include "util/timehist/tasks.h"

struct space;

/* What the table's tasks must begin with. Give it space__release() for its callback. */
struct space_task {
	struct sched_task	base;
	struct space		*space;
};

void space__release(struct sched_tasks *tasks, struct sched_task *task);

/* Follows MAP, FORK and RENAME. Call it after sched_tasks__apply(), with what that gave. */
void space__event(struct sched_tasks *tasks, const struct sched_event *event,
		  struct sched_task *curr, struct sched_task *task);

/* Of @task's process; NULL if nothing is known of it. */
struct space *space__of(struct sched_tasks *tasks, struct sched_task *task);

/* Differs between spaces, and whenever one changes. */
u64 space__version(const struct space *space);

/* The record's header.size is the least multiple of 8 that includes its file name. */
typedef void (*space_map_fn)(void *ctx, const struct perf_record_mmap2 *map);

/* Gives @fn the mappings that a reader of @chunk, which is not 0, still needs to resolve @ip. */
void space__state(struct space *space, u64 ip, u32 chunk, space_map_fn fn, void *ctx);
void space__state_all(struct space *space, u32 chunk, space_map_fn fn, void *ctx);

#endif /* __PERF_SCHEDMON_SPACE_H */
