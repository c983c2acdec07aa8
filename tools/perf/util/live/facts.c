// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "util/event.h"
#include "util/machine.h"
#include "util/synthetic-events.h"
#include "util/timehist/source.h"
#include "util/tool.h"
#include "facts.h"
#include "proc.h"
#include "scope.h"

struct facts {
	struct perf_tool	tool;
	struct sched_sink	*sink;
	const struct live_scope	*only;
	bool			maps;
	/* The process being read. */
	pid_t			pid;
	int			err;
	/* perf's reader of /proc/PID/maps wants to know that it is on the host. */
	struct machine		host;
	union perf_event	record;
};

static int deliver_thread(pid_t tid, void *arg)
{
	struct facts *facts = arg;
	struct proc_stat stat;
	struct sched_event event = {
		.type = SCHED_EVENT__TASK,
		.curr = SCHED_ACTOR_UNKNOWN,
		.task = { .tid = tid, .tgid = facts->pid, .comm = stat.comm },
	};

	if (!proc_stat__read(&stat, facts->pid, tid) || stat.state == 'Z' || stat.state == 'X')
		return 0;
	event.task.prio = stat.prio;
	event.facts.ppid = tid == facts->pid ? stat.ppid : facts->pid;
	return facts->sink->event(facts->sink, &event);
}

static int deliver_map(const struct perf_tool *tool, union perf_event *record,
		       struct perf_sample *sample __maybe_unused,
		       struct machine *machine __maybe_unused)
{
	struct facts *facts = container_of(tool, struct facts, tool);
	struct sched_event event = {
		.type = SCHED_EVENT__MAP,
		.curr = SCHED_ACTOR_UNKNOWN,
		.task = { .tid = facts->pid, .tgid = facts->pid, .prio = SCHED_PRIO_UNKNOWN },
		.map = &record->mmap2,
	};

	facts->err = facts->sink->event(facts->sink, &event);
	return facts->err;
}

static int deliver_process(pid_t pid, void *arg)
{
	struct facts *facts = arg;

	if (facts->only && !live_scope__contains(facts->only, pid))
		return 0;
	facts->pid = pid;
	facts->err = proc__visit_threads(pid, deliver_thread, facts);
	/* It fails too for a process that has gone or is closed to us, which is no error. */
	if (!facts->err && facts->maps)
		perf_event__synthesize_mmap_events(&facts->tool, &facts->record, pid, pid,
						   deliver_map, &facts->host, false);
	return facts->err;
}

int live_facts__deliver(struct sched_sink *sink, const struct live_scope *only, bool maps)
{
	struct facts *facts = calloc(1, sizeof(*facts));
	int err;

	if (!facts)
		return -ENOMEM;
	facts->sink = sink;
	facts->only = only;
	facts->maps = maps;
	facts->host.pid = HOST_KERNEL_ID;
	facts->host.root_dir = (char *)"";
	err = proc__visit_processes(deliver_process, facts);
	free(facts);
	return err;
}
