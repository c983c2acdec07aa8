// SPDX-License-Identifier: GPL-2.0
/* The summary and the process tree as JSON Lines, and the summary's tasks as CSV. */
#include "fields.h"
#include "stack-text.h"
#include "stats.h"
#include "tree.h"

static u64 known_if(bool known, u64 value)
{
	return known ? value : SCHED_UNKNOWN_NS;
}

static void put_count(struct fields *f, const char *name, u64 value)
{
	fields__u64(f, name, true, value);
}

static struct fields begin_line(struct output *out, enum fields_style style, const char *type,
				const struct timehist_summary *summary)
{
	struct fields f = fields__begin(out, style, type);

	put_count(&f, "start_ns", summary->start_ns);
	put_count(&f, "end_ns", summary->end_ns);
	return f;
}

static void put_name(struct fields *f, const struct task_name *name)
{
	struct field_text comm;

	field_text__set(&comm, f->style, name->comm);
	fields__id(f, "tid", true, name->tid);
	fields__id(f, "pid", true, name->tgid);
	fields__text(f, "comm", true, &comm);
}

static void put_delays(struct fields *f, const struct delay_summary *delays)
{
	bool any = delays->all.nr;

	put_count(f, "delays", delays->all.nr);
	put_count(f, "delay_ns", delays->all.total_ns);
	put_count(f, "p50_delay_ns", known_if(any, delays->p50_ns));
	put_count(f, "p99_delay_ns", known_if(any, delays->p99_ns));
	put_count(f, "max_delay_ns", known_if(any, delays->all.max_ns));
	put_count(f, "max_delay_time_ns", known_if(any, delays->all.max_at_ns));
}

static void task_line(const struct timehist_view_env *env, enum fields_style style,
		      const struct timehist_summary *summary, const struct task_stats *task)
{
	struct fields f = begin_line(env->out, style, env->options->idle_hist ? "idle" : "task",
				     summary);
	u64 runs = task->nr_runs;

	put_name(&f, &task->name);
	fields__id(&f, "ppid", true, task->ppid);
	put_count(&f, "switches", task->nr_switches);
	put_count(&f, "runs", runs);
	put_count(&f, "run_ns", task->run_ns);
	put_count(&f, "min_run_ns", known_if(runs, task->min_run_ns));
	put_count(&f, "avg_run_ns", known_if(runs, task_stats__mean_run_ns(task)));
	put_count(&f, "max_run_ns", known_if(runs, task->max_run_ns));
	put_count(&f, "sleep_ns", task->sleep_ns);
	put_count(&f, "iowait_ns", task->iowait_ns);
	put_count(&f, "preempt_ns", task->preempt_ns);
	put_delays(&f, &task->delays);
	put_count(&f, "pre_migration_ns", task->pre_migration_ns);
	put_count(&f, "migrations", task->migrations);
	fields__end(&f);
}

static void cgroup_line(struct output *out, const struct timehist_summary *summary,
			const struct cgroup_stats *cgroup)
{
	struct fields f = begin_line(out, FIELDS__JSON, "cgroup", summary);

	put_count(&f, "id", cgroup->id);
	if (fields__name(&f, "path", true, cgroup->path)) {
		fields__pause(&f);
		output__char(out, '"');
		output__escaped(out, ESCAPE__JSON, cgroup->path);
		output__char(out, '"');
		fields__resume(&f);
	}
	put_count(&f, "switches", cgroup->nr_switches);
	put_count(&f, "run_ns", cgroup->run_ns);
	put_delays(&f, &cgroup->delays);
	fields__end(&f);
}

static void idle_stack_lines(struct output *out, const struct timehist_summary *summary, u32 nr)
{
	const struct cpu_stats *cpu = &summary->cpus[nr];
	struct stack_texts texts;

	stack_texts__init(&texts, ESCAPE__JSON);
	for (u32 i = 0; i < cpu->nr_stacks; i++) {
		struct fields f = begin_line(out, FIELDS__JSON, "idle_stack", summary);

		put_count(&f, "cpu", nr);
		put_count(&f, "idle_ns", cpu->stacks[i].idle_ns);
		put_count(&f, "count", cpu->stacks[i].count);
		fields__pause(&f);
		output__str(out, ",\"stack\":[");
		stack_texts__write(&texts, out, cpu->stacks[i].stack);
		output__str(out, "]}\n");
	}
	stack_texts__exit(&texts);
}

static void cpu_line(struct output *out, const struct timehist_summary *summary, u32 nr)
{
	const struct cpu_stats *cpu = &summary->cpus[nr];
	struct fields f = begin_line(out, FIELDS__JSON, "cpu", summary);
	u64 span_ns = summary->end_ns - summary->start_ns;
	u64 seen_ns = cpu->idle_ns + cpu->busy_ns;
	bool any = seen_ns || cpu->nr_switches;

	put_count(&f, "cpu", nr);
	put_count(&f, "switches", cpu->nr_switches);
	put_count(&f, "idle_ns", known_if(any && summary->all_tasks, cpu->idle_ns));
	put_count(&f, "busy_ns", known_if(any, cpu->busy_ns));
	put_count(&f, "unknown_ns", span_ns - min(seen_ns, span_ns));
	put_count(&f, "lost_events", cpu->lost_events);
	fields__end(&f);
	idle_stack_lines(out, summary, nr);
}

static void machine_lines(const struct timehist_view_env *env,
			  const struct timehist_summary *summary)
{
	struct fields f;

	for (u32 i = 0; i < summary->nr_cgroups; i++)
		cgroup_line(env->out, summary, summary->cgroups[i]);
	for (u32 cpu = 0; cpu < summary->nr_cpus; cpu++) {
		if (number_set__has(&env->filter->cpus, cpu))
			cpu_line(env->out, summary, cpu);
	}
	f = begin_line(env->out, FIELDS__JSON, "total", summary);
	put_count(&f, "tasks", summary->total_tasks);
	put_count(&f, "switches", summary->total_switches);
	put_count(&f, "run_ns", summary->total_run_ns);
	put_count(&f, "cpus", summary->nr_cpus_online);
	fields__end(&f);
}

void fields__summary(const struct timehist_view_env *env, enum fields_style style,
		     const struct timehist_summary *summary)
{
	if (style == FIELDS__HEADER) {
		task_line(env, style, &(struct timehist_summary) {}, &(struct task_stats) {});
		return;
	}
	for (u32 i = 0; i < summary->nr_tasks; i++)
		task_line(env, style, summary, summary->tasks[i]);
	/* Those that arrived on a CPU and never left. */
	for (u32 i = 0; i < summary->nr_delayed; i++) {
		if (!summary->delayed[i]->nr_switches)
			task_line(env, style, summary, summary->delayed[i]);
	}
	if (style == FIELDS__JSON)
		machine_lines(env, summary);
}

void fields__tree(struct output *out, const struct timehist_tree *tree)
{
	for (u32 i = 0; i < tree->nr; i++) {
		const struct tree_entry *entry = &tree->entries[i];
		const struct sched_task *task = entry->task;
		struct fields f = fields__begin(out, FIELDS__JSON, "tree");
		struct task_name name = task_name(task);

		put_name(&f, &name);
		fields__id(&f, "parent", true,
			   entry->parent ? entry->parent->tid : SCHED_ID_UNKNOWN);
		put_count(&f, "depth", entry->depth);
		put_count(&f, "fork_ns", known_if(task->fork_ns, task->fork_ns));
		put_count(&f, "exit_ns", known_if(task->end_ns, task->end_ns));
		fields__end(&f);
	}
}
