// SPDX-License-Identifier: GPL-2.0
/*
 * The engine's observer: filters runs and events, counts what is left, and
 * hands it to the view.
 *
 * A task is charged whole runs, cut only by --time, at their switch-out. A CPU
 * is charged all that is known of it within the summary's span, which includes
 * the time before its first switch and after its last.
 */
#include <stdlib.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "report.h"
#include "stats.h"
#include "tree.h"

struct report_task {
	struct task_stats		*stats;
	/* The filter's answer, for this version of the task. */
	u32				version;
	bool				selected;
	bool				has_run;
	/* For an idle task under -I: who left the CPU to it, and from where. */
	s32				leaver_tid;
	u64				leaver_serial;
	const struct sched_stack	*leaver_stack;
};

struct timehist_report {
	struct sched_engine		engine;
	struct sched_observer		observer;
	struct timehist_filter		filter;
	struct timehist_stats		stats;
	struct timehist_view_env	env;
	struct timehist_view		*view;
	const struct timehist_options	*options;
	/* The summary's span. Unless the source gives it, the switches do. */
	u64				start_ns;
	u64				end_ns;
	bool				has_filters;
	bool				filtered;
	bool				summarize;
	bool				rows;
	bool				stacks;
	bool				muted;
};

static int no_memory(void)
{
	pr_err("Not enough memory for the statistics.\n");
	return -ENOMEM;
}

static inline struct timehist_report *report_of(struct sched_observer *observer)
{
	return container_of(observer, struct timehist_report, observer);
}

static inline struct report_task *report__task(struct timehist_report *report,
					       const struct sched_task *task)
{
	return sched_observer__data(&report->observer, task);
}

static bool report__sees_all(const struct timehist_report *report)
{
	return report->engine.features & SCHED_FEATURE__ALL_TASKS;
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
	    (!options->watches || options->watches(options->watches_arg, task->tid)))
		return true;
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

static inline void task_stats__add_run(struct task_stats *stats, u64 run_ns)
{
	stats->nr_switches++;
	if (likely(run_ns != SCHED_UNKNOWN_NS)) {
		update_stats(&stats->runs, run_ns);
		stats->run_ns += run_ns;
	}
}

/* The delay before @run counts if it ended within --time. */
static inline int report__add_delay(struct timehist_report *report, struct delay_summary *delays,
				    const struct sched_run *run)
{
	u64 delay_ns = sched_wait__delay(run->wait), in_ns = run->wait->in_ns;

	if (delay_ns == SCHED_UNKNOWN_NS || in_ns < report->filter.start_ns ||
	    in_ns > report->filter.end_ns)
		return 0;
	return delays__add(&delays->all, delay_ns, in_ns) ? no_memory() : 0;
}

static int report__count_cgroup(struct timehist_report *report, const struct timehist_row *row)
{
	struct cgroup_stats *cgroup = timehist_stats__cgroup(&report->stats, row->run->task->cgroup);

	if (!cgroup)
		return no_memory();
	cgroup->nr_switches++;
	cgroup->run_ns += known(row->run_ns);
	return report__add_delay(report, &cgroup->delays, row->run);
}

static inline int report__count_row(struct timehist_report *report, const struct timehist_row *row)
{
	const struct sched_run *run = row->run;
	struct task_stats *stats = report__task_stats(report, run->task);
	char state = run->wait->state;

	if (unlikely(!stats))
		return no_memory();
	task_stats__add_run(stats, row->run_ns);
	*(state == 'R' ? &stats->preempt_ns : state == 'D' ? &stats->iowait_ns : &stats->sleep_ns) +=
		known(row->wait_ns);
	stats->delay_ns += known(row->delay_ns);
	stats->pre_migration_ns += known(row->pre_migration_ns);
	return report__add_delay(report, &stats->delays, run) ?:
	       run->task->cgroup ? report__count_cgroup(report, row) : 0;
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
			return no_memory();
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

static int report__run(struct sched_observer *observer, const struct sched_run *run)
{
	struct timehist_report *report = report_of(observer);
	const struct timehist_options *options = report->options;
	struct timehist_row row = {
		.run = run,
		.time_ns = run->out_ns,
		.wait_ns = sched_wait__length(run->wait),
		.delay_ns = sched_wait__delay(run->wait),
		.run_ns = sched_run__length(run),
		.pre_migration_ns = sched_wait__pre_migration(run->wait),
	};
	bool within = !options->time || report__cut(report, &row);
	struct cpu_stats *cpu = NULL;
	int err;

	if (unlikely(report->start_ns == SCHED_UNKNOWN_NS))
		report->start_ns = max(run->out_ns, report->filter.start_ns);
	report->end_ns = max(report->end_ns, run->out_ns);
	if (!number_set__has(&report->filter.cpus, run->cpu))
		return 0;
	if (report->summarize) {
		cpu = report__charge_cpu(report, run, run->out_ns);
		if (unlikely(!cpu))
			return no_memory();
		cpu->nr_switches += within;
		cpu->nr_idle_periods += within && !run->task->tid;
	}
	if (unlikely(options->idle_hist) && run->next && !run->next->tid)
		report__enter_idle(report, run);
	if (!report__selects_run(report, run) || !within)
		return 0;
	report__task(report, run->task)->has_run = true;
	if (unlikely(options->idle_hist))
		return report__idle_row(report, &row);
	err = cpu && run->task->tid ? report__count_row(report, &row) : 0;
	return err ?: report__show_row(report, &row);
}

static int report__hold_cpu(struct timehist_report *report, const struct sched_run *run,
			    u64 until_ns)
{
	struct cpu_stats *cpu = report__charge_cpu(report, run, until_ns);

	if (!cpu)
		return no_memory();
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
	return stats ? report__add_delay(report, &stats->delays, run) : no_memory();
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
		return no_memory();
	cpu->unknown_ns[gap->cause] += report__overlap(report, start_ns, gap->start_ns, gap->end_ns);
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
				return no_memory();
			stats->migrations++;
		}
		show &= options->migrations;
	}
	if (event->type == SCHED_EVENT__LOST)
		show = report->rows || options->format == TIMEHIST_FORMAT__TEXT;
	else
		show = show && task && (report__selects(report, task) || report__selects(report, curr));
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
	int err = timehist_filter__set_time(&report->filter, options->time, &source->info);

	if (err)
		return err;
	if (source->info.start_ns)
		report->start_ns = max(source->info.start_ns, report->filter.start_ns);
	report->stacks = options->stacks && (source->info.features & SCHED_FEATURE__STACKS);
	if (options->stacks && options->stacks_set && !report->stacks)
		pr_warning("Samples of sched_switch event do not have callchains.\n");
	return report->view->begin ? report->view->begin(report->view, source) : 0;
}

static int report__summarize(struct timehist_report *report)
{
	const struct sched_source_info *info = &report->engine.source->info;
	u32 nr_cpus = max(report->engine.nr_cpus, min_t(u32, info->nr_cpus, SCHED_CPU_LIMIT));
	struct timehist_summary summary;

	if (timehist_stats__grow_cpus(&report->stats, nr_cpus) ||
	    timehist_summary__init(&summary, &report->stats, &report->engine))
		return no_memory();
	summary.end_ns = min(report->end_ns, report->filter.end_ns);
	summary.start_ns = min(report->start_ns, summary.end_ns);
	summary.nr_cpus_online = info->nr_cpus_online ?: nr_cpus;
	summary.filtered = report->filtered;
	summary.all_tasks = report__sees_all(report);
	report->view->summary(report->view, &summary);
	timehist_summary__exit(&summary);
	return 0;
}

/* With no switch at all, the other events give the span. */
static void report__end_span(struct timehist_report *report, u64 end_ns)
{
	if (report->start_ns == SCHED_UNKNOWN_NS) {
		report->start_ns = max(report->engine.start_ns, report->filter.start_ns);
		report->end_ns = report->engine.now_ns;
	}
	report->end_ns = max(report->end_ns, end_ns);
}

int timehist_report__interval(struct timehist_report *report, u64 now_ns)
{
	struct sched_run run;
	int err = 0;

	if (!report->summarize || !report->engine.source)
		return 0;
	report__end_span(report, now_ns);
	for (u32 cpu = 0; cpu < report->engine.nr_cpus && !err; cpu++) {
		if (number_set__has(&report->filter.cpus, cpu) &&
		    sched_engine__running(&report->engine, cpu, &run))
			err = report__hold_cpu(report, &run, report->end_ns);
	}
	err = err ?: report__summarize(report);
	timehist_stats__clear(&report->stats);
	report->start_ns = report->end_ns;
	return err ?: report->env.out->err;
}

static bool report__has_run(void *report, const struct sched_task *task)
{
	return report__task(report, task)->has_run;
}

static int report__show_tree(struct timehist_report *report)
{
	struct timehist_tree tree;

	if (timehist_tree__init(&tree, &report->engine.tasks, report__has_run, report))
		return no_memory();
	report->view->tree(report->view, &tree);
	timehist_tree__exit(&tree);
	return 0;
}

/* Rows alone do not show that something is missing between them. */
static void report__warn_unknown(struct timehist_report *report)
{
	for (int cause = 0; cause < SCHED_GAP__NR_CAUSES; cause++) {
		u32 nr_cpus = 0, last = 0;
		u64 unknown_ns = 0;

		for (u32 cpu = 0; cpu < report->stats.nr_cpus; cpu++) {
			if (report->stats.cpus[cpu].unknown_ns[cause]) {
				unknown_ns += report->stats.cpus[cpu].unknown_ns[cause];
				nr_cpus++;
				last = cpu;
			}
		}
		if (nr_cpus == 1)
			pr_warning("Warning: %s on CPU %u is unknown: %s.\n",
				   units__time(unknown_ns).text, last, sched_gap__describe(cause));
		else if (nr_cpus)
			pr_warning("Warning: %s in all, on %u CPUs, is unknown: %s.\n",
				   units__time(unknown_ns).text, nr_cpus, sched_gap__describe(cause));
	}
}

int timehist_report__finish(struct timehist_report *report)
{
	struct timehist_view *view = report->view;
	int err;

	if (!report->engine.source)
		return output__flush(report->env.out);
	report__end_span(report, report->engine.source->info.end_ns);
	err = sched_engine__finish(&report->engine);
	if (!err && report->summarize)
		err = report__summarize(report);
	if (!err && report->options->process_tree && view->tree)
		err = report__show_tree(report);
	if (!err && view->finish)
		err = view->finish(view);
	err = output__flush(report->env.out) ?: err;
	if (!err && !report->options->endless)
		report__warn_unknown(report);
	return err;
}

static struct timehist_view *view__new(const struct timehist_view_env *env)
{
	static struct timehist_view *(* const constructors[])(const struct timehist_view_env *) = {
		[TIMEHIST_FORMAT__TEXT]		= timehist_view__new_text,
		[TIMEHIST_FORMAT__JSON]		= timehist_view__new_json,
		[TIMEHIST_FORMAT__CSV]		= timehist_view__new_csv,
		[TIMEHIST_FORMAT__HTML]		= timehist_view__new_html,
		[TIMEHIST_FORMAT__PERFETTO]	= timehist_view__new_perfetto,
	};

	return constructors[env->options->format](env);
}

static int report__add_view(struct timehist_report *report)
{
	const struct timehist_options *options = report->options;
	u32 *mask = &report->observer.event_mask;

	/* First, so that the filter's times are set when the view's own observer begins. */
	*mask = 1 << SCHED_EVENT__LOST;
	if (options->wakeups)
		*mask |= 1 << SCHED_EVENT__WAKEUP | 1 << SCHED_EVENT__WAKEUP_NEW;
	if (options->migrations || options->summary || options->summary_only)
		*mask |= 1 << SCHED_EVENT__MIGRATE;
	sched_engine__observe(&report->engine, &report->observer);

	report->view = view__new(&report->env);
	if (!report->view)
		return no_memory();
	report->rows = report->view->row && !options->summary_only;
	report->summarize = report->view->summary && (options->summary || options->summary_only);
	return 0;
}

struct timehist_report *timehist_report__new(const struct timehist_options *options,
					     struct output *out)
{
	struct timehist_report *report = zalloc(sizeof(*report));
	bool forget = options->endless && !options->process_tree;

	if (!report) {
		no_memory();
		return NULL;
	}
	report->options = options;
	report->env = (struct timehist_view_env) { options, &report->filter, &report->engine, out };
	report->start_ns = SCHED_UNKNOWN_NS;
	report->has_filters = options->pids || options->tids || options->comms || options->prios ||
			      options->watches;
	report->observer = (struct sched_observer) {
		.task_size	= sizeof(struct report_task),
		.begin		= report__begin,
		.run		= report__run,
		.event		= report__event,
		.gap		= report__gap,
		.open_run	= report__open_run,
		.release	= report__release,
	};
	timehist_stats__init(&report->stats);
	if (sched_engine__init(&report->engine, forget ? SCHED_ENGINE__FORGET : 0) ||
	    timehist_filter__init(&report->filter, options) || report__add_view(report)) {
		timehist_report__delete(report);
		return NULL;
	}
	return report;
}

struct sched_sink *timehist_report__sink(struct timehist_report *report)
{
	return &report->engine.sink;
}

void timehist_report__mute(struct timehist_report *report, bool muted)
{
	report->muted = muted;
}

void timehist_report__delete(struct timehist_report *report)
{
	if (!report)
		return;
	timehist_stats__clear(&report->stats);
	sched_engine__exit(&report->engine);
	if (report->view)
		report->view->delete(report->view);
	timehist_filter__exit(&report->filter);
	free(report);
}
