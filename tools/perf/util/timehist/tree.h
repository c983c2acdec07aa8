/* SPDX-License-Identifier: GPL-2.0 */
/* The tasks that were seen on a CPU, under their processes and those processes' ancestors. */
#ifndef __PERF_TIMEHIST_TREE_H
#define __PERF_TIMEHIST_TREE_H

#include "tasks.h"

struct tree_entry {
	const struct sched_task	*task;
	/* NULL for a root. */
	const struct sched_task	*parent;
	u32			depth;
};

/* Depth first. A process's threads come before its children, each in order of appearance. */
struct timehist_tree {
	struct tree_entry	*entries;
	u32			nr;
};

/* Takes the tasks that @wanted accepts, and their ancestors. Returns 0 or -ENOMEM. */
int timehist_tree__init(struct timehist_tree *tree, const struct sched_tasks *tasks,
			bool (*wanted)(void *arg, const struct sched_task *task), void *arg);
void timehist_tree__exit(struct timehist_tree *tree);

#endif /* __PERF_TIMEHIST_TREE_H */
