// SPDX-License-Identifier: GPL-2.0
/*
 * The engine's observer: filters runs and events, counts what is left, and
 * hands it to the view.
 *
 * A task is charged whole runs, cut only by --time, at their switch-out. A CPU
 * is charged all that is known of it within the summary's span, which includes
 * the time before its first switch and after its last.
 */
#include "report-observer.h"

/* With no end to the events, further cgroups share the row of id 0. */
#define CGROUPS_MAX	10000

static inline struct timehist_report *report_of(struct sched_observer *observer)
{
	return container_of(observer, struct timehist_report, observer);
}

static bool report__check(struct timehist_report *report, const struct sched_task *task, s32 prio)
{
	const struct timehist_options *options = report->options;
	struct report_task *own = report__task(report, task);

	if (own->version != task->version) {
		own->version = task->version;
		own->selected = timehist_filter__task(&report->filter, task);
	}
	if (own->selected && number_set__has(&report->filter.prios, prio) &&
	    (!options->watches || options->watches(options->watches_arg, task->tid))) {
		report->matched = true;
		return true;
	}
	report->filtered = true;
	return false;
}

static inline bool report__selects(struct timehist_report *report, const struct sched_task *task)
{
	return task && (!report->has_filters || report__check(report, task, task->prio));
}

/* A priority may change during a run. The one that won it the CPU counts. */
static inline bool report__selects_run(struct timehist_report *report, const struct sched_run *run)
{
	return !report->has_filters ||
	       report__check(report, run->task,
			     run->in_prio == SCHED_PRIO_UNKNOWN ? run->task->prio : run->in_prio);
}

static inline struct task_stats *report__task_stats(struct timehist_report *report,
						    const struct sched_task *task)
{
	struct report_task *own = report__task(report, task);

	return own->stats ?: timehist_stats__add_task(&report->stats, task, &own->stats);
}

/* How much of a span is within @start_ns and the end of --time. */
static inline u64 report__overlap(const struct timehist_report *report, u64 start_ns,
				  u64 from_ns, u64 to_ns)
{
	from_ns = max(from_ns, start_ns);
	to_ns = min(to_ns, report->filter.end_ns);
	return to_ns > from_ns ? to_ns - from_ns : 0;
}

static inline struct cpu_stats *report__charge_cpu(struct timehist_report *report,
						   const struct sched_run *run, u64 until_ns)
{
	struct cpu_stats *cpu = timehist_stats__cpu(&report->stats, run->cpu);

	if (cpu)
		*(run->task->tid ? &cpu->busy_ns : &cpu->idle_ns) +=
			report__overlap(report, report->start_ns, run->since_ns, until_ns);
	return cpu;
}

static inline u64 known(u64 length_ns)
{
	return length_ns == SCHED_UNKNOWN_NS ? 0 : length_ns;
}

/* The delay before @run counts if it ended within --time. */
static __always_inline int report__add_delay(struct timehist_report *report,
					     struct delay_summary *delays,
					     const struct sched_run *run)
{
	u64 delay_ns = sched_wait__delay(run->wait), in_ns = run->wait->in_ns;

	if (delay_ns == SCHED_UNKNOWN_NS || in_ns < report->filter.start_ns ||
	    in_ns > report->filter.end_ns)
		return 0;
	return delays__add(&delays->all, delay_ns, in_ns) ? report__no_memory() : 0;
}

static noinline int report__count_cgroup(struct timehist_report *report,
					 const struct sched_run *run, u64 run_ns)
{
	struct hashmap *cgroups = &report->stats.cgroups;
	u64 id = run->task->cgroup;
	struct cgroup_stats *cgroup;

	if (unlikely(hashmap__size(cgroups) >= CGROUPS_MAX) && report->options->endless &&
	    !hashmap__find(cgroups, (long)id, &cgroup))
		id = 0;
	cgroup = timehist_stats__cgroup(&report->stats, id);
	if (!cgroup)
		return report__no_memory();
	cgroup->nr_switches++;
	cgroup->run_ns += known(run_ns);
	return report__add_delay(report, &cgroup->delays, run);
}

static __always_inline int report__count_row(struct timehist_report *report,
					     const struct timehist_row *row)
{
	const struct sched_run *run = row->run;
	struct task_stats *stats = report__task_stats(report, run->task);
	char state = run->wait->state;

	if (unlikely(!stats))
		return report__no_memory();
	task_stats__add_run(stats, row->run_ns);
	*(state == 'R' ? &stats->preempt_ns : state == 'D' ? &stats->iowait_ns :
	  &stats->sleep_ns) +=
		known(row->wait_ns);
	stats->delay_ns += known(row->delay_ns);
	stats->pre_migration_ns += known(row->pre_migration_ns);
	return report__add_delay(report, &stats->delays, run) ?:
	       run->task->cgroup ? report__count_cgroup(report, run, row->run_ns) : 0;
}

static inline const struct sched_stack *report__stack(struct timehist_report *report,
						      const struct sched_run *run)
{
	if (!report->stacks || !run->task->tid)
		return NULL;
	return sched_source__stack(report->engine.source, run->event, report->options->max_stack);
}

static inline int report__show_row(struct timehist_report *report, struct timehist_row *row)
{
	u64 min_delay_ns = report->options->min_delay_ns;

	if (!report->rows || report->muted || known(row->delay_ns) < min_delay_ns)
		return 0;
	row->stack = report__stack(report, row->run);
	report->view->row(report->view, row);
	return report->env.out->err;
}

static void report__enter_idle(struct timehist_report *report, const struct sched_run *run)
{
	struct report_task *idle = report__task(report, run->next);

	idle->leaver_tid = run->task->tid;
	idle->leaver_serial = run->task->serial;
	idle->leaver_stack = report->summarize ? report__stack(report, run) : NULL;
}

/* With -I, an idle period is charged to the task that left the CPU idle. */
static int report__idle_row(struct timehist_report *report, struct timehist_row *row)
{
	const struct sched_run *run = row->run;
	struct report_task *idle = report__task(report, run->task);
	struct sched_task *leaver;
	struct task_stats *stats;

	if (run->task->tid || run->in_ns == SCHED_UNKNOWN_NS || !idle->leaver_tid)
		return 0;
	leaver = sched_tasks__find(&report->engine.tasks, idle->leaver_tid, 0);
	while (leaver && leaver->serial != idle->leaver_serial)
		leaver = leaver->older;
	if (report->summarize && leaver) {
		stats = report__task_stats(report, leaver);
		if (!stats || (idle->leaver_stack &&
			       cpu_stats__add_stack(&report->stats.cpus[run->cpu],
						    idle->leaver_stack, known(row->run_ns))))
			return report__no_memory();
		task_stats__add_run(stats, row->run_ns);
	}
	return report__show_row(report, row);
}

/* Cuts @row to --time. False unless it is known to be partly within. */
static noinline bool report__cut(struct timehist_report *report, struct timehist_row *row)
{
	const struct timehist_filter *filter = &report->filter;
	const struct sched_run *run = row->run;

	if (run->out_ns < filter->start_ns || run->in_ns > filter->end_ns)
		return false;
	row->time_ns = min(run->out_ns, filter->end_ns);
	row->run_ns = sched_span(max(run->in_ns, filter->start_ns), row->time_ns);
	return true;
}

static __always_inline struct timehist_row row_of(const struct sched_run *run)
{
	return (struct timehist_row) {
		.run = run,
		.time_ns = run->out_ns,
		.wait_ns = sched_wait__length(run->wait),
		.delay_ns = sched_wait__delay(run->wait),
		.run_ns = sched_run__length(run),
		.pre_migration_ns = sched_wait__pre_migration(run->wait),
	};
}

static __always_inline void report__extend_span(struct timehist_report *report, u64 time_ns)
{
	if (unlikely(report->start_ns == SCHED_UNKNOWN_NS))
		report->start_ns = max(time_ns, report->filter.start_ns);
	report->end_ns = max(report->end_ns, time_ns);
}

/* With @plain, the flags are constants, and what was not asked for compiles away. */
static __always_inline int report__take_run(struct timehist_report *report,
					    const struct sched_run *run, bool plain, bool summarize,
					    bool rows)
{
	const struct timehist_options *options = report->options;
	struct timehist_row row = row_of(run);
	bool within = plain || !options->time || report__cut(report, &row);
	bool idle_hist = !plain && options->idle_hist;
	struct cpu_stats *cpu = NULL;
	int err;

	report__extend_span(report, run->out_ns);
	if (!plain && !number_set__has(&report->filter.cpus, run->cpu))
		return 0;
	if (summarize) {
		cpu = report__charge_cpu(report, run, run->out_ns);
		if (unlikely(!cpu))
			return report__no_memory();
		cpu->nr_switches += within;
		cpu->nr_idle_periods += within && !run->task->tid;
		if (likely(run->next))
			task_stats__prefetch(report__task(report, run->next)->stats);
	}
	if (idle_hist && run->next && !run->next->tid)
		report__enter_idle(report, run);
	if (!plain) {
		if (!report__selects_run(report, run) || !within)
			return 0;
		report__task(report, run->task)->has_run = true;
	}
	if (idle_hist)
		return report__idle_row(report, &row);
	err = cpu && run->task->tid ? report__count_row(report, &row) : 0;
	return err || !rows ? err : report__show_row(report, &row);
}

static int report__run(struct sched_observer *observer, const struct sched_run *run)
{
	struct timehist_report *report = report_of(observer);

	return report__take_run(report, run, false, report->summarize, report->rows);
}

static int report__plain_run(struct sched_observer *observer, const struct sched_run *run)
{
	return report__take_run(report_of(observer), run, true, false, true);
}

static int report__plain_summary_run(struct sched_observer *observer, const struct sched_run *run)
{
	return report__take_run(report_of(observer), run, true, true, false);
}

static int report__plain_both_run(struct sched_observer *observer, const struct sched_run *run)
{
	return report__take_run(report_of(observer), run, true, true, true);
}

int report__hold_cpu(struct timehist_report *report, const struct sched_run *run, u64 until_ns)
{
	struct cpu_stats *cpu = report__charge_cpu(report, run, until_ns);

	if (!cpu)
		return report__no_memory();
	cpu->holder = task_name(run->task);
	return 0;
}

/* Its length is not known, but the delay before it is, and may well be the worst. */
static int report__open_run(struct sched_observer *observer, const struct sched_run *run)
{
	struct timehist_report *report = report_of(observer);
	struct task_stats *stats;
	int err;

	if (!report->summarize || !number_set__has(&report->filter.cpus, run->cpu))
		return 0;
	err = report__hold_cpu(report, run, min(run->out_ns, report->end_ns));
	if (err || !run->task->tid || report->options->idle_hist ||
	    !report__selects_run(report, run))
		return err;
	report__task(report, run->task)->has_run = true;
	stats = report__task_stats(report, run->task);
	return stats ? report__add_delay(report, &stats->delays, run) : report__no_memory();
}

static int report__gap(struct sched_observer *observer, const struct sched_gap *gap)
{
	struct timehist_report *report = report_of(observer);
	u64 start_ns = report->options->endless ? known(report->start_ns) : report->filter.start_ns;
	struct cpu_stats *cpu;

	/* Where only some tasks are traced, the time between them is not missed. */
	if (gap->cause == SCHED_GAP__UNTRACED && !report__sees_all(report))
		return 0;
	if (!number_set__has(&report->filter.cpus, gap->cpu) || gap->end_ns < start_ns ||
	    gap->start_ns > report->filter.end_ns)
		return 0;
	cpu = timehist_stats__cpu(&report->stats, gap->cpu);
	if (!cpu)
		return report__no_memory();
	cpu->unknown_ns[gap->cause] += report__overlap(report, start_ns, gap->start_ns,
						       gap->end_ns);
	cpu->lost_events += gap->lost_events;
	return 0;
}

static int report__event(struct sched_observer *observer, const struct sched_event *event,
			 struct sched_task *curr, struct sched_task *task)
{
	struct timehist_report *report = report_of(observer);
	const struct timehist_options *options = report->options;
	bool show = report->rows && !report->muted && !options->idle_hist;

	if (event->time_ns < report->filter.start_ns || event->time_ns > report->filter.end_ns ||
	    !number_set__has(&report->filter.cpus, event->cpu))
		return 0;

	if (event->type == SCHED_EVENT__MIGRATE) {
		if (report->summarize && report__selects(report, task)) {
			struct task_stats *stats = report__task_stats(report, task);

			if (!stats)
				return report__no_memory();
			stats->migrations++;
		}
		show &= options->migrations;
	}
	if (event->type == SCHED_EVENT__LOST)
		show = report->rows || options->format == TIMEHIST_FORMAT__TEXT;
	else
		show = show && task &&
		       (report__selects(report, task) || report__selects(report, curr));
	if (show && report->view->event)
		report->view->event(report->view, event, curr, task);
	return report->env.out->err;
}

static void report__release(struct sched_observer *observer, struct sched_task *task)
{
	struct timehist_report *report = report_of(observer);
	struct task_stats *stats = report__task(report, task)->stats;

	if (stats)
		timehist_stats__retire(&report->stats, stats, report->options->endless);
}

static int report__begin(struct sched_observer *observer, struct sched_source *source)
{
	struct timehist_report *report = report_of(observer);
	const struct timehist_options *options = report->options;
	int err = timehist_filter__set_time(&report->filter, options->time, &source->info) ?:
		  timehist_filter__check_cpus(&report->filter, source->info.nr_cpus);

	if (err)
		return err;
	if (source->info.start_ns)
		report->start_ns = max(source->info.start_ns, report->filter.start_ns);
	report->stacks = options->stacks && (source->info.features & SCHED_FEATURE__STACKS);
	if (options->stacks && options->stacks_set && !report->stacks)
		pr_warning("Samples of sched_switch event do not have callchains.\n");
	return report->view->begin ? report->view->begin(report->view, source) : 0;
}

void report__observe(struct timehist_report *report)
{
	const struct timehist_options *options = report->options;
	u32 mask = 1 << SCHED_EVENT__LOST;

	if (options->wakeups)
		mask |= 1 << SCHED_EVENT__WAKEUP | 1 << SCHED_EVENT__WAKEUP_NEW;
	if (options->migrations || options->summary || options->summary_only)
		mask |= 1 << SCHED_EVENT__MIGRATE;
	report->has_filters = options->pids || options->tids || options->comms || options->prios ||
			      options->watches;
	report->observer = (struct sched_observer) {
		.task_size	= sizeof(struct report_task),
		.event_mask	= mask,
		.begin		= report__begin,
		.run		= report__run,
		.event		= report__event,
		.gap		= report__gap,
		.open_run	= report__open_run,
		.release	= report__release,
	};
	sched_engine__observe(&report->engine, &report->observer);
}

void report__specialize(struct timehist_report *report)
{
	const struct timehist_options *options = report->options;

	if (report->has_filters || options->cpus || options->time || options->idle_hist ||
	    options->process_tree)
		return;
	if (!report->summarize)
		report->observer.run = report__plain_run;
	else
		report->observer.run = report->rows ? report__plain_both_run :
						      report__plain_summary_run;
}
