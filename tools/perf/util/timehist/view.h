/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A view writes one format. The report hands it the rows and the summary that
 * the options select. A view that wants everything, raw events included, adds
 * an observer of its own to the engine in its constructor.
 */
#ifndef __PERF_TIMEHIST_VIEW_H
#define __PERF_TIMEHIST_VIEW_H

#include "engine.h"
#include "filter.h"
#include "options.h"
#include "output.h"

struct timehist_summary;
struct timehist_tree;

/* All of it outlives the view. The filter's times are set by the time anything begins. */
struct timehist_view_env {
	const struct timehist_options	*options;
	const struct timehist_filter	*filter;
	struct sched_engine		*engine;
	struct output			*out;
};

/* A run, cut to --time. Lengths may be SCHED_UNKNOWN_NS. */
struct timehist_row {
	const struct sched_run		*run;
	/* NULL if there is none, or none is wanted. */
	const struct sched_stack	*stack;
	u64				time_ns;
	u64				wait_ns;
	u64				delay_ns;
	u64				run_ns;
	u64				pre_migration_ns;
};

/* The letter of the state in which the task left, whatever byte a file held. */
static inline char timehist_row__state(const struct timehist_row *row)
{
	char state = row->run->event->sw.state;

	return (state | 0x20) >= 'a' && (state | 0x20) <= 'z' ? state : '?';
}

/* All but delete are optional. Errors of output stick in it; others are reported and returned. */
struct timehist_view {
	int	(*begin)(struct timehist_view *view, struct sched_source *source);
	void	(*row)(struct timehist_view *view, const struct timehist_row *row);
	/* A wakeup, a migration or a loss. @curr may be NULL; for a loss, both are. */
	void	(*event)(struct timehist_view *view, const struct sched_event *event,
			 struct sched_task *curr, struct sched_task *task);
	void	(*summary)(struct timehist_view *view, const struct timehist_summary *summary);
	void	(*tree)(struct timehist_view *view, const struct timehist_tree *tree);
	/* After sched_engine__finish(), and last. */
	int	(*finish)(struct timehist_view *view);
	/* After sched_engine__exit(). */
	void	(*delete)(struct timehist_view *view);
};

/* Each returns NULL without memory. */
struct timehist_view *timehist_view__new_text(const struct timehist_view_env *env);
struct timehist_view *timehist_view__new_json(const struct timehist_view_env *env);
struct timehist_view *timehist_view__new_csv(const struct timehist_view_env *env);
struct timehist_view *timehist_view__new_html(const struct timehist_view_env *env);
struct timehist_view *timehist_view__new_perfetto(const struct timehist_view_env *env);

#endif /* __PERF_TIMEHIST_VIEW_H */
