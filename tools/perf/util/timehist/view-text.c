// SPDX-License-Identifier: GPL-2.0
/*
 * The classic rows, to the byte, since scripts read them. No row goes through
 * printf(): names are formatted when they change, and copied at a fixed size
 * with their padding, after which the position moves on by as much as counts.
 */
#include <stdlib.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include "label.h"
#include "stack-text.h"
#include "view-text.h"

#define PRIO_WIDTH	8
/* Room for any row but its stack and -V. */
#define ROW_SIZE	512

struct text_task {
	u32			version;
	struct task_label	label;
	/* As -n shows it, by the name that the switch gave. */
	struct task_label	next_label;
	char			next_comm[SCHED_COMM_LEN];
};

struct text_view {
	struct timehist_view		view;
	struct timehist_view_env	env;
	struct timehist_options		options;
	size_t				offset;
	u32				name_width;
	u32				nr_cpus;
	bool				stacks;
	/* The second that rows are in, and its part of the time column. */
	u64				second_ns;
	u32				second_len;
	char				second[PUT_NUMBER_MAX];
	/* "%3u." of each number below 1000. */
	char				whole_ms[1000][4];
	struct task_label		idle_waker;
	struct task_label		unknown;
	struct stack_texts		stack_texts;
};

static inline struct text_view *text_view(struct timehist_view *view)
{
	return container_of(view, struct text_view, view);
}

static __always_inline char *put_spaces(char *pos, size_t nr)
{
	return (char *)memset(pos, ' ', nr) + nr;
}

static struct task_label padded(struct task_label label)
{
	memset(label.text + label.len, ' ', sizeof(label.text) - label.len);
	return label;
}

static __always_inline char *put_label(char *pos, const struct task_label *label, u32 width)
{
	if (unlikely(label->len > 32))
		return mempcpy(pos, label->text, label->len);
	memcpy(pos, label->text, 32);
	return pos + max_t(u32, label->len, width);
}

static noinline void text__relabel(struct text_view *text, struct text_task *own,
				   const struct sched_task *task)
{
	struct task_name name = task_name(task);

	own->version = task->version;
	own->label = padded(task_name__label(&name));
	if (own->label.len > NAME_WIDTH_MIN)
		text->name_width = NAME_WIDTH_MAX;
}

static __always_inline const struct task_label *text__label(struct text_view *text,
							    struct sched_task *task)
{
	struct text_task *own = (void *)task + text->offset;

	if (unlikely(own->version != task->version))
		text__relabel(text, own, task);
	return &own->label;
}

static noinline void text__relabel_next(struct text_task *own, const struct sched_run *run,
					const char *comm)
{
	struct task_label *label = &own->next_label;
	struct escaped_comm name = escape__comm(ESCAPE__TERMINAL, comm);

	memcpy(own->next_comm, comm, SCHED_COMM_LEN);
	if (!run->next->tid && !run->event->task.comm)
		scnprintf(name.text, sizeof(name.text), "swapper/%u", run->cpu);
	label->len = scnprintf(label->text, sizeof(label->text), "next: %s[%d]", name.text,
			       run->next->tid);
	*label = padded(*label);
}

static __always_inline char *text__put_next(struct text_view *text, char *pos,
					    const struct sched_run *run)
{
	struct text_task *own;
	const char *comm;

	if (unlikely(!run->next))
		return put_spaces(put_literal(pos, "next: ?"),
				  text->name_width - strlen("next: ?"));
	own = (void *)run->next + text->offset;
	comm = run->event->task.comm ?: run->next->comm;
	if (unlikely(!own->next_label.len ||
		     (memcmp(own->next_comm, comm, SCHED_COMM_LEN) &&
		      strncmp(own->next_comm, comm, SCHED_COMM_LEN))))
		text__relabel_next(own, run, comm);
	return put_label(pos, &own->next_label, text->name_width);
}

static noinline void text__set_second(struct text_view *text, u64 time_ns)
{
	text->second_ns = time_ns - time_ns % NSEC_PER_SEC;
	text->second_len = scnprintf(text->second, sizeof(text->second), "%8llu.",
				     (unsigned long long)(time_ns / NSEC_PER_SEC));
}

static __always_inline char *text__put_time(struct text_view *text, char *pos, u64 time_ns)
{
	u32 us;

	if (unlikely(time_ns - text->second_ns >= NSEC_PER_SEC))
		text__set_second(text, time_ns);
	us = (u32)(time_ns - text->second_ns) / 1000;
	memcpy(pos, text->second, 16);
	return put_3_digits(put_3_digits(pos + text->second_len, us / 1000), us % 1000);
}

/* Reserves a row, and writes its time and CPU. */
static __always_inline char *text__start_row(struct text_view *text, u64 time_ns, u32 cpu)
{
	char *pos = output__reserve(text->env.out, ROW_SIZE + SCHED_CPU_LIMIT);

	pos = put_literal(text__put_time(text, pos, time_ns), " [");
	*pos = '0' + cpu / 1000;
	return put_literal(put_3_digits(pos + 1, cpu % 1000), "] ");
}

static char *text__put_visual(struct text_view *text, char *pos, u32 cpu, char mark, u32 margin)
{
	char *end;

	text->nr_cpus = max(text->nr_cpus, cpu + 1);
	end = put_spaces(pos, text->nr_cpus + 2 * margin);
	pos[margin + cpu] = mark;
	return end;
}

static noinline char *put_long_ms(char *pos, u64 length_ns)
{
	char digits[PUT_NUMBER_MAX];
	size_t len;

	if (length_ns == SCHED_UNKNOWN_NS)
		return put_literal(pos, "     0.000 ");
	len = put_u64(digits, length_ns / NSEC_PER_MSEC) - digits;
	pos = mempcpy(put_spaces(pos, len < 6 ? 6 - len : 0), digits, len);
	pos = put_3_digits(put_literal(pos, "."), length_ns / NSEC_PER_USEC % 1000);
	return put_literal(pos, " ");
}

/* "%6u.%03u ", in milliseconds. */
static __always_inline char *text__put_ms(const struct text_view *text, char *pos, u64 length_ns)
{
	u32 us;

	if (unlikely(length_ns >= NSEC_PER_SEC))
		return put_long_ms(pos, length_ns);
	us = (u32)length_ns / 1000;
	memset(pos, ' ', 4);
	memcpy(pos + 3, text->whole_ms[us / 1000], 4);
	return put_literal(put_3_digits(pos + 7, us % 1000), " ");
}

static char *put_prio(char *pos, const struct sched_run *run)
{
	char *start = put_literal(pos, " ");
	s32 prio = run->task->prio;

	pos = start;
	memset(pos, ' ', PRIO_WIDTH);
	if (run->in_prio != prio && run->in_prio != SCHED_PRIO_UNKNOWN)
		pos = put_literal(put_s64(pos, run->in_prio), "->");
	pos = prio == SCHED_PRIO_UNKNOWN ? put_literal(pos, "?") : put_s64(pos, prio);
	memset(pos, ' ', PRIO_WIDTH + 1);
	return max(pos, start + PRIO_WIDTH) + 1;
}

static __always_inline char *text__put_name(struct text_view *text, char *pos,
					    const struct task_label *label)
{
	return put_literal(put_label(put_literal(pos, " "), label, text->name_width), " ");
}

static void text__row(struct timehist_view *view, const struct timehist_row *row)
{
	struct text_view *text = text_view(view);
	const struct timehist_options *options = &text->options;
	const struct sched_run *run = row->run;
	const struct task_label *label = text__label(text, run->task);
	char *pos = text__start_row(text, row->time_ns, run->cpu);
	struct output *out = text->env.out;
	bool idle = !run->task->tid;

	if (options->cpu_visual)
		pos = text__put_visual(text, pos, run->cpu, idle ? 'i' : 's', 1);
	pos = text__put_name(text, pos, label);
	if (options->prio)
		pos = put_prio(pos, run);
	pos = text__put_ms(text, pos, row->wait_ns);
	pos = text__put_ms(text, pos, idle ? 0 : row->delay_ns);
	pos = text__put_ms(text, pos, row->run_ns);
	if (options->pre_migrations)
		pos = text__put_ms(text, pos, row->pre_migration_ns);
	if (options->state) {
		pos = put_literal(pos, "       ");
		pos[-2] = idle ? 'I' : timehist_row__state(row);
	}
	if (options->next) {
		pos = text__put_next(text, put_literal(pos, " "), run);
	} else if (options->wakeups) {
		memset(pos, ' ', 2 + NAME_WIDTH_MAX);
		pos += 2 + text->name_width;
	}
	if (text->stacks && !idle) {
		pos = put_literal(pos, "  ");
		if (row->stack && row->stack->nr) {
			output__commit(out, put_literal(pos, " "));
			stack_texts__write(&text->stack_texts, out, row->stack);
			pos = output__reserve(out, 1);
		}
	}
	output__commit(out, put_literal(pos, "\n"));
}

static void text__lost(struct text_view *text, const struct sched_event *event)
{
	struct output *out = text->env.out;
	char *pos = text__put_time(text, output__reserve(out, ROW_SIZE), event->time_ns);

	pos = put_u64(put_literal(pos, " lost "), event->lost.count);
	pos = put_u64(put_literal(pos, " events on cpu "), event->cpu);
	output__commit(out, put_literal(pos, "\n"));
}

static void text__event(struct timehist_view *view, const struct sched_event *event,
			struct sched_task *curr, struct sched_task *task)
{
	struct text_view *text = text_view(view);
	bool moved = event->type == SCHED_EVENT__MIGRATE;
	const struct task_label *label;
	char *pos;

	if (event->type == SCHED_EVENT__LOST) {
		text__lost(text, event);
		return;
	}
	label = !curr ? &text->unknown : curr->tid ? text__label(text, curr) : &text->idle_waker;
	pos = text__start_row(text, event->time_ns, event->cpu);
	if (text->options.cpu_visual)
		pos = text__put_visual(text, pos, event->cpu, moved ? 'm' : ' ', moved ? 2 : 1);
	pos = put_spaces(text__put_name(text, pos, label), 3 * strlen("  wait time") + 1);
	pos = moved ? put_literal(pos, "migrated: ") : put_literal(pos, "awakened: ");
	pos = put_label(pos, text__label(text, task), 0);
	if (moved) {
		pos = put_u64(put_literal(pos, " cpu "), event->migrate.orig_cpu);
		pos = put_u64(put_literal(pos, " => "), event->migrate.dest_cpu);
	}
	output__commit(text->env.out, put_literal(pos, "\n"));
}

void text__dashes(struct output *out, size_t nr)
{
	output__commit(out, (char *)memset(output__reserve(out, nr), '-', nr) + nr);
}

enum header_line { HEADER__TITLES, HEADER__UNITS, HEADER__RULE };

/* A negative @width aligns to the left. */
static void text__heading(struct output *out, enum header_line line, const char *gap, int width,
			  const char *title, const char *unit)
{
	output__str(out, gap);
	if (line == HEADER__RULE)
		text__dashes(out, abs(width));
	else
		output__printf(out, "%*s", width, line == HEADER__TITLES ? title : unit);
}

static void text__header(struct text_view *text, enum header_line line)
{
	const struct timehist_options *options = &text->options;
	struct output *out = text->env.out;

	text__heading(out, line, "", 15, "time", "");
	text__heading(out, line, " ", 6, "cpu", "");
	if (options->cpu_visual) {
		output__str(out, "  ");
		for (u32 cpu = 0; cpu < text->nr_cpus; cpu++)
			output__char(out, line == HEADER__TITLES ? "0123456789abcdef"[cpu % 16] :
					  line == HEADER__UNITS ? ' ' : '-');
	}
	text__heading(out, line, "  ", -NAME_WIDTH_MIN, "task name", "[tid/pid]");
	if (options->prio)
		text__heading(out, line, "  ", -PRIO_WIDTH, "prio", "");
	text__heading(out, line, "  ", 9, "wait time", "(msec)");
	text__heading(out, line, "  ", 9, "sch delay", "(msec)");
	text__heading(out, line, "  ", 9, "run time", "(msec)");
	if (options->pre_migrations)
		text__heading(out, line, "  ", 9, "pre-mig time", "(msec)");
	if (options->state)
		text__heading(out, line, "  ", 5, "state", "");
	output__char(out, '\n');
}

static int text__begin(struct timehist_view *view, struct sched_source *source)
{
	struct text_view *text = text_view(view);

	text->nr_cpus = min_t(u32, source->info.nr_cpus, SCHED_CPU_LIMIT);
	text->stacks = text->options.stacks && (source->info.features & SCHED_FEATURE__STACKS);
	if (!text->options.summary_only) {
		text__header(text, HEADER__TITLES);
		text__header(text, HEADER__UNITS);
		text__header(text, HEADER__RULE);
	}
	return 0;
}

static void text__show_summary(struct timehist_view *view, const struct timehist_summary *summary)
{
	text__summary(&text_view(view)->env, summary, text_view(view)->name_width);
}

static void text__show_tree(struct timehist_view *view, const struct timehist_tree *tree)
{
	text__tree(text_view(view)->env.out, tree);
}

static void text__delete(struct timehist_view *view)
{
	stack_texts__exit(&text_view(view)->stack_texts);
	free(text_view(view));
}

static struct task_label plain_label(const char *words)
{
	struct task_label label;

	label.len = scnprintf(label.text, sizeof(label.text), "%s", words);
	return padded(label);
}

struct timehist_view *timehist_view__new_text(const struct timehist_view_env *env)
{
	struct text_view *text = zalloc(sizeof(*text));

	if (!text)
		return NULL;
	text->view = (struct timehist_view) {
		.begin		= text__begin,
		.row		= text__row,
		.event		= text__event,
		.summary	= text__show_summary,
		.tree		= text__show_tree,
		.delete		= text__delete,
	};
	text->env = *env;
	text->options = *env->options;
	text->offset = sched_engine__reserve(env->engine, sizeof(struct text_task));
	text->name_width = NAME_WIDTH_MIN;
	text->idle_waker = plain_label("swapper");
	text->unknown = plain_label("<unknown>");
	text__set_second(text, 0);
	for (u32 ms = 0; ms < 1000; ms++) {
		memcpy(text->whole_ms[ms], output_digits[ms], 3);
		memset(text->whole_ms[ms], ' ', output_digits[ms][3]);
		text->whole_ms[ms][3] = '.';
	}
	stack_texts__init(&text->stack_texts, ESCAPE__TERMINAL);
	return &text->view;
}
