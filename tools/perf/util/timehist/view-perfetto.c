// SPDX-License-Identifier: GPL-2.0
/*
 * A Perfetto trace, written as the events come. Switches are made from the
 * engine's runs and not copied from the source, because Perfetto needs both
 * sides of each, and would let a task run on through a gap.
 */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <linux/ctype.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "perfetto.pb-c.h"
#include "view.h"

#define BATCH_EVENTS	512
/* Two names at their longest, and room to spare for every number and tag. */
#define MAX_EVENT_BYTES	(2 * sizeof(struct escaped_comm) + 128)

/* Perfetto reads states by the release that the trace names: these are of 4.14 and later. */
#define STATE_RELEASE	"4.14.0"
#define STATE_SLEEPING	0x001
#define STATE_PREEMPTED	0x100
#define FLAG_HARDIRQ	0x08
#define FLAG_SOFTIRQ	0x10

struct perfetto_task {
	struct escaped_comm	name;
	u32			version;
	/* What the trace has been told. */
	bool			born;
	bool			described;
	s32			tgid;
};

struct perfetto_slot {
	Perfetto__Event		event;
	union {
		Perfetto__Switch	sched_switch;
		Perfetto__Waking	waking;
		Perfetto__NewTask	new_task;
	};
	struct escaped_comm	names[2];
	u32			cpu;
	/* The next of that CPU in the batch. */
	struct perfetto_slot	*next;
};

struct perfetto_view {
	struct timehist_view		view;
	struct timehist_view_env	env;
	struct sched_observer		observer;
	/* For each CPU, the tid that the trace has on it, and its last slot in the batch. */
	s32				shown[SCHED_CPU_LIMIT];
	struct perfetto_slot		*latest[SCHED_CPU_LIMIT];
	struct perfetto_slot		slots[BATCH_EVENTS];
	u32				nr_slots;
	u8				packed[BATCH_EVENTS * MAX_EVENT_BYTES];
};

static int out_of_memory(void)
{
	pr_err("Not enough memory for the Perfetto trace\n");
	return -ENOMEM;
}

static struct perfetto_view *to_perfetto(struct sched_observer *observer)
{
	return container_of(observer, struct perfetto_view, observer);
}

static void perfetto_view__write(struct perfetto_view *perfetto, Perfetto__Packet *packet)
{
	Perfetto__Trace trace = PERFETTO__TRACE__INIT;

	packet->trusted_packet_sequence_id = 1;
	trace.n_packet = 1;
	trace.packet = &packet;
	output__write(perfetto->env.out, perfetto->packed,
		      perfetto__trace__pack(&trace, perfetto->packed));
}

static void perfetto_view__write_bundle(struct perfetto_view *perfetto, u32 cpu,
					Perfetto__Event **events, size_t nr, bool lost)
{
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	Perfetto__Bundle bundle = PERFETTO__BUNDLE__INIT;

	bundle.cpu = cpu;
	bundle.event = events;
	bundle.n_event = nr;
	bundle.has_lost_events = bundle.lost_events = lost;
	packet.ftrace_events = &bundle;
	perfetto_view__write(perfetto, &packet);
}

/* A bundle holds one CPU's events. */
static void perfetto_view__flush(struct perfetto_view *perfetto)
{
	Perfetto__Event *events[BATCH_EVENTS];

	for (u32 i = 0; i < perfetto->nr_slots; i++) {
		u32 cpu = perfetto->slots[i].cpu, nr = 0;

		if (!perfetto->latest[cpu])
			continue;
		perfetto->latest[cpu] = NULL;
		for (struct perfetto_slot *slot = &perfetto->slots[i]; slot; slot = slot->next)
			events[nr++] = &slot->event;
		perfetto_view__write_bundle(perfetto, cpu, events, nr, false);
	}
	perfetto->nr_slots = 0;
}

static struct perfetto_slot *perfetto_view__slot(struct perfetto_view *perfetto, u32 cpu,
						 u64 time_ns, s32 tid)
{
	struct perfetto_slot *slot;

	if (perfetto->nr_slots == BATCH_EVENTS)
		perfetto_view__flush(perfetto);
	slot = &perfetto->slots[perfetto->nr_slots++];
	slot->cpu = cpu;
	slot->next = NULL;
	if (perfetto->latest[cpu])
		perfetto->latest[cpu]->next = slot;
	perfetto->latest[cpu] = slot;
	perfetto__event__init(&slot->event);
	slot->event.timestamp = time_ns;
	slot->event.pid = tid;
	return slot;
}

static struct perfetto_task *perfetto_view__task(struct perfetto_view *perfetto,
						 const struct sched_task *task)
{
	struct perfetto_task *entry = sched_observer__data(&perfetto->observer, task);

	if (entry->version != task->version) {
		struct escaped_comm name = escape__comm(ESCAPE__TERMINAL, task->comm);

		entry->described &= entry->tgid == task->tgid &&
			!strcmp(entry->name.text, name.text);
		entry->name = name;
		entry->tgid = task->tgid;
		entry->version = task->version;
	}
	return entry;
}

/* Copies the name to @copy, since the task may change or go before the batch is written. */
static char *perfetto_view__name(struct perfetto_view *perfetto, const struct sched_task *task,
				 struct escaped_comm *copy)
{
	static const struct escaped_comm idle = { "swapper" };

	*copy = task ? perfetto_view__task(perfetto, task)->name : idle;
	return copy->text;
}

/* NULL stands for the idle task, which leaves a CPU's track blank. */
static void perfetto_view__add_switch(struct perfetto_view *perfetto, u32 cpu, u64 time_ns,
				      const struct sched_task *prev, s64 state,
				      const struct sched_task *next)
{
	struct perfetto_slot *slot = perfetto_view__slot(perfetto, cpu, time_ns,
							 prev ? prev->tid : 0);
	Perfetto__Switch *message = &slot->sched_switch;

	perfetto__switch__init(message);
	message->prev_comm = perfetto_view__name(perfetto, prev, &slot->names[0]);
	message->prev_pid = slot->event.pid;
	message->prev_prio = prev ? prev->prio : SCHED_PRIO_UNKNOWN;
	message->has_prev_prio = message->prev_prio != SCHED_PRIO_UNKNOWN;
	message->prev_state = state;
	message->next_comm = perfetto_view__name(perfetto, next, &slot->names[1]);
	message->next_pid = perfetto->shown[cpu] = next ? next->tid : 0;
	message->next_prio = next ? next->prio : SCHED_PRIO_UNKNOWN;
	message->has_next_prio = message->next_prio != SCHED_PRIO_UNKNOWN;
	slot->event.kind_case = PERFETTO__EVENT__KIND_SCHED_SWITCH;
	slot->event.sched_switch = message;
}

/* Tells a new life of a tid from the last. It waits for a run, by when the process is known. */
static void perfetto_view__add_birth(struct perfetto_view *perfetto, const struct sched_run *run)
{
	const struct sched_task *task = run->task;
	struct perfetto_slot *slot = perfetto_view__slot(perfetto, run->cpu, task->fork_ns,
							 task->ppid);
	Perfetto__NewTask *message = &slot->new_task;

	perfetto__new_task__init(message);
	message->pid = task->tid;
	message->comm = perfetto_view__name(perfetto, task, &slot->names[0]);
	message->clone_flags = task->tgid == task->tid ? 0 : CLONE_THREAD;
	slot->event.kind_case = PERFETTO__EVENT__KIND_TASK_NEWTASK;
	slot->event.task_newtask = message;
}

static void perfetto_view__describe(struct perfetto_view *perfetto, const struct sched_task *task,
				    u64 time_ns)
{
	const struct sched_tasks *tasks = &perfetto->env.engine->tasks;
	const struct sched_task *leader = sched_tasks__relative(tasks, task, task->tgid);
	const struct sched_task *parent = leader ? sched_tasks__parent(tasks, leader) : NULL;
	Perfetto__Process process = PERFETTO__PROCESS__INIT, *processes = &process;
	Perfetto__Thread thread = PERFETTO__THREAD__INIT, *threads = &thread;
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	Perfetto__Tree tree = PERFETTO__TREE__INIT;
	char *command = leader ? perfetto_view__task(perfetto, leader)->name.text : NULL;

	thread.tid = task->tid;
	thread.tgid = process.pid = task->tgid;
	thread.name = perfetto_view__task(perfetto, task)->name.text;
	process.ppid = parent ? parent->tgid : SCHED_ID_UNKNOWN;
	process.has_ppid = process.ppid > 0;
	process.cmdline = &command;
	process.n_cmdline = 1;
	tree.processes = &processes;
	tree.n_processes = !!leader;
	tree.threads = &threads;
	tree.n_threads = 1;
	packet.process_tree = &tree;
	packet.timestamp = time_ns;
	packet.has_timestamp = true;
	perfetto_view__write(perfetto, &packet);
}

static void perfetto_view__introduce(struct perfetto_view *perfetto, const struct sched_run *run,
				     u64 time_ns)
{
	struct perfetto_task *entry = perfetto_view__task(perfetto, run->task);
	const struct sched_task *task = run->task;

	if (entry->described || task->tgid <= 0)
		return;
	if (!entry->born && task->ppid > 0 && task->fork_ns > perfetto->env.filter->start_ns)
		perfetto_view__add_birth(perfetto, run);
	perfetto_view__describe(perfetto, task, time_ns);
	entry->born = entry->described = true;
}

static s64 encode_state(const struct sched_event *event)
{
	static const char letters[] = "SDTtXZPI";
	const char *letter = event->sw.state ? strchr(letters, event->sw.state) : NULL;

	if (letter)
		return 1 << (letter - letters);
	return event->sw.preempted ? STATE_PREEMPTED : 0;
}

static int perfetto_view__on_run(struct sched_observer *observer, const struct sched_run *run)
{
	struct perfetto_view *perfetto = to_perfetto(observer);
	const struct timehist_filter *filter = perfetto->env.filter;
	u64 in_ns = max(min(run->since_ns, run->out_ns), filter->start_ns);
	u64 out_ns = min(run->out_ns, filter->end_ns);

	if (in_ns > out_ns || !number_set__has(&filter->cpus, run->cpu))
		return 0;
	perfetto_view__introduce(perfetto, run, out_ns);
	if (perfetto->shown[run->cpu] != run->task->tid)
		perfetto_view__add_switch(perfetto, run->cpu, in_ns, NULL, 0, run->task);

	/* Perfetto has no state for "unknown". It draws nothing for a sleep. */
	if (run->event && out_ns == run->out_ns)
		perfetto_view__add_switch(perfetto, run->cpu, out_ns, run->task,
					  encode_state(run->event), run->next);
	else if (run->task->tid)
		perfetto_view__add_switch(perfetto, run->cpu, out_ns, run->task, STATE_SLEEPING,
					  NULL);
	return perfetto->env.out->err;
}

static int perfetto_view__on_wakeup(struct sched_observer *observer,
				    const struct sched_event *event, struct sched_task *curr,
				    struct sched_task *task)
{
	struct perfetto_view *perfetto = to_perfetto(observer);
	const struct timehist_filter *filter = perfetto->env.filter;
	struct perfetto_slot *slot;
	Perfetto__Waking *message;

	if (!task || event->time_ns < filter->start_ns || event->time_ns > filter->end_ns ||
	    !number_set__has(&filter->cpus, event->cpu))
		return 0;
	slot = perfetto_view__slot(perfetto, event->cpu, event->time_ns, curr ? curr->tid : 0);
	message = &slot->waking;
	perfetto__waking__init(message);
	message->comm = perfetto_view__name(perfetto, task, &slot->names[0]);
	message->pid = task->tid;
	message->prio = task->prio;
	message->has_prio = task->prio != SCHED_PRIO_UNKNOWN;
	message->target_cpu = event->wakeup.target_cpu;
	message->has_target_cpu = message->target_cpu >= 0;
	slot->event.common_flags = event->context == SCHED_CONTEXT__HARDIRQ ? FLAG_HARDIRQ :
				   event->context == SCHED_CONTEXT__SOFTIRQ ? FLAG_SOFTIRQ : 0;
	slot->event.has_common_flags = true;
	slot->event.kind_case = PERFETTO__EVENT__KIND_SCHED_WAKING;
	slot->event.sched_waking = message;
	return 0;
}

static int perfetto_view__on_gap(struct sched_observer *observer, const struct sched_gap *gap)
{
	struct perfetto_view *perfetto = to_perfetto(observer);
	const struct timehist_filter *filter = perfetto->env.filter;

	if (gap->cause == SCHED_GAP__UNTRACED || gap->cause == SCHED_GAP__OFFLINE ||
	    gap->end_ns < filter->start_ns || gap->start_ns > filter->end_ns ||
	    !number_set__has(&filter->cpus, gap->cpu))
		return 0;
	perfetto_view__flush(perfetto);
	perfetto_view__write_bundle(perfetto, gap->cpu, NULL, 0, true);
	return 0;
}

/* The recording's own release if its states are numbered as ours are. The caller frees it. */
static char *release_to_name(const char *release)
{
	bool fits = release && isdigit(*release) && strverscmp(release, STATE_RELEASE) >= 0;

	return escape__strdup(ESCAPE__TERMINAL,
			      fits && strlen(release) < 256 ? release : STATE_RELEASE);
}

static int perfetto_view__begin(struct timehist_view *view, struct sched_source *source)
{
	struct perfetto_view *perfetto = container_of(view, struct perfetto_view, view);
	const struct timehist_options *options = perfetto->env.options;
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	Perfetto__Utsname utsname = PERFETTO__UTSNAME__INIT;
	Perfetto__System system = PERFETTO__SYSTEM__INIT;
	char sysname[] = "Linux";

	if (options->pids || options->tids || options->comms || options->prios ||
	    options->min_delay_ns) {
		pr_err("A Perfetto trace needs every task of a CPU; only --time and -C can narrow it\n");
		return -EINVAL;
	}
	utsname.sysname = sysname;
	utsname.release = release_to_name(source->info.release);
	if (!utsname.release)
		return out_of_memory();
	system.utsname = &utsname;
	packet.system_info = &system;
	perfetto_view__write(perfetto, &packet);
	free(utsname.release);
	return 0;
}

static int perfetto_view__finish(struct timehist_view *view)
{
	perfetto_view__flush(container_of(view, struct perfetto_view, view));
	return 0;
}

static void perfetto_view__delete(struct timehist_view *view)
{
	free(container_of(view, struct perfetto_view, view));
}

struct timehist_view *timehist_view__new_perfetto(const struct timehist_view_env *env)
{
	struct perfetto_view *perfetto = zalloc(sizeof(*perfetto));

	if (!perfetto)
		return NULL;
	perfetto->view.begin = perfetto_view__begin;
	perfetto->view.finish = perfetto_view__finish;
	perfetto->view.delete = perfetto_view__delete;
	perfetto->env = *env;
	perfetto->observer = (struct sched_observer){
		.task_size	= sizeof(struct perfetto_task),
		.event_mask	= 1 << SCHED_EVENT__WAKEUP | 1 << SCHED_EVENT__WAKEUP_NEW,
		.run		= perfetto_view__on_run,
		.open_run	= perfetto_view__on_run,
		.event		= perfetto_view__on_wakeup,
		.gap		= perfetto_view__on_gap,
	};
	sched_engine__observe(env->engine, &perfetto->observer);
	return &perfetto->view;
}
