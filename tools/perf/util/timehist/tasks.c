// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "tasks.h"

/*
 * The hash is the tid itself. With this many buckets nothing collides under the
 * usual pid_max, and only the pages that are used take memory.
 */
#define INITIAL_BUCKETS	(SCHED_IDLE_KEY - SCHED_TID_LIMIT + 1)

/* Freeing a huge address space takes seconds. After this long, the last switch was missed. */
#define EXIT_PATIENCE_NS (30ULL * NSEC_PER_SEC)

static int out_of_memory(void)
{
	pr_err("Not enough memory for the table of tasks.\n");
	return -ENOMEM;
}

int sched_tasks__init(struct sched_tasks *tasks, size_t task_size,
		      void (*release)(struct sched_tasks *tasks, struct sched_task *task))
{
	*tasks = (struct sched_tasks) {
		.buckets = calloc(INITIAL_BUCKETS, sizeof(*tasks->buckets)),
		.mask = INITIAL_BUCKETS - 1,
		.task_size = task_size,
		.release = release,
	};
	INIT_LIST_HEAD(&tasks->all);
	INIT_LIST_HEAD(&tasks->exiting);
	INIT_LIST_HEAD(&tasks->dead);
	return tasks->buckets ? 0 : out_of_memory();
}

void sched_tasks__exit(struct sched_tasks *tasks)
{
	struct sched_task *task, *tmp;

	if (!tasks->buckets)
		return;
	sched_tasks__for_each_safe(tasks, task, tmp)
		sched_tasks__drop(tasks, task);
	task_pool__exit(&tasks->pool);
	zfree(&tasks->buckets);
}

/* Only the latest life of a tid is in a chain. */
static void sched_tasks__hash(struct sched_tasks *tasks, struct sched_task *task)
{
	struct sched_task **bucket = &tasks->buckets[task->key & tasks->mask];

	task->next = *bucket;
	*bucket = task;
}

static void sched_tasks__unhash(struct sched_tasks *tasks, struct sched_task *task)
{
	struct sched_task **link = &tasks->buckets[task->key & tasks->mask];

	while (*link != task)
		link = &(*link)->next;
	*link = task->next;
}

/* Without the memory to grow, chains just get longer. */
static void sched_tasks__grow(struct sched_tasks *tasks)
{
	size_t nr = 2 * (tasks->mask + 1UL);
	struct sched_task **buckets = calloc(nr, sizeof(*buckets));
	struct sched_task *task;

	if (!buckets)
		return;
	free(tasks->buckets);
	tasks->buckets = buckets;
	tasks->mask = nr - 1;
	sched_tasks__for_each(tasks, task) {
		if (!task->newer)
			sched_tasks__hash(tasks, task);
	}
}

void sched_tasks__drop(struct sched_tasks *tasks, struct sched_task *task)
{
	if (tasks->release)
		tasks->release(tasks, task);
	if (task->older)
		task->older->newer = task->newer;
	if (task->newer) {
		task->newer->older = task->older;
	} else {
		sched_tasks__unhash(tasks, task);
		if (task->older)
			sched_tasks__hash(tasks, task->older);
	}
	list_del(&task->node);
	list_del(&task->end_node);
	tasks->nr--;
	tasks->nr_dead -= task->dead;
	task_pool__put(&tasks->pool, task);
}

static void sched_tasks__drop_ended(struct sched_tasks *tasks, struct list_head *list, u64 time_ns)
{
	struct sched_task *task, *tmp;

	list_for_each_entry_safe(task, tmp, list, end_node) {
		if (task->end_ns > time_ns || (task->dead && tasks->nr_dead <= tasks->nr_spared))
			break;
		sched_tasks__drop(tasks, task);
	}
}

void sched_tasks__reap(struct sched_tasks *tasks, u64 time_ns)
{
	sched_tasks__drop_ended(tasks, &tasks->dead, time_ns);
	if (time_ns > EXIT_PATIENCE_NS)
		sched_tasks__drop_ended(tasks, &tasks->exiting, time_ns - EXIT_PATIENCE_NS);
}

void sched_tasks__bury(struct sched_tasks *tasks, struct sched_task *task, u64 time_ns)
{
	if (task->dead || !task->tid)
		return;
	task->dead = true;
	task->end_ns = time_ns;
	tasks->nr_dead++;
	list_move_tail(&task->end_node, &tasks->dead);
}

struct sched_task *sched_tasks__relative(const struct sched_tasks *tasks,
					 const struct sched_task *task, s32 tid)
{
	struct sched_task *life = tid > 0 ? sched_tasks__find(tasks, tid, 0) : NULL;

	while (life && life->older && life->serial > task->serial)
		life = life->older;
	return life && life->fork_ns && life->serial > task->serial ? NULL : life;
}

/* Starts a life of @tid, which ends the one before, @older. */
static struct sched_task *sched_tasks__add(struct sched_tasks *tasks, struct sched_task *older,
					   const struct sched_event *event, s32 tid)
{
	struct sched_task *task = task_pool__get(&tasks->pool, tasks->task_size);

	if (!task) {
		out_of_memory();
		return NULL;
	}
	task->key = sched_tasks__key(tid, event->cpu);
	task->tid = tid;
	task->tgid = tid ? SCHED_ID_UNKNOWN : 0;
	task->ppid = SCHED_ID_UNKNOWN;
	task->prio = SCHED_PRIO_UNKNOWN;
	task->version = 1;
	task->serial = tasks->next_serial++;
	*(u8 *)task->seen_mask = 0xff;
	INIT_LIST_HEAD(&task->end_node);

	if (tasks->nr > tasks->mask / 4 && tasks->mask < SCHED_TID_LIMIT)
		sched_tasks__grow(tasks);
	if (older) {
		sched_tasks__bury(tasks, older, event->time_ns);
		sched_tasks__unhash(tasks, older);
		older->newer = task;
		task->older = older;
	}
	sched_tasks__hash(tasks, task);
	list_add_tail(&task->node, &tasks->all);
	tasks->nr++;
	return task;
}

/* /proc adds the workqueue to a worker's name: "kworker/0:1-events" for "kworker/0:1". */
static bool is_fuller_name(const char *known, const char *comm, size_t len)
{
	return strstarts(known, "kworker/") && !strncmp(known, comm, len) &&
	       (known[len] == '-' || known[len] == '+');
}

static void sched_task__set_comm(struct sched_task *task, const char *comm)
{
	size_t len = strnlen(comm, SCHED_COMM_LEN - 1);
	char padded[SCHED_COMM_LEN] = "";

	memcpy(task->seen, comm, SCHED_COMM_LEN);
	memset(task->seen_mask, 0, SCHED_COMM_LEN);
	memset(task->seen_mask, 0xff, len + 1);

	memcpy(padded, comm, len);
	if (!memcmp(task->comm, padded, SCHED_COMM_LEN) || is_fuller_name(task->comm, comm, len))
		return;
	memcpy(task->comm, padded, SCHED_COMM_LEN);
	task->version++;
}

static void sched_task__set(struct sched_task *task, s32 *fact, s32 value, s32 unknown)
{
	if (value != unknown && value != *fact) {
		*fact = value;
		task->version++;
	}
}

static void sched_task__update(struct sched_task *task, const struct sched_actor *actor)
{
	if (task->tid)
		sched_task__set(task, &task->tgid, actor->tgid, SCHED_ID_UNKNOWN);
	sched_task__set(task, &task->prio, actor->prio, SCHED_PRIO_UNKNOWN);
	if (actor->comm && !sched_task__was_called(task, actor->comm))
		sched_task__set_comm(task, actor->comm);
}

/* A thread cannot change its process, so such a tid was reused while we were not told. */
static bool sched_task__is_other(const struct sched_task *task, const struct sched_actor *actor)
{
	return task->tid && task->tgid != SCHED_ID_UNKNOWN && actor->tgid != SCHED_ID_UNKNOWN &&
	       task->tgid != actor->tgid && !task->newborn;
}

struct sched_task *sched_tasks__learn(struct sched_tasks *tasks, const struct sched_event *event,
				      const struct sched_actor *actor)
{
	struct sched_task *task = sched_tasks__find(tasks, actor->tid, event->cpu);
	/* /proc lists zombies, and news of an exit may trail the last switch. */
	bool posthumous = event->type >= SCHED_EVENT__EXIT;

	if (!task || (task->dead && !posthumous) || sched_task__is_other(task, actor))
		task = sched_tasks__add(tasks, task, event, actor->tid);
	if (task)
		sched_task__update(task, actor);
	return task;
}

/* A birth is told up to three times: by perf's record, its tracepoint and the first wakeup. */
static struct sched_task *sched_tasks__fork(struct sched_tasks *tasks,
					    const struct sched_event *event,
					    const struct sched_task *parent)
{
	struct sched_task *task = sched_tasks__find(tasks, event->task.tid, event->cpu);

	if (!task || !task->newborn || task->dead || task->exiting) {
		task = sched_tasks__add(tasks, task, event, event->task.tid);
		if (!task)
			return NULL;
		task->newborn = true;
		task->fork_ns = event->time_ns;
	}
	if (parent && task->ppid == SCHED_ID_UNKNOWN) {
		task->ppid = parent->tid;
		task->cgroup = task->cgroup ?: parent->cgroup;
		if (!task->comm[0])
			sched_task__set_comm(task, parent->comm);
		task->version++;
	}
	sched_task__update(task, &event->task);
	return task;
}

struct sched_task *sched_tasks__apply_rare(struct sched_tasks *tasks,
					   const struct sched_event *event,
					   const struct sched_task *curr)
{
	struct sched_task *task;

	if (event->task.tid &&
	    (event->type == SCHED_EVENT__FORK || event->type == SCHED_EVENT__WAKEUP_NEW))
		return sched_tasks__fork(tasks, event, curr);

	task = sched_tasks__resolve(tasks, event, &event->task);
	if (!task)
		return NULL;

	if (event->type == SCHED_EVENT__TASK) {
		/* A fork names the very thread; later facts may name only its process. */
		if (!task->fork_ns || task->ppid == SCHED_ID_UNKNOWN)
			sched_task__set(task, &task->ppid, event->facts.ppid, SCHED_ID_UNKNOWN);
		if (event->cgroup && event->cgroup != task->cgroup) {
			task->cgroup = event->cgroup;
			task->version++;
		}
	} else if (event->type == SCHED_EVENT__EXIT && task->tid && !task->exiting) {
		task->exiting = true;
		if (!task->dead) {
			task->end_ns = event->time_ns;
			list_add_tail(&task->end_node, &tasks->exiting);
		}
	}
	return task;
}
