// SPDX-License-Identifier: GPL-2.0
/* The life of a report: its parts, its summaries and its end. */
#include <stdlib.h>
#include <linux/zalloc.h>
#include "util/time-utils.h"
#include "report.h"
#include "report-observer.h"
#include "tree.h"

/* With no end to the events, the tree has only this many exited tasks, the latest. */
#define TREE_EXITED_MAX	100000

static int report__summarize(struct timehist_report *report)
{
	const struct sched_source_info *info = &report->engine.source->info;
	u32 nr_cpus = max(report->engine.nr_cpus, min_t(u32, info->nr_cpus, SCHED_CPU_LIMIT));
	struct timehist_summary summary;

	if (timehist_stats__grow_cpus(&report->stats, nr_cpus) ||
	    timehist_summary__init(&summary, &report->stats, &report->engine))
		return report__no_memory();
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
		return report__no_memory();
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
				   units__time(unknown_ns).text, nr_cpus,
				   sched_gap__describe(cause));
	}
}

static void report__warn_outside(const struct timehist_report *report)
{
	const struct sched_engine *engine = &report->engine;
	char first[32], last[32];

	if (engine->start_ns == SCHED_UNKNOWN_NS ||
	    (report->filter.start_ns <= engine->now_ns &&
	     report->filter.end_ns >= engine->start_ns))
		return;
	timestamp__scnprintf_usec(engine->start_ns, first, sizeof(first));
	timestamp__scnprintf_usec(engine->now_ns, last, sizeof(last));
	pr_warning("Warning: --time is outside the events, which run from %s to %s.\n", first,
		   last);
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
	if (!err && !report->options->endless) {
		report__warn_unknown(report);
		report__warn_outside(report);
		if (report->filtered && !report->matched)
			pr_warning("Warning: the filters select no task. -p takes processes, -t threads,\n"
				   "and --comm whole names or patterns such as 'nginx*'.\n");
	}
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

	/* First, so that the filter's times are set when the view's own observer begins. */
	report__observe(report);
	report->view = view__new(&report->env);
	if (!report->view)
		return report__no_memory();
	report->rows = report->view->row && !options->summary_only;
	report->summarize = report->view->summary && (options->summary || options->summary_only);
	report__specialize(report);
	return 0;
}

struct timehist_report *timehist_report__new(const struct timehist_options *options,
					     struct output *out)
{
	struct timehist_report *report = zalloc(sizeof(*report));

	if (!report) {
		report__no_memory();
		return NULL;
	}
	report->options = options;
	report->env = (struct timehist_view_env) { options, &report->filter, &report->engine, out };
	report->start_ns = SCHED_UNKNOWN_NS;
	timehist_stats__init(&report->stats);
	if (sched_engine__init(&report->engine, options->endless ? SCHED_ENGINE__FORGET : 0) ||
	    timehist_filter__init(&report->filter, options) || report__add_view(report)) {
		timehist_report__delete(report);
		return NULL;
	}
	if (options->process_tree)
		report->engine.tasks.nr_spared = TREE_EXITED_MAX;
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
