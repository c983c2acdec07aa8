/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc says of tasks, in the ids of our own PID namespace. A task may go at any time. */
#ifndef __PERF_LIVE_PROC_H
#define __PERF_LIVE_PROC_H

#include <stdbool.h>
#include <sys/types.h>
#include "util/timehist/event.h"

struct proc_stat {
	char	comm[SCHED_COMM_LEN];
	char	state;
	pid_t	ppid;
	/* As the tracepoints have it: 120 for nice 0. */
	int	prio;
};

/* Returning other than 0 ends the walk, with that result. */
typedef int (*proc_visit_t)(pid_t id, void *arg);

int proc__visit_processes(proc_visit_t visit, void *arg);
int proc__visit_threads(pid_t pid, proc_visit_t visit, void *arg);

bool proc_stat__parse(struct proc_stat *stat, const char *line);
bool proc_stat__read(struct proc_stat *stat, pid_t pid, pid_t tid);

/* Whether our namespace of this @kind is not the first, whose inode the kernel fixes. */
bool proc__in_namespace(const char *kind, u32 initial_inode);
/* Whether our ids differ from those of the tracepoints. */
bool proc__in_pid_namespace(void);
/* False if /proc is missing, or was mounted for another PID namespace. */
bool proc__is_ours(void);
/* How far a time namespace has put our CLOCK_MONOTONIC ahead of the one that stamps events. */
s64 proc__monotonic_offset_ns(void);

#endif /* __PERF_LIVE_PROC_H */
