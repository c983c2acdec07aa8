/* SPDX-License-Identifier: GPL-2.0 */
/* The BPF back end's rings in plain memory, with its real streams, queue and inlet behind them. */
#ifndef __PERF_TESTS_SCHED_BPF_MACHINE_H
#define __PERF_TESTS_SCHED_BPF_MACHINE_H

#include "util/live/backend.h"
#include "util/live/bpf-stream.h"
#include "util/live/inlet.h"

struct bpf_machine {
	struct live_inlet	inlet;
	struct live_queue	queue;
	struct live_host	host;
	struct bpf_streams	all;
	__u64			epoch;
	struct bpf_stream	*streams;
	struct capture_cpu	*rings;
	union capture_slot	*slots;
};

/* Call bpf_machine__exit() even if this fails. */
int bpf_machine__init(struct bpf_machine *machine, u32 nr_cpus, u32 ring_slots,
		      struct sched_sink *sink);
void bpf_machine__exit(struct bpf_machine *machine);

/* The next slot of @cpu's ring, zeroed. The caller sees to it that there is one. */
union capture_slot *bpf_machine__slot(struct bpf_machine *machine, u32 cpu);
/* Empties every ring, and delivers what is no later than @until_ns. */
int bpf_machine__drain(struct bpf_machine *machine, u64 until_ns);

#endif /* __PERF_TESTS_SCHED_BPF_MACHINE_H */
