/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which CPUs are online, and which have been offline since the last look. A perf
 * event gives no sign that its CPU went away, and stays dead after it returns.
 */
#ifndef __PERF_LIVE_CPUS_H
#define __PERF_LIVE_CPUS_H

#include <stdbool.h>
#include <linux/types.h>

struct perf_cpu_map;

struct live_cpus {
	struct perf_cpu_map	*present;
	u32			nr;
	/* For each CPU: 0 while it is offline, and another number each time it is online. */
	u64			*stint;
	int			seqnum_fd;
	u64			seqnum;
	u64			looked_ns;
};

/* Returns 0, or -ENODEV for a CPU that is not usable yet, or an error that ends the look. */
typedef int (*live_cpus_changed_t)(u32 cpu, bool online, void *arg);

/* Every CPU is offline until the first look. Call live_cpus__exit() even if this fails. */
int live_cpus__init(struct live_cpus *cpus);
void live_cpus__exit(struct live_cpus *cpus);

/* One read, unless some device has come or gone. A quick off and on is told as both. */
int live_cpus__look(struct live_cpus *cpus, live_cpus_changed_t changed, void *arg);

static inline bool live_cpus__online(const struct live_cpus *cpus, u32 cpu)
{
	return cpu < cpus->nr && cpus->stint[cpu];
}

#endif /* __PERF_LIVE_CPUS_H */
