// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <api/fs/tracing_path.h>
#include <linux/err.h>
#include "perf-sys.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/util.h"
#include "backend.h"
#include "cgroups.h"
#include "perf-events.h"
#include "scope.h"
#include "session.h"

/* More than a sample of any of our tracepoints, its stack aside. */
#define SAMPLE_BYTES	160

void perf_events__ring_owner(struct perf_event_attr *attr)
{
	*attr = (struct perf_event_attr) {
		.size = sizeof(*attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.disabled = 1,
		.exclude_kernel = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

/* @pid is 0 or -1. An event on a task slows every switch of the machine for a second after. */
static int probe(struct perf_event_attr *attr, pid_t pid)
{
	int fd = sys_perf_event_open(attr, pid, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return -errno;
	close(fd);
	return 0;
}

/* Linux counts an event's losses since 6.0, and samples cgroups if it was built to. */
static void ask_if_known(struct perf_event_attr *attr, __u64 *field, u64 flag, pid_t pid)
{
	*field |= flag;
	if (probe(attr, pid) == -EINVAL)
		*field &= ~flag;
}

static void want_births_and_names(struct perf_event_attr *attr)
{
	attr->task = 1;
	attr->comm = 1;
	attr->comm_exec = 1;
}

/* Debian's kernels have a level above 2, their default, at which CAP_PERFMON does not count. */
const char *perf_events__privilege(void)
{
	return perf_event_paranoid() > 2 ?
	       "CAP_SYS_ADMIN, or CAP_PERFMON with kernel.perf_event_paranoid at 2" : "CAP_PERFMON";
}

int perf_events__explain(struct live_host *host, int err, const char *what)
{
	switch (err) {
	case -EACCES:
	case -EPERM:
		return live_host__fail(host, -EACCES,
			"no permission to trace %s (kernel.perf_event_paranoid is %d)\n"
			"Run as root, or with %s.\n"
			"With that setting at 2 or less, -p PID and -- COMMAND can watch your own processes without privilege.",
			what, perf_event_paranoid(), perf_events__privilege());
	case -EMFILE:
		return live_host__fail(host, err,
			"out of file descriptors to trace %s\nRaise ulimit -n.", what);
	default:
		return live_host__fail(host, err, "cannot trace %s: perf_event_open(): %s", what,
				       strerror(-err));
	}
}

static int explain_format(struct live_host *host, int err, const char *system, const char *name)
{
	const char *tracefs = tracing_path_mount();
	char events[PATH_MAX];

	scnprintf(events, sizeof(events), "%s/events", tracefs ?: "");
	/* perf names the usual place even when it has failed to mount anything there. */
	if (!tracefs || (err == -ENOENT && access(events, F_OK)))
		return live_host__fail(host, -EACCES,
			"tracefs is not mounted\n"
			"As root: mount -t tracefs nodev /sys/kernel/tracing");
	if (err == -EACCES)
		return live_host__fail(host, err,
			"no permission to read tracefs, at %s\n"
			"As root: mount -o remount,gid=%d,mode=750 %s",
			tracefs, getgid(), tracefs);
	return live_host__fail(host, err, "cannot read the tracepoint %s:%s in %s: %s",
			       system, name, tracefs, strerror(-err));
}

static int add_tracepoint(struct evlist *evlist, struct live_host *host,
			  const struct perf_event_attr *common, const char *system,
			  const char *name)
{
	struct evsel *evsel = evsel__newtp(system, name);
	u64 id;

	if (IS_ERR(evsel))
		return explain_format(host, PTR_ERR(evsel), system, name);
	id = evsel->core.attr.config;
	evsel->core.attr = *common;
	evsel->core.attr.type = PERF_TYPE_TRACEPOINT;
	evsel->core.attr.config = id;
	evsel->sample_size = __evsel__sample_size(common->sample_type);
	evsel__calc_id_pos(evsel);
	evlist__add(evlist, evsel);
	return 0;
}

/* Only a switch has a stack worth its cost. The other events carry an empty one. */
static void want_stacks(struct perf_event_attr *attr)
{
	attr->exclude_callchain_kernel = 0;
	attr->exclude_callchain_user = 0;
	attr->mmap = 1;
	attr->mmap2 = 1;
}

int perf_events__add_tracepoints(struct evlist *evlist, struct live_host *host)
{
	/* In a PID namespace, FORK, COMM and EXIT records do not name the tasks outside. */
	bool in_namespace = live_scope__in_namespace(host->scope);
	const struct {
		const char	*system;
		const char	*name;
		bool		wanted;
	} tracepoints[] = {
		{ "sched", "sched_switch", true },
		{ "sched", "sched_waking", true },
		{ "sched", "sched_wakeup_new", true },
		{ "sched", "sched_migrate_task", true },
		{ "signal", "signal_deliver", host->options->crashes },
		{ "task", "task_newtask", in_namespace },
		{ "task", "task_rename", in_namespace },
		{ "sched", "sched_process_exit", in_namespace },
	};
	struct perf_event_attr common;
	int err;

	/* Without privilege tracefs is usually closed too, but opening it up would not help. */
	perf_events__ring_owner(&common);
	err = probe(&common, -1);
	if (err && err != -ENODEV)
		return perf_events__explain(host, err, "the whole machine");

	ask_if_known(&common, &common.read_format, PERF_FORMAT_LOST, -1);
	if (live_cgroups__are_sampled())
		ask_if_known(&common, &common.sample_type, PERF_SAMPLE_CGROUP, -1);
	common.exclude_kernel = 0;
	common.sample_type |= PERF_SAMPLE_RAW;
	/* Looking up the ids is a tenth of what a sample costs the task that writes it. */
	if (!in_namespace && !host->options->stacks)
		common.sample_type &= ~PERF_SAMPLE_TID;
	if (host->options->stacks) {
		common.sample_type |= PERF_SAMPLE_CALLCHAIN;
		common.exclude_callchain_kernel = 1;
		common.exclude_callchain_user = 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++) {
		if (!tracepoints[i].wanted)
			continue;
		err = add_tracepoint(evlist, host, &common, tracepoints[i].system,
				     tracepoints[i].name);
		if (err)
			return err;
	}
	want_births_and_names(&evlist__first(evlist)->core.attr);
	evlist__first(evlist)->core.attr.cgroup = !!(common.sample_type & PERF_SAMPLE_CGROUP);
	if (host->options->stacks)
		want_stacks(&evlist__first(evlist)->core.attr);
	return 0;
}

int perf_events__add_switch_records(struct evlist *evlist, struct live_host *host)
{
	struct perf_event_attr attr;
	struct evsel *evsel;

	perf_events__ring_owner(&attr);
	ask_if_known(&attr, &attr.read_format, PERF_FORMAT_LOST, 0);
	want_births_and_names(&attr);
	attr.context_switch = 1;
	attr.inherit = 1;
	evsel = evsel__new(&attr);
	if (!evsel)
		return live_host__fail(host, -ENOMEM, "out of memory");
	evlist__add(evlist, evsel);
	return 0;
}

u32 perf_events__record_bytes(struct evlist *evlist)
{
	if (!evlist__first(evlist)->core.attr.mmap2)
		return SAMPLE_BYTES;
	/*
	 * A mapping's record, which is larger than the deepest stack unless the
	 * sysctl is raised.
	 */
	return SAMPLE_BYTES + max(PATH_MAX, (sysctl__max_stack() + 8) * (int)sizeof(u64));
}

u32 perf_events__time_offset(struct evlist *evlist)
{
	bool has_ids = evlist__first(evlist)->core.attr.sample_type & PERF_SAMPLE_TID;

	return sizeof(struct perf_event_header) + has_ids * sizeof(u64);
}
