// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include "stall-queue.h"
#include "stall-throttle.h"

/* The members of a large burst spend seconds queued behind each other. */
#define SHORT_LIFE_NS		(5ULL * NSEC_PER_SEC)
#define MIN_BURST		5
#define MIN_THREADS		3
/* As in make, shell, compiler driver, compiler. */
#define MAX_GENERATIONS		8

void queue_study__add(struct queue_study *study, const struct span *wait)
{
	struct stall_queue *queue = &study->account->queue;
	const struct lane *cpu;
	struct span span;
	u64 throttled_ns;

	queue->prio = span__prio(wait);
	if (span__cpu(wait) >= study->timeline->nr_cpus) {
		queue->unknown_ns += span__length(wait);
		queue->unknown_reason = REASON__MISSING;
		return;
	}
	cpu = &study->timeline->cpus[span__cpu(wait)];
	tally__add(&study->cpus, span__cpu(wait), span__length(wait), wait->end_ns);

	throttled_ns = stall_throttle__until(study->timeline, study->account->task, wait);
	lane__for_each(cpu, wait->start_ns, wait->end_ns, &span) {
		u64 length_ns = span__length(&span);

		if (span.kind == SPAN__UNKNOWN) {
			queue->unknown_ns += length_ns;
			queue->unknown_reason = span.value;
		} else if (span.end_ns <= throttled_ns) {
			queue->throttled_ns += length_ns;
			queue->throttled_idle_ns += span.kind == SPAN__IDLE ? length_ns : 0;
		} else if (span.kind == SPAN__IDLE) {
			queue->idle_ns += length_ns;
		} else {
			tally__add(&study->threads, span.value, length_ns, span.end_ns);
		}
	}
}

/* Each tally is by task id. */
struct grouping {
	const struct timeline	*timeline;
	u64			total_ns;
	/* With the count of their threads that held the CPU. */
	struct tally		processes;
	/* With the count of their new descendants, and of those that they are the nearest for. */
	struct tally		ancestors;
	struct tally		bursts;
};

static long id_of(const struct timeline_task *task)
{
	return task->task->serial;
}

static bool is_new_at(const struct timeline_task *process, u64 time_ns)
{
	return process->task->fork_ns && time_ns <= process->task->fork_ns + SHORT_LIFE_NS;
}

/* The ancestor of @process to try after @previous, or first. An old one is the last to try. */
static const struct timeline_task *grouping__climb(const struct grouping *grouping,
						   const struct tally_entry *process,
						   const struct timeline_task *previous)
{
	previous = previous ?: grouping->timeline->tasks[process->key];

	/* One that takes a large share by itself deserves its own name. */
	if (process->sum_ns > grouping->total_ns / 3 || !is_new_at(previous, process->last_ns))
		return NULL;
	return timeline__parent(grouping->timeline, previous);
}

#define grouping__for_each_ancestor(grouping, process, ancestor)			\
	for (u32 __n = 0; __n < MAX_GENERATIONS &&					\
	     ((ancestor) = grouping__climb(grouping, process, __n ? (ancestor) : NULL)); __n++)

/* The nearest ancestor with enough new descendants for a burst, or NULL. */
static const struct timeline_task *grouping__origin(const struct grouping *grouping,
						    const struct tally_entry *process)
{
	const struct timeline_task *ancestor = NULL;

	grouping__for_each_ancestor(grouping, process, ancestor) {
		if (tally__get(&grouping->ancestors, id_of(ancestor)).count >= MIN_BURST)
			return ancestor;
	}
	return NULL;
}

static void grouping__count(struct grouping *grouping, const struct tally *threads)
{
	const struct timeline *timeline = grouping->timeline;
	const struct timeline_task *task = NULL;

	for (size_t i = 0; i < threads->nr; i++) {
		const struct tally_entry *thread = &threads->entries[i];

		task = timeline->tasks[thread->key]->process;
		tally__add(&grouping->processes, id_of(task), thread->sum_ns, thread->last_ns);
		grouping->total_ns += thread->sum_ns;
	}
	for (size_t i = 0; i < grouping->processes.nr; i++) {
		grouping__for_each_ancestor(grouping, &grouping->processes.entries[i], task)
			tally__add(&grouping->ancestors, id_of(task), 0, 0);
	}
	for (size_t i = 0; i < grouping->processes.nr; i++) {
		task = grouping__origin(grouping, &grouping->processes.entries[i]);
		if (task)
			tally__add(&grouping->bursts, id_of(task), 0, 0);
	}
}

/* The line that @thread belongs on: its kind, task and count. */
static struct stall_holder grouping__holder(const struct grouping *grouping,
					    const struct tally_entry *thread)
{
	const struct timeline_task *task = grouping->timeline->tasks[thread->key];
	const struct timeline_task *leader = task->process;
	struct tally_entry process = tally__get(&grouping->processes, id_of(leader));
	const struct timeline_task *origin = grouping__origin(grouping, &process);
	u32 count = origin ? tally__get(&grouping->bursts, id_of(origin)).count : 0;

	if (count >= MIN_BURST)
		return (struct stall_holder){ .kind = HOLDER__BURST, .task = origin,
					      .count = count };
	if (process.count >= MIN_THREADS && thread->sum_ns <= grouping->total_ns / 2)
		return (struct stall_holder){ .kind = HOLDER__PROCESS, .task = leader };
	return (struct stall_holder){ .kind = HOLDER__THREAD, .task = task };
}

static long stall_holder__key(const struct stall_holder *holder)
{
	return id_of(holder->task) * HOLDER__NR_KINDS + holder->kind;
}

/* Threads come longest first, so the first of a holder is the leading one. */
static void stall_holder__add(struct stall_holder *holder, const struct stall_holder *line,
			      const struct timeline *timeline, const struct tally_entry *thread)
{
	const struct timeline_task *task = timeline->tasks[thread->key];
	struct span run;

	if (!holder->task) {
		*holder = *line;
		holder->leading = task;
		/* A burst's member is known by what it became, a hog by what it mostly was. */
		holder->named_ns = thread->last_ns -
				   (line->kind == HOLDER__BURST ? 0 : thread->sum_ns / 2);
		holder->short_lived = line->kind == HOLDER__BURST;
		holder->prio = lane__at(&task->lane, thread->last_ns - 1, &run) &&
			       run.kind == SPAN__RUNNING ? span__prio(&run) : SCHED_PRIO_UNKNOWN;
	}
	holder->held_ns += thread->sum_ns;
	holder->count += line->kind != HOLDER__BURST;
	holder->short_lived &= task->task->end_ns && is_new_at(task, task->task->end_ns);
}

static int queue_study__name_holders(struct queue_study *study)
{
	struct grouping grouping = { .timeline = study->timeline };
	struct stall_queue *queue = &study->account->queue;
	const struct tally *threads = &study->threads;
	struct tally lines = {};

	grouping__count(&grouping, threads);
	for (size_t i = 0; i < threads->nr; i++) {
		struct stall_holder line = grouping__holder(&grouping, &threads->entries[i]);

		tally__add(&lines, stall_holder__key(&line), threads->entries[i].sum_ns,
			   threads->entries[i].last_ns);
	}
	tally__sort(&lines);
	queue->nr_holders = min_t(size_t, lines.nr, STALL_MAX_HOLDERS);

	for (size_t i = 0; i < threads->nr; i++) {
		struct stall_holder line = grouping__holder(&grouping, &threads->entries[i]);
		u32 place = 0;

		while (place < queue->nr_holders &&
		       lines.entries[place].key != stall_holder__key(&line))
			place++;
		if (place < queue->nr_holders) {
			stall_holder__add(&queue->holders[place], &line, study->timeline,
					  &threads->entries[i]);
		} else {
			queue->nr_others++;
			queue->others_ns += threads->entries[i].sum_ns;
		}
	}
	return tally__exit(&lines) | tally__exit(&grouping.processes) |
	       tally__exit(&grouping.ancestors) | tally__exit(&grouping.bursts);
}

static int queue_study__name_neighbour(struct queue_study *study)
{
	const struct timeline *timeline = study->timeline;
	struct stall_account *account = study->account;
	const char *own = timeline__cgroup(timeline, account->task, account->last_ns);
	struct tally cgroups = {};

	for (size_t i = 0; own && i < study->threads.nr; i++) {
		const struct tally_entry *thread = &study->threads.entries[i];
		const char *path = timeline__cgroup(timeline, timeline->tasks[thread->key],
						    thread->last_ns);

		/* The root is where kernel threads live: it is nobody's container. */
		if (path && strcmp(path, own) && strcmp(path, "/"))
			tally__add(&cgroups, (long)path, thread->sum_ns, thread->last_ns);
	}
	tally__sort(&cgroups);
	if (cgroups.nr && cgroups.entries[0].sum_ns >= account->part_ns[SPAN__RUNNABLE] / 2) {
		account->queue.neighbour = (const char *)cgroups.entries[0].key;
		account->queue.neighbour_ns = cgroups.entries[0].sum_ns;
	}
	return tally__exit(&cgroups);
}

int queue_study__finish(struct queue_study *study)
{
	struct stall_queue *queue = &study->account->queue;
	int err;

	tally__sort(&study->cpus);
	queue->cpu = study->cpus.nr ? study->cpus.entries[0].key : -1;
	/* A wakeup names the old CPU for the moment that it takes to choose the new one. */
	for (size_t i = 0; i < study->cpus.nr; i++)
		queue->nr_cpus +=
			study->cpus.entries[i].sum_ns >= study->cpus.entries[0].sum_ns / 100;

	tally__sort(&study->threads);
	err = queue_study__name_holders(study) ?: queue_study__name_neighbour(study);
	return err | tally__exit(&study->cpus) | tally__exit(&study->threads);
}
