// SPDX-License-Identifier: GPL-2.0
/*
 * No event says that a thread was throttled: it just stays runnable. Three
 * things give it away, each a choice that the scheduler would not make otherwise.
 *
 * - Its CPU idles.
 * - It is real-time, and its CPU is given to an ordinary task.
 * - Its cgroup has been taking turns with some rivals, and now the same rivals
 *   keep the CPU for many turns, while the cgroup runs nowhere. A low weight
 *   makes long waits too, but then there are no short turns before them. Nor do
 *   turns against one task at a time say how long many of them take together.
 */
#include "stall.h"
#include "stall-throttle.h"

/* Longer than any CPU takes to leave an idle state, or to act on a wakeup. */
#define MIN_UNSERVED_NS		(2 * NSEC_PER_MSEC)
/* Two ticks at the lowest rate: fair shares are no more exact than that. */
#define MIN_PASSED_OVER_NS	(20 * NSEC_PER_MSEC)
/* How many times its fair length a wait must be, and how many turns show that length. */
#define UNFAIR_FACTOR		4
#define MIN_TURNS		2
/* How far to look back. */
#define MAX_SPANS		1024
#define MAX_RIVALS		32

/* How a group shared a CPU, up to a wait. */
struct turns {
	const struct timeline		*timeline;
	const struct timeline_task	*task;
	/* The group is this cgroup, or with 0 the task's process. */
	u64				cgroup;
	u64				end_ns;

	/* Those that were preempted and have wanted a CPU ever since, as they last ran. */
	struct rival {
		u32	id;
		s32	prio;
		u64	since_ns;
	}			rivals[MAX_RIVALS];
	u32			nr_rivals;
	u32			nr;
	/* A turn is the rivals' time, then the group's. These sums leave out the last. */
	u64			rivals_ns;
	u64			own_ns;
	/* The group's part of the last turn, and the rivals' longest part of any. */
	u64			last_ns;
	u64			longest_ns;
	/* The longest run of any one rival within a turn. */
	u64			slice_ns;
};

static bool is_realtime(s32 prio)
{
	return prio != SCHED_PRIO_UNKNOWN && prio < KERNEL_PRIO_NICE_MIN;
}

/* Of the task that a CPU's span is a run of. */
static s32 prio_in(const struct timeline *timeline, const struct span *run)
{
	struct span own;

	return lane__at(&timeline->tasks[run->value]->lane, run->start_ns, &own) &&
	       own.kind == SPAN__RUNNING ? span__prio(&own) : SCHED_PRIO_UNKNOWN;
}

/* Whether @span, cut to @wait, was a worse use of the CPU than the waiter would have been. */
static bool is_unserved(const struct timeline *timeline, const struct lane *cpu,
			const struct span *wait, const struct span *span)
{
	struct span whole;

	if (span->kind != SPAN__RUNNING || !is_realtime(span__prio(wait)))
		return span->kind == SPAN__IDLE;
	/* One that was there first may be in kernel code that cannot be preempted. */
	return lane__at(cpu, span->start_ns, &whole) && whole.start_ns >= wait->start_ns &&
	       prio_in(timeline, span) >= KERNEL_PRIO_NICE_MIN;
}

/* Whatever ran before such a span was not in the way either, unless it is a mere tail. */
static u64 unserved_until(const struct timeline *timeline, const struct lane *cpu,
			  const struct span *wait)
{
	u64 unserved_ns = 0, until_ns = 0;
	struct span span;

	lane__for_each(cpu, wait->start_ns, wait->end_ns, &span) {
		if (!is_unserved(timeline, cpu, wait, &span))
			continue;
		unserved_ns += span__length(&span);
		if (unserved_ns >= MIN_UNSERVED_NS &&
		    unserved_ns >= (span.end_ns - wait->start_ns) / 10)
			until_ns = span.end_ns;
	}
	return until_ns;
}

static bool turns__is_own(const struct turns *turns, const struct span *run)
{
	const struct timeline_task *task;

	if (run->kind != SPAN__RUNNING)
		return false;
	task = turns->timeline->tasks[run->value];
	if (!turns->cgroup)
		return task->process == turns->task->process;
	return timeline_task__name(task, run->end_ns)->cgroup == turns->cgroup;
}

static struct rival *turns__rival(struct turns *turns, const struct span *run)
{
	for (u32 i = 0; run->kind == SPAN__RUNNING && i < turns->nr_rivals; i++) {
		if (turns->rivals[i].id == run->value)
			return turns->rivals[i].prio == prio_in(turns->timeline, run) ?
			       &turns->rivals[i] : NULL;
	}
	return NULL;
}

static bool stays_awake(const struct timeline_task *task, u64 from_ns, u64 to_ns)
{
	struct span span;

	lane__for_each(&task->lane, from_ns, to_ns, &span) {
		if (span.kind != SPAN__RUNNING && span.kind != SPAN__RUNNABLE)
			return false;
	}
	return true;
}

/* Returns whether the task of @run has been a rival since then. */
static bool turns__meet(struct turns *turns, const struct span *run)
{
	struct rival *rival = turns__rival(turns, run);
	s32 prio = prio_in(turns->timeline, run);

	if (is_realtime(prio) || !stays_awake(turns->timeline->tasks[run->value], run->end_ns,
					      rival ? rival->since_ns : turns->end_ns))
		return false;
	if (!rival && turns->nr_rivals < MAX_RIVALS)
		rival = &turns->rivals[turns->nr_rivals++];
	if (rival)
		*rival = (struct rival){ run->value, prio, run->end_ns };
	return true;
}

/* The latest comes first. */
static void turns__add(struct turns *turns, u64 rivals_ns, u64 slice_ns, u64 own_ns)
{
	turns->slice_ns = max(turns->slice_ns, slice_ns);
	turns->longest_ns = max(turns->longest_ns, rivals_ns);
	if (!turns->nr++) {
		turns->last_ns = own_ns;
		return;
	}
	turns->rivals_ns += rivals_ns;
	turns->own_ns += own_ns;
}

/* Walks back from @wait, as far as an idle CPU or an earlier long wait. */
static void turns__count(struct turns *turns, const struct lane *cpu, const struct span *wait)
{
	struct lane_cursor cursor = lane__seek(cpu, wait->start_ns);
	u64 own_ns = 0, others_ns = 0, slice_ns = 0;
	struct span span;

	for (u32 n = 0; n < MAX_SPANS && lane__prev(cpu, &cursor, &span); n++) {
		if (span.kind != SPAN__RUNNING || others_ns > span__length(wait) / UNFAIR_FACTOR)
			break;
		if (!turns__is_own(turns, &span)) {
			others_ns += span__length(&span);
			if (turns__meet(turns, &span))
				slice_ns = max(slice_ns, span__length(&span));
			continue;
		}
		if (slice_ns && own_ns) {
			turns__add(turns, others_ns, slice_ns, own_ns);
			own_ns = 0;
		}
		own_ns += span__length(&span);
		others_ns = 0;
		slice_ns = 0;
	}
}

/* The longest that the group should wait: for what it last ran, or for each rival to run. */
static u64 turns__fair_wait_ns(const struct turns *turns)
{
	u64 debt_ns = (double)turns->last_ns * turns->rivals_ns / turns->own_ns;
	u64 round_ns = max(turns->longest_ns, turns->nr_rivals * turns->slice_ns);

	return max(debt_ns, round_ns);
}

/* Each CPU has its own part of a quota, so they stop and resume at slightly different times. */
static bool turns__runs_elsewhere(const struct turns *turns, const struct span *wait)
{
	u64 third_ns = span__length(wait) / 3;
	struct span span;

	for (size_t cpu = 0; cpu < turns->timeline->nr_cpus; cpu++) {
		lane__for_each(&turns->timeline->cpus[cpu], wait->start_ns + third_ns,
			       wait->end_ns - third_ns, &span) {
			if (turns__is_own(turns, &span))
				return true;
		}
	}
	return false;
}

static bool is_passed_over(const struct timeline *timeline, const struct timeline_task *task,
			   const struct lane *cpu, const struct span *wait)
{
	const char *path = timeline__cgroup(timeline, task, wait->start_ns);
	struct turns turns = { .timeline = timeline, .task = task, .end_ns = wait->start_ns };
	u64 wait_ns = span__length(wait), rivals_ns = 0;
	struct span span;

	/* The root can have no limit. */
	if (path && !strcmp(path, "/"))
		return false;
	turns.cgroup = timeline_task__name(task, wait->start_ns)->cgroup;
	turns__count(&turns, cpu, wait);
	if (turns.nr < MIN_TURNS || turns__fair_wait_ns(&turns) > wait_ns / UNFAIR_FACTOR)
		return false;
	lane__for_each(cpu, wait->start_ns, wait->end_ns, &span) {
		if (turns__rival(&turns, &span))
			rivals_ns += span__length(&span);
	}
	return rivals_ns >= wait_ns - wait_ns / 4 && !turns__runs_elsewhere(&turns, wait);
}

u64 stall_throttle__until(const struct timeline *timeline, const struct timeline_task *task,
			  const struct span *wait)
{
	const struct lane *cpu = &timeline->cpus[span__cpu(wait)];

	if (span__length(wait) < MIN_UNSERVED_NS)
		return 0;
	if (span__length(wait) >= MIN_PASSED_OVER_NS && !is_realtime(span__prio(wait)) &&
	    is_passed_over(timeline, task, cpu, wait))
		return wait->end_ns;
	return unserved_until(timeline, cpu, wait);
}
