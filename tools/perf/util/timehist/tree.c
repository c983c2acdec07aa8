// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <linux/zalloc.h>
#include "tree.h"

struct tree_node {
	const struct sched_task	*task;
	struct tree_node	*parent;
	struct tree_node	*child;
	struct tree_node	*sibling;
	/* The wanted task whose ancestry first led here; NULL if it is not in the tree. */
	struct tree_node	*reached_from;
};

static bool is_thread(const struct sched_task *task)
{
	return task->tgid > 0 && task->tgid != task->tid;
}

static const struct sched_task *process_above(const struct sched_tasks *tasks,
					      const struct sched_task *task)
{
	const struct sched_task *parent = is_thread(task) ? task : sched_tasks__parent(tasks, task);

	if (parent && is_thread(parent))
		return sched_tasks__relative(tasks, parent, parent->tgid);
	return parent;
}

static int by_serial(const void *key, const void *element)
{
	u64 a = *(const u64 *)key, b = ((const struct tree_node *)element)->task->serial;

	return (a > b) - (a < b);
}

/* A damaged file can make a task its own ancestor: the link that would close the loop is left. */
static void link_ancestors(const struct sched_tasks *tasks, struct tree_node *nodes,
			   struct tree_node *first)
{
	for (struct tree_node *node = first; node && !node->reached_from; node = node->parent) {
		const struct sched_task *above = process_above(tasks, node->task);

		node->reached_from = first;
		if (above)
			node->parent = bsearch(&above->serial, nodes, tasks->nr, sizeof(*nodes),
					       by_serial);
		if (node->parent && node->parent->reached_from == first)
			node->parent = NULL;
	}
}

static void link_children(struct tree_node *root, struct tree_node *nodes, u32 nr, bool threads)
{
	while (nr--) {
		struct tree_node *node = &nodes[nr], *parent = node->parent ?: root;

		if (node->reached_from && is_thread(node->task) == threads) {
			node->sibling = parent->child;
			parent->child = node;
		}
	}
}

/* Not recursive: a chain of forks can be as long as the recording. */
static void timehist_tree__walk(struct timehist_tree *tree, const struct tree_node *node)
{
	u32 depth = 0;

	while (node) {
		tree->entries[tree->nr++] = (struct tree_entry) {
			node->task, node->parent ? node->parent->task : NULL, depth
		};
		if (node->child) {
			node = node->child;
			depth++;
			continue;
		}
		for (; node->parent && !node->sibling; depth--)
			node = node->parent;
		node = node->sibling;
	}
}

int timehist_tree__init(struct timehist_tree *tree, const struct sched_tasks *tasks,
			bool (*wanted)(void *arg, const struct sched_task *task), void *arg)
{
	struct tree_node *nodes = calloc(tasks->nr + 1, sizeof(*nodes)), root = {};
	const struct sched_task *task;
	u32 nr = 0;

	*tree = (struct timehist_tree) { .entries = calloc(tasks->nr + 1, sizeof(*tree->entries)) };
	if (!nodes || !tree->entries) {
		free(nodes);
		timehist_tree__exit(tree);
		return -ENOMEM;
	}
	sched_tasks__for_each(tasks, task)
		nodes[nr++].task = task;
	for (u32 i = 0; i < nr; i++) {
		if (nodes[i].task->tid && wanted(arg, nodes[i].task))
			link_ancestors(tasks, nodes, &nodes[i]);
	}
	link_children(&root, nodes, nr, false);
	link_children(&root, nodes, nr, true);
	timehist_tree__walk(tree, root.child);
	free(nodes);
	return 0;
}

void timehist_tree__exit(struct timehist_tree *tree)
{
	zfree(&tree->entries);
}
