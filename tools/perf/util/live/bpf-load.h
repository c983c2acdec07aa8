/* SPDX-License-Identifier: GPL-2.0 */
/* Fits the capture programs to the running kernel, and loads them. */
#ifndef __PERF_LIVE_BPF_LOAD_H
#define __PERF_LIVE_BPF_LOAD_H

#include <linux/types.h>
#include "util/bpf_skel/sched_capture.h"
#include "bpf_skel/sched_capture.skel.h"

struct live_host;

struct bpf_sizes {
	/* Powers of two: each CPU's ring, and the one that all share. */
	u32	ring_slots;
	u32	shared_bytes;
	/* How many CPUs' rings are made at once. */
	u32	nr_rings;
};

/* Whether we may load such programs at all. These three fill in @host->why. */
int sched_capture__permitted(struct live_host *host);
int sched_capture__load(struct live_host *host, const struct bpf_sizes *sizes,
			struct sched_capture_bpf **skelp);
int sched_capture__attach(struct live_host *host, struct sched_capture_bpf *skel);

/* One CPU's ring as a map of its own, to be put in sched_late. Returns its descriptor. */
int sched_capture__new_ring(u32 ring_slots);

/* How often the kernel has skipped a program, because that CPU was in the middle of it. */
u64 sched_capture__misses(const struct sched_capture_bpf *skel);

#endif /* __PERF_LIVE_BPF_LOAD_H */
