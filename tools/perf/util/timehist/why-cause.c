// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "why-cause.h"

/* Past this many lines, an account gives only the largest of each thing. */
#define DETAIL_LINES		12
/* A part of less than this share of the stall is in the split, but is not explained. */
#define DETAIL_DIVISOR		20
#define MAX_STACK_TEXT		(3 * PROSE_WIDTH)
#define SHARE_WIDTH		17

static const struct {
	const char *part, *verb;
} kinds[SPAN__NR_KINDS] = {
	[SPAN__UNKNOWN]  = { "unknown",		"was out of sight" },
	[SPAN__ABSENT]	 = { "not alive",	"had not been started yet" },
	[SPAN__RUNNING]  = { "running",		"was running" },
	[SPAN__RUNNABLE] = { "runnable",	"was runnable" },
	[SPAN__BLOCKED]  = { "blocked",		"was blocked" },
	[SPAN__SLEEPING] = { "asleep",		"slept" },
	[SPAN__STOPPED]  = { "stopped",		"was stopped" },
};

static const enum span_kind split_order[] = {
	SPAN__RUNNING, SPAN__RUNNABLE, SPAN__BLOCKED, SPAN__SLEEPING, SPAN__STOPPED, SPAN__UNKNOWN,
};

static bool text__is_crowded(const struct text *text)
{
	return text->prose.nr_lines >= DETAIL_LINES;
}

/* Never 0, since no share is listed that is nothing. */
static u32 percent(u64 part_ns, u64 whole_ns)
{
	return max((u32)(100.0 * part_ns / whole_ns + 0.5), 1U);
}

static void text__begin_share(struct text *text, u32 indent, u64 part_ns, u64 whole_ns)
{
	prose__begin(&text->prose, indent, indent + SHARE_WIDTH);
	add(text, "%3u%% %10s  ", percent(part_ns, whole_ns), word__ms(part_ns).text);
}

/* Only one that is not the default. */
static void text__prio(struct text *text, s32 prio)
{
	if (prio == SCHED_PRIO_UNKNOWN || prio == KERNEL_PRIO_NICE_0)
		return;
	if (prio < 0)
		add(text, ", deadline class");
	else if (prio < KERNEL_PRIO_NICE_MIN)
		add(text, ", real-time priority\a%d", KERNEL_PRIO_NICE_MIN - 1 - prio);
	else
		add(text, ", nice\a%d", prio - KERNEL_PRIO_NICE_0);
}

static void text__holder_name(struct text *text, const struct stall_holder *holder)
{
	struct word name = word__task(holder->task, holder->named_ns);

	if (holder->kind == HOLDER__BURST)
		add(text, "a burst of %u %s processes started by %s", holder->count,
		    holder->short_lived ? "short-lived" : "new", name.text);
	else if (holder->kind == HOLDER__PROCESS && holder->count > 1)
		add(text, "%u threads of %s", holder->count, name.text);
	else
		add(text, "%s", word__task(holder->leading, holder->named_ns).text);
}

static void text__holder(struct text *text, const struct stall_account *account,
			 const struct stall_holder *holder)
{
	const char *own = timeline__cgroup(text->timeline, account->task, account->last_ns);
	const char *cgroup = timeline__cgroup(text->timeline, holder->leading, holder->named_ns);

	text__holder_name(text, holder);
	if (holder->count > 1)
		add(text, ", such as %s", word__task(holder->leading, holder->named_ns).text);
	text__prio(text, holder->prio);
	if (cgroup && cgroup != own && cgroup != account->queue.neighbour && strcmp(cgroup, "/")) {
		add(text, ", cgroup\a");
		prose__quote(&text->prose, cgroup);
	}
}

/* Rather than ran others. */
static bool stall_queue__idled(const struct stall_queue *queue)
{
	return queue->throttled_idle_ns >= queue->throttled_ns / DETAIL_DIVISOR;
}

static void text__throttling(struct text *text, const struct stall_account *account)
{
	const char *cgroup = timeline__cgroup(text->timeline, account->task, account->last_ns);
	const struct stall_queue *queue = &account->queue;
	bool idled = stall_queue__idled(queue);

	add(text, "no task: %s", idled ? "the CPU was idle" : "it was passed over on its turn");
	if (idled && prose__round(queue->throttled_idle_ns) < prose__round(queue->throttled_ns))
		add(text, " for %s of this", word__ms(queue->throttled_idle_ns).text);
	add(text, ". Likely throttled by ");
	if (queue->prio != SCHED_PRIO_UNKNOWN && queue->prio < KERNEL_PRIO_NICE_MIN) {
		add(text, "the kernel's limit on %s tasks",
		    queue->prio < 0 ? "deadline" : "real-time");
	} else if (cgroup && strcmp(cgroup, "/")) {
		add(text, "the CPU limit of its cgroup ");
		prose__quote(&text->prose, cgroup);
	} else {
		add(text, "a CPU limit");
	}
	if (idled)
		add(text, ", or else a hypervisor kept the CPU");
}

/* Starts the line for a part of a wait, if it deserves one. */
static bool text__begin_cause(struct text *text, u32 indent, u64 part_ns, u64 whole_ns)
{
	if (!part_ns || part_ns < whole_ns / (text__is_crowded(text) ? 5 : 100))
		return false;
	text__begin_share(text, indent, part_ns, whole_ns);
	return true;
}

static void text__holders(struct text *text, const struct stall_account *account, u32 indent)
{
	const struct stall_queue *queue = &account->queue;
	u64 whole_ns = account->part_ns[SPAN__RUNNABLE], others_ns = queue->others_ns;
	u32 nr_others = queue->nr_others;

	if (text__begin_cause(text, indent, queue->throttled_ns, whole_ns)) {
		text__throttling(text, account);
		text__end(text, "");
	}
	for (u32 i = 0; i < queue->nr_holders; i++) {
		if (text__begin_cause(text, indent, queue->holders[i].held_ns, whole_ns)) {
			text__holder(text, account, &queue->holders[i]);
			text__end(text, "");
		} else {
			others_ns += queue->holders[i].held_ns;
			nr_others += queue->holders[i].count;
		}
	}
	if (text__begin_cause(text, indent, others_ns, whole_ns)) {
		add(text, "%u other task%s", nr_others, nr_others == 1 ? "" : "s");
		text__end(text, "");
	}
	if (text__begin_cause(text, indent, queue->idle_ns, whole_ns))
		text__end(text, "no task: the CPU was idle, and slow to respond");
	if (text__begin_cause(text, indent, queue->unknown_ns, whole_ns)) {
		add(text, "unknown: %s", timeline_reason__describe(queue->unknown_reason));
		text__end(text, "");
	}
}

static void text__queue(struct text *text, const struct stall_account *account, u32 indent)
{
	const struct stall_queue *queue = &account->queue;
	/* One tree's context-switch records may lack CPU numbers, and then they are made up. */
	bool has_cpus = text->info->features & (SCHED_FEATURE__ALL_TASKS | SCHED_FEATURE__STATES);

	if (has_cpus && queue->nr_cpus > 1)
		add(text, " on %u CPUs, longest on CPU\a%d", queue->nr_cpus, queue->cpu);
	else if (has_cpus && queue->cpu >= 0)
		add(text, " on CPU\a%d", queue->cpu);
	text__prio(text, queue->prio);
	text__end(text, ", behind:");
	text__holders(text, account, indent + 2);

	if (queue->neighbour) {
		text__begin(text, indent);
		add(text, "Noisy neighbour: cgroup ");
		prose__quote(&text->prose, queue->neighbour);
		add(text, " held the CPU for %u%% of that",
		    percent(queue->neighbour_ns, account->part_ns[SPAN__RUNNABLE]));
		text__end(text, ".");
	}
}

static void text__waker(struct text *text, const struct stall_waker *waker)
{
	static const char *const phrases[] = {
		[WAKER__NOT_YET] = "and no wakeup was seen by the end: the cause is unknown",
		[WAKER__UNKNOWN] = "with any wait for a CPU; what woke it is unknown",
		[WAKER__HARDIRQ] = "until woken by an interrupt",
		[WAKER__SOFTIRQ] = "until woken by a software interrupt",
	};

	if (waker->task)
		add(text, "until woken by %s", word__task(waker->task, waker->last_ns).text);
	else
		add(text, "%s", phrases[waker->kind]);
}

static void text__stack(struct text *text, const struct stall_account *account,
			const struct sched_stack *stack, u32 indent)
{
	size_t room = text->prose.nr_lines > DETAIL_LINES + 2 ? PROSE_WIDTH : MAX_STACK_TEXT;
	u32 first = timeline__tracing_frames(stack);

	text__begin(text, indent);
	add(text, "%s waited longest in ", word__task(account->task, account->last_ns).text);
	for (u32 i = first; i < stack->nr; i++) {
		add(text, "%s", i > first ? " <-\a" : "");
		if (text->prose.len > room) {
			add(text, "...");
			break;
		}
		if (stack->frames[i].symbol)
			prose__quote(&text->prose, stack->frames[i].symbol);
		else
			add(text, "%#" PRIx64, stack->frames[i].ip);
	}
	text__end(text, "");
}

static void text__account(struct text *text, const struct stall_account *account, u32 indent,
			  bool is_waker);

static void text__sleep(struct text *text, const struct stall_account *account,
			enum span_kind kind, u32 indent, bool is_waker)
{
	const struct stall_sleep *sleep = stall_account__sleep(account, kind);
	u64 whole_ns = account->part_ns[kind];

	if (sleep->count > 1)
		add(text, " in %u waits%s", sleep->count, sleep->nr_wakers > 1 ? "" : ",");
	if (sleep->nr_wakers == 1 ||
	    (is_waker && (text__is_crowded(text) ||
			  sleep->wakers[0].slept_ns > whole_ns - whole_ns / 4))) {
		if (sleep->nr_wakers > 1)
			add(text, ", %u%% of that", percent(sleep->wakers[0].slept_ns, whole_ns));
		add(text, " ");
		text__waker(text, &sleep->wakers[0]);
		text__end(text, ".");
	} else {
		text__end(text, ":");
		for (u32 i = 0; i < sleep->nr_wakers; i++) {
			if (!text__begin_cause(text, indent + 2, sleep->wakers[i].slept_ns,
					       whole_ns))
				continue;
			text__waker(text, &sleep->wakers[i]);
			text__end(text, "");
		}
		if (text__begin_cause(text, indent + 2, sleep->others_ns, whole_ns))
			text__end(text, "until woken by others");
	}

	for (u32 i = 0; i < sleep->nr_wakers && !(i && text__is_crowded(text)); i++) {
		if (sleep->wakers[i].account)
			text__account(text, sleep->wakers[i].account, indent + 2, true);
	}
	/* A worker's stack as it waits for work says nothing. */
	if (sleep->stack && (!is_waker || (kind == SPAN__BLOCKED && !text__is_crowded(text))))
		text__stack(text, account, sleep->stack, indent);
}

/* The largest part that is not in the mask @told. */
static enum span_kind largest_part(const struct stall_account *account, u32 told)
{
	enum span_kind largest = SPAN__IDLE;

	for (enum span_kind kind = 0; kind < SPAN__NR_KINDS; kind++) {
		if (!(told & 1 << kind) && account->part_ns[kind] > account->part_ns[largest])
			largest = kind;
	}
	return largest;
}

static void text__account(struct text *text, const struct stall_account *account, u32 indent,
			  bool is_waker)
{
	/* The split has told how long the stalled thread ran. */
	u32 told = is_waker ? 0 : 1 << SPAN__RUNNING;

	for (bool first = true;; first = false) {
		enum span_kind kind = largest_part(account, told);
		u64 least_ns = is_waker || text__is_crowded(text) ?
			text->detail_ns * 4 : text->detail_ns;

		if (!account->part_ns[kind] || (!first && account->part_ns[kind] < least_ns))
			return;
		told |= 1 << kind;

		text__begin(text, indent);
		if (is_waker)
			add(text, "%s %s ", word__task(account->task, account->last_ns).text,
			    first ? "itself" : "also");
		add(text, "%s%s for %s", is_waker ? "" : "It ", kinds[kind].verb,
		    word__ms(account->part_ns[kind]).text);
		if (kind == SPAN__RUNNABLE) {
			text__queue(text, account, indent);
		} else if (kind >= SPAN__BLOCKED) {
			text__sleep(text, account, kind, indent, is_waker);
		} else {
			if (kind == SPAN__UNKNOWN)
				add(text, " (%s): the\acause\ais\aunknown",
				    timeline_reason__describe(account->unknown_reason));
			text__end(text, ".");
		}
	}
}

void text__causes(struct text *text, const struct stall_account *account)
{
	text__begin(text, 2);
	for (size_t i = 0; i < ARRAY_SIZE(split_order); i++) {
		enum span_kind kind = split_order[i];

		if (account->part_ns[kind] || (kind >= SPAN__RUNNING && kind <= SPAN__BLOCKED))
			add(text, "%s%s\a%s", i ? " + " : "", kinds[kind].part,
			    word__ms(account->part_ns[kind]).text);
	}
	text__end(text, "");
	text->detail_ns = account->total_ns / DETAIL_DIVISOR;
	text__account(text, account, 2, false);
}

void text__gist(struct text *text, const struct stall_account *account)
{
	enum span_kind kind = largest_part(account, 1 << SPAN__RUNNING);
	const struct stall_queue *queue = &account->queue;
	u64 half_ns = account->part_ns[kind] / 2;

	add(text, "%s", kinds[kind].part ?: "running");
	if (kind >= SPAN__BLOCKED) {
		const struct stall_waker *waker = &stall_account__sleep(account, kind)->wakers[0];

		if (waker->task && waker->slept_ns > half_ns)
			add(text, ", woken by %s", word__task(waker->task, waker->last_ns).text);
	} else if (kind == SPAN__RUNNABLE && queue->throttled_ns > half_ns) {
		add(text, "%s",
		    stall_queue__idled(queue) ? " beside an idle CPU" : ", likely throttled");
	} else if (kind == SPAN__RUNNABLE && queue->holders[0].held_ns > half_ns) {
		add(text, " behind ");
		if (queue->holders[0].kind == HOLDER__BURST)
			add(text, "a burst");
		else
			text__holder_name(text, &queue->holders[0]);
	}
}

u64 stall_account__printed_ns(const struct stall_account *account)
{
	u64 total_ns = 0;

	for (size_t i = 0; i < ARRAY_SIZE(split_order); i++)
		total_ns += prose__round(account->part_ns[split_order[i]]);
	return total_ns;
}
