// SPDX-License-Identifier: GPL-2.0
/* Rows as JSON Lines and as CSV. Their fields do not depend on the display options. */
#include <stdlib.h>
#include <linux/zalloc.h>
#include "fields.h"
#include "label.h"
#include "stack-text.h"
#include "view.h"

struct fields_task {
	u32			version;
	struct field_text	comm;
};

struct fields_view {
	struct timehist_view		view;
	struct timehist_view_env	env;
	enum fields_style		style;
	size_t				offset;
	struct stack_texts		stack_texts;
};

enum line_type { LINE__RUN, LINE__WAKEUP, LINE__MIGRATION, LINE__LOST };

struct line {
	enum line_type			type;
	const struct sched_event	*event;
	const struct timehist_row	*row;
	/* The task that the line is about, and the next to run or the one on the CPU. */
	struct sched_task		*task;
	struct sched_task		*other;
};

static inline struct fields_view *fields_view(struct timehist_view *view)
{
	return container_of(view, struct fields_view, view);
}

static __always_inline const struct field_text *view__comm(struct fields_view *view,
							   struct sched_task *task)
{
	struct fields_task *own;

	if (!task)
		return NULL;
	own = (void *)task + view->offset;
	if (unlikely(own->version != task->version)) {
		own->version = task->version;
		field_text__set(&own->comm, view->style, task_name(task).comm);
	}
	return &own->comm;
}

static __always_inline void view__stack(struct fields_view *view, struct fields *f,
					const struct sched_stack *stack)
{
	if (!fields__name(f, "stack", stack, true))
		return;
	if (f->style == FIELDS__JSON)
		f->pos = put_literal(f->pos, "[");
	fields__pause(f);
	stack_texts__write(&view->stack_texts, f->out, stack);
	fields__resume(f);
	if (f->style == FIELDS__JSON)
		f->pos = put_literal(f->pos, "]");
}

static __always_inline void view__run_fields(struct fields_view *view, struct fields *f,
					     const struct line *line)
{
	const struct timehist_row *row = line->row;
	bool run = line->type == LINE__RUN;
	char state = !run ? 0 : line->task->tid ? timehist_row__state(row) : 'I';

	fields__u64(f, "wait_ns", run, run ? row->wait_ns : 0);
	fields__u64(f, "delay_ns", run, run ? row->delay_ns : 0);
	fields__u64(f, "run_ns", run, run ? row->run_ns : 0);
	fields__u64(f, "pre_migration_ns", run, run ? row->pre_migration_ns : 0);
	fields__word(f, "state", run, &state, 1);
	fields__id(f, "next_tid", run, line->other ? line->other->tid : SCHED_ID_UNKNOWN);
	fields__text(f, "next_comm", run, run ? view__comm(view, line->other) : NULL);
	view__stack(view, f, run ? row->stack : NULL);
}

static __always_inline void view__event_fields(struct fields_view *view, struct fields *f,
					       const struct line *line)
{
	const struct sched_event *event = line->event;
	bool moved = line->type == LINE__MIGRATION, caused = moved || line->type == LINE__WAKEUP;
	const char *context = event->context == SCHED_CONTEXT__TASK ? "task" :
			      event->context == SCHED_CONTEXT__SOFTIRQ ? "softirq" : "hardirq";

	fields__id(f, "curr_tid", caused, line->other ? line->other->tid : SCHED_ID_UNKNOWN);
	fields__text(f, "curr_comm", caused, caused ? view__comm(view, line->other) : NULL);
	fields__word(f, "context", caused, context, strlen(context));
	fields__id(f, "orig_cpu", moved, event->migrate.orig_cpu);
	fields__id(f, "dest_cpu", caused, moved ? (s32)event->migrate.dest_cpu :
						  event->wakeup.target_cpu);
	fields__u64(f, "lost_events", line->type == LINE__LOST, event->lost.count);
}

static __always_inline void view__line(struct fields_view *view, enum fields_style style,
				       const char *type, const struct line *line)
{
	struct fields f = fields__begin(view->env.out, style, type);
	struct sched_task *task = line->task;
	bool has_task = line->type != LINE__LOST;
	s32 prio = has_task ? task->prio : SCHED_PRIO_UNKNOWN;

	fields__u64(&f, "time_ns", true, line->row ? line->row->time_ns : line->event->time_ns);
	fields__id(&f, "cpu", true, line->event->cpu);
	fields__id(&f, "tid", has_task, has_task ? task->tid : 0);
	fields__id(&f, "pid", has_task, has_task ? task->tgid : 0);
	fields__text(&f, "comm", has_task, view__comm(view, task));
	if (fields__name(&f, "prio", has_task, prio != SCHED_PRIO_UNKNOWN))
		f.pos = put_s64(f.pos, prio);
	view__run_fields(view, &f, line);
	view__event_fields(view, &f, line);
	fields__end(&f);
}

static void view__row(struct timehist_view *base, const struct timehist_row *row)
{
	const struct line line = { LINE__RUN, row->run->event, row, row->run->task,
				   row->run->next };
	struct fields_view *view = fields_view(base);

	if (view->style == FIELDS__JSON)
		view__line(view, FIELDS__JSON, "run", &line);
	else
		view__line(view, FIELDS__CSV, "run", &line);
}

static void view__event(struct timehist_view *base, const struct sched_event *event,
			struct sched_task *curr, struct sched_task *task)
{
	static const char * const types[] = {
		[LINE__WAKEUP] = "wakeup", [LINE__MIGRATION] = "migration", [LINE__LOST] = "lost",
	};
	const struct line line = {
		event->type == SCHED_EVENT__LOST ? LINE__LOST :
		event->type == SCHED_EVENT__MIGRATE ? LINE__MIGRATION : LINE__WAKEUP,
		event, NULL, task, curr
	};

	view__line(fields_view(base), fields_view(base)->style, types[line.type], &line);
}

static int view__csv_header(struct timehist_view *base, struct sched_source *source __maybe_unused)
{
	static const struct sched_event event;
	const struct line line = { .type = LINE__LOST, .event = &event };
	struct fields_view *view = fields_view(base);

	if (view->env.options->summary_only)
		fields__summary(&view->env, FIELDS__HEADER, NULL);
	else
		view__line(view, FIELDS__HEADER, "", &line);
	return 0;
}

static void view__summary(struct timehist_view *base, const struct timehist_summary *summary)
{
	fields__summary(&fields_view(base)->env, fields_view(base)->style, summary);
}

static void view__tree(struct timehist_view *base, const struct timehist_tree *tree)
{
	fields__tree(fields_view(base)->env.out, tree);
}

static void view__delete(struct timehist_view *base)
{
	stack_texts__exit(&fields_view(base)->stack_texts);
	free(fields_view(base));
}

static struct timehist_view *view__new(const struct timehist_view_env *env, enum fields_style style)
{
	struct fields_view *view = zalloc(sizeof(*view));
	bool json = style == FIELDS__JSON;

	if (!view)
		return NULL;
	view->view = (struct timehist_view) {
		.begin		= json ? NULL : view__csv_header,
		.row		= view__row,
		.event		= view__event,
		.summary	= view__summary,
		.tree		= json ? view__tree : NULL,
		.delete		= view__delete,
	};
	view->env = *env;
	view->style = style;
	view->offset = sched_engine__reserve(env->engine, sizeof(struct fields_task));
	stack_texts__init(&view->stack_texts, json ? ESCAPE__JSON : ESCAPE__CSV);
	return &view->view;
}

struct timehist_view *timehist_view__new_json(const struct timehist_view_env *env)
{
	return view__new(env, FIELDS__JSON);
}

struct timehist_view *timehist_view__new_csv(const struct timehist_view_env *env)
{
	return view__new(env, FIELDS__CSV);
}
