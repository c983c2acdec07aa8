/* SPDX-License-Identifier: GPL-2.0 */
/* Private to the report: its state, and its observer of the engine. */
#ifndef __PERF_TIMEHIST_REPORT_OBSERVER_H
#define __PERF_TIMEHIST_REPORT_OBSERVER_H

#include "util/debug.h"
#include "stats.h"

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
	/* Whether they have turned a task away, and let one through. */
	bool				filtered;
	bool				matched;
	bool				summarize;
	bool				rows;
	bool				stacks;
	bool				muted;
};

static inline int report__no_memory(void)
{
	pr_err("Not enough memory for the statistics.\n");
	return -ENOMEM;
}

static inline struct report_task *report__task(struct timehist_report *report,
					       const struct sched_task *task)
{
	return sched_observer__data(&report->observer, task);
}

static inline bool report__sees_all(const struct timehist_report *report)
{
	return report->engine.features & SCHED_FEATURE__ALL_TASKS;
}

/* Adds the observer. Once ->rows and ->summarize are set, report__specialize() speeds it up. */
void report__observe(struct timehist_report *report);
void report__specialize(struct timehist_report *report);
/* Charges the CPU of a run that is still open, up to @until_ns. */
int report__hold_cpu(struct timehist_report *report, const struct sched_run *run, u64 until_ns);

#endif /* __PERF_TIMEHIST_REPORT_OBSERVER_H */
