/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Totals by task, CPU and cgroup, and the summary made of them. Unknown lengths
 * are left out. Functions that can fail return -ENOMEM, and print nothing.
 */
#ifndef __PERF_TIMEHIST_STATS_H
#define __PERF_TIMEHIST_STATS_H

#include "util/hashmap.h"
#include "delays.h"
#include "label.h"
#include "view.h"

struct delay_summary {
	struct delays	all;
	/* Set in a summary, if all.nr is not 0. */
	u64		p50_ns;
	u64		p99_ns;
};

struct task_stats {
	/* All runs, and those of known length. With -I, runs are the idle periods it began. */
	u64			nr_switches;
	u64			nr_runs;
	u64			run_ns;
	u64			min_run_ns;
	u64			max_run_ns;
	/* Not update_stats(), whose division was a tenth of the time of a summary. */
	double			run_squares;
	u64			sleep_ns;
	u64			iowait_ns;
	u64			preempt_ns;
	u64			delay_ns;
	u64			pre_migration_ns;
	struct delay_summary	delays;
	u64			migrations;

	/* Set in a summary. */
	struct task_name	name;
	s32			ppid;
	u64			serial;

	/* The task and its pointer to this, until the task is freed. */
	const struct sched_task	*task;
	struct task_stats	**owner;
	struct list_head	node;
};

/* What the end of a run will write to. @stats may be NULL. */
static inline void task_stats__prefetch(const struct task_stats *stats)
{
	for (size_t at = 0; at < offsetof(struct task_stats, name); at += 64)
		__builtin_prefetch((const void *)((uintptr_t)stats + at), 1);
}

static inline void task_stats__add_run(struct task_stats *stats, u64 run_ns)
{
	stats->nr_switches++;
	if (unlikely(run_ns == SCHED_UNKNOWN_NS))
		return;
	stats->nr_runs++;
	stats->run_ns += run_ns;
	stats->min_run_ns = min(stats->min_run_ns, run_ns);
	stats->max_run_ns = max(stats->max_run_ns, run_ns);
	stats->run_squares += (double)(s64)run_ns * (s64)run_ns;
}

static inline u64 task_stats__mean_run_ns(const struct task_stats *stats)
{
	return stats->run_ns / (stats->nr_runs ?: 1);
}

/* The standard error of the mean run, as a percentage of it. */
double task_stats__run_error(const struct task_stats *stats);

struct idle_stack {
	const struct sched_stack	*stack;
	u64				idle_ns;
	u64				count;
};

struct cpu_stats {
	u64			idle_ns;
	u64			busy_ns;
	u64			nr_switches;
	u64			nr_idle_periods;
	u64			unknown_ns[SCHED_GAP__NR_CAUSES];
	u64			lost_events;
	/* Who held it to the end. */
	struct task_name	holder;
	/*
	 * With -I: the stacks that led to idling, by address, and in a summary
	 * the longest first.
	 */
	struct hashmap		stack_map;
	struct idle_stack	*stacks;
	u32			nr_stacks;
};

struct cgroup_stats {
	u64			id;
	/* Set in a summary; NULL if unknown. */
	const char		*path;
	u64			nr_switches;
	u64			run_ns;
	struct delay_summary	delays;
};

struct timehist_stats {
	struct list_head	tasks;
	struct task_pool	pool;
	u32			nr_tasks;
	/* Those whose task was freed, and the sum of those that there was no room for. */
	u32			nr_retired;
	struct task_stats	*overflow;
	u64			nr_overflow;
	struct cpu_stats	*cpus;
	u32			nr_cpus;
	size_t			cpus_capacity;
	struct hashmap		cgroups;
	struct cgroup_stats	*last_cgroup;
};

struct timehist_summary {
	u64			start_ns;
	u64			end_ns;
	/* Tasks with a switch-out, by run time. */
	struct task_stats	**tasks;
	u32			nr_tasks;
	/* Tasks with a known delay, by the longest. */
	struct task_stats	**delayed;
	u32			nr_delayed;
	/* By total delay. */
	struct cgroup_stats	**cgroups;
	u32			nr_cgroups;
	/* By number, whether -C selects them or not. */
	const struct cpu_stats	*cpus;
	u32			nr_cpus;
	u32			nr_cpus_online;
	/* The task filters left something out. */
	bool			filtered;
	/* The source sees every task, and so knows when CPUs are idle. */
	bool			all_tasks;
	u64			total_tasks;
	u64			total_switches;
	u64			total_run_ns;
};

void timehist_stats__init(struct timehist_stats *stats);
/* Leaves it empty, and fit for use. */
void timehist_stats__clear(struct timehist_stats *stats);

/* Makes *@owner, which is set to NULL again when the statistics are cleared. */
struct task_stats *timehist_stats__add_task(struct timehist_stats *stats,
					    const struct sched_task *task,
					    struct task_stats **owner);
/* Its task is about to be freed. With @bounded, only so many are kept apart. */
void timehist_stats__retire(struct timehist_stats *stats, struct task_stats *task, bool bounded);

int timehist_stats__grow_cpus(struct timehist_stats *stats, u32 nr_cpus);
struct cgroup_stats *timehist_stats__cgroup(struct timehist_stats *stats, u64 id);
int cpu_stats__add_stack(struct cpu_stats *cpu, const struct sched_stack *stack, u64 idle_ns);
u64 cpu_stats__unknown_ns(const struct cpu_stats *cpu);

static inline struct cpu_stats *timehist_stats__cpu(struct timehist_stats *stats, u32 cpu)
{
	if (unlikely(cpu >= stats->nr_cpus) && timehist_stats__grow_cpus(stats, cpu + 1))
		return NULL;
	return &stats->cpus[cpu];
}

/* Fills in the lists and totals, which hold until @stats changes. */
int timehist_summary__init(struct timehist_summary *summary, struct timehist_stats *stats,
			   const struct sched_engine *engine);
void timehist_summary__exit(struct timehist_summary *summary);

#endif /* __PERF_TIMEHIST_STATS_H */
