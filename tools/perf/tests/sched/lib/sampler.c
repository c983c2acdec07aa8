// SPDX-License-Identifier: GPL-2.0
#include <perf/event.h>
#include "sampler.h"

const struct recording_options sampler_options = {
	.events = {
		SWITCH, WAKEUP("sched_waking"), WAKEUP("sched_wakeup"), WAKEUP("sched_wakeup_new"),
		{ "sched:sched_migrate_task", "comm:loc pid:4 prio:4 orig_cpu:4 dest_cpu:4", NULL },
		{ "sched:sched_process_fork",
		  "parent_comm:loc parent_pid:4 child_comm:loc child_pid:4",
		  NULL },
		{ "sched:sched_stat_runtime", "comm:loc pid:4 runtime:8", NULL },
		{ "signal:signal_deliver", "sig:4 errno:4 code:4 -:4 sa_handler:8", NULL },
	},
	.sample_type = PERF_SAMPLE_CPU,
};

void sampler__comm(struct recording *r, struct recording_origin at, u64 pid, u64 tid,
		   const char *name)
{
	recording__record(r, at, PERF_RECORD_COMM, 0, "44s", pid, tid, name);
}

void sampler__task(struct recording *r, struct recording_origin at, u32 type, u64 pid, u64 tid)
{
	recording__record(r, at, type, 0, "44448", pid, (u64)at.pid, tid, (u64)at.tid, at.time_ns);
}

struct recording_options sampler__variant(u32 bits)
{
	struct recording_options options = sampler_options;

	options.swapped = bits & 1;
	options.pipe = bits & 2;
	options.newer = bits & 4;
	return options;
}

struct recording *sampler__new(const struct recording_options *options)
{
	struct recording *r = recording__new(options);

	recording__record(r, TIMELESS, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, "44448",
			  10ULL, 1ULL, 10ULL, 1ULL, 0ULL);
	sampler__comm(r, TIMELESS, 10, 10, "old");
	recording__sample(r, AT(100, 1, 0, 0), "sched_waking",
			  "common_flags=0x18 comm=old pid=10 prio=120 target_cpu=1");
	recording__sample(r, AT(101, 1, 0, 0), "sched_wakeup", "comm=old pid=10 prio=120");
	recording__sample(r, AT(110, 1, 0, 0), "sched_switch",
			  "prev_comm=idle prev_prio=120 next_comm=old next_pid=10 next_prio=120");
	recording__sample(r, AT(115, 1, 10, 10), "sched_stat_runtime", "comm=old pid=10");
	sampler__task(r, AT(120, 1, 10, 10), PERF_RECORD_FORK, 10, 11);
	recording__sample(r, AT(121, 1, 10, 10), "sched_process_fork",
			  "parent_comm=old parent_pid=10 child_comm=old child_pid=11");
	recording__sample(r, AT(122, 1, 10, 10), "sched_wakeup_new", "comm=old pid=11 prio=-1");
	recording__sample(r, AT(140, 1, 10, 10), "signal_deliver", "sig=11 sa_handler=0x4000");
	recording__sample(r, AT(141, 1, 10, 10), "signal_deliver", "sig=15");
	recording__sample(r, AT(142, 1, 10, 10), "signal_deliver", "sig=11");
	sampler__task(r, AT(150, 1, 10, 10), PERF_RECORD_EXIT, 10, 10);
	recording__sample(r, AT(160, 1, -1, -1), "sched_switch",
			  "common_pid=10 prev_comm=old prev_pid=10 prev_state=0x10 next_comm=idle");

	recording__sample(r, AT(105, 5000, 7, 8), "sched_stat_runtime", "comm=hog pid=8");
	recording__sample(r, AT(125, 5000, 7, 8), "sched_migrate_task",
			  "common_flags=0x10 comm=fifteen-letters pid=11 orig_cpu=1 dest_cpu=5000");
	sampler__comm(r, AT(130, 5000, 7, 8), 7, 8, "renamed");
	recording__record(r, AT(135, 5000, 7, 8), PERF_RECORD_LOST, 0, "88", 0ULL, 42ULL);
	recording__record(r, AT(136, 5000, 7, 8), 55, 0, "8", 0ULL);
	recording__record(r, TIMELESS, 99, 0, "88", 0ULL, 0ULL);
	recording__record(r, TIMELESS, PERF_RECORD_FINISHED_ROUND, 0, "");
	return r;
}
