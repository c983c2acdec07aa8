/* SPDX-License-Identifier: GPL-2.0 */
/* How a task is named in text: "comm[tid/pid]", "comm[pid]" or "<idle>". */
#ifndef __PERF_TIMEHIST_LABEL_H
#define __PERF_TIMEHIST_LABEL_H

#include "escape.h"
#include "tasks.h"

/* A copy, which can outlive the task. */
struct task_name {
	s32	tid;
	s32	tgid;
	char	comm[SCHED_COMM_LEN];
};

static inline struct task_name task_name(const struct sched_task *task)
{
	struct task_name name = { task->tid, task->tgid, "<idle>" };

	if (task->tid)
		memcpy(name.comm, task->comm, sizeof(name.comm));
	return name;
}

/* Safe on a terminal, where a byte takes at most four. */
struct task_label {
	char	text[4 * (SCHED_COMM_LEN - 1) + sizeof("next: [4194303/4194303]") + 3];
	u8	len;
};

struct task_label task_name__label(const struct task_name *name);

#endif /* __PERF_TIMEHIST_LABEL_H */
