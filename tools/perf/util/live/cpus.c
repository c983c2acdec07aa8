// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/time64.h>
#include <perf/cpumap.h>
#include "util/debug.h"
#include "util/timehist/clock.h"
#include "cpus.h"

#define CPU_DIR		"/sys/devices/system/cpu"
/* Suspend takes CPUs down with no uevent. This is on a clock that runs through it. */
#define LOOK_ANYWAY_NS	(5ULL * NSEC_PER_SEC)

static struct perf_cpu_map *read_cpu_list(const char *path)
{
	FILE *file = fopen(path, "re");
	struct perf_cpu_map *map;

	if (!file)
		return NULL;
	map = perf_cpu_map__read(file);
	fclose(file);
	return map;
}

int live_cpus__init(struct live_cpus *cpus)
{
	struct perf_cpu_map *possible = read_cpu_list(CPU_DIR "/possible");

	*cpus = (struct live_cpus) {
		.nr = possible ? perf_cpu_map__max(possible).cpu + 1 : 0,
		.present = read_cpu_list(CPU_DIR "/present"),
		.seqnum_fd = open("/sys/kernel/uevent_seqnum", O_RDONLY | O_CLOEXEC),
	};
	perf_cpu_map__put(possible);
	if (!cpus->nr || !cpus->present) {
		pr_err("Cannot read the list of CPUs in " CPU_DIR ". Is sysfs mounted?\n");
		return -ENOENT;
	}
	cpus->stint = calloc(cpus->nr, sizeof(*cpus->stint));
	return cpus->stint ? 0 : -ENOMEM;
}

void live_cpus__exit(struct live_cpus *cpus)
{
	perf_cpu_map__put(cpus->present);
	free(cpus->stint);
	if (cpus->seqnum_fd >= 0)
		close(cpus->seqnum_fd);
}

/* Hotplug ends with a uevent, and the kernel numbers those. Unreadable, it is never the same. */
static bool live_cpus__may_have_changed(struct live_cpus *cpus)
{
	u64 seqnum = cpus->seqnum + 1, now_ns = clock__read_ns(CLOCK_BOOTTIME);
	char text[24] = "";

	if (pread(cpus->seqnum_fd, text, sizeof(text) - 1, 0) > 0)
		seqnum = strtoull(text, NULL, 10);
	if (cpus->looked_ns && seqnum == cpus->seqnum && now_ns - cpus->looked_ns < LOOK_ANYWAY_NS)
		return false;
	cpus->seqnum = seqnum;
	cpus->looked_ns = now_ns;
	return true;
}

/* The kernel makes this directory anew, with a new inode number, whenever the CPU comes up. */
static u64 current_stint(u32 cpu)
{
	char path[64];
	struct stat st;

	snprintf(path, sizeof(path), CPU_DIR "/cpu%u/topology", cpu);
	return stat(path, &st) ? 1 : st.st_ino;
}

static int live_cpus__update(struct live_cpus *cpus, u32 cpu, u64 stint,
			     live_cpus_changed_t changed, void *arg)
{
	int err = 0;

	if (stint == cpus->stint[cpu])
		return 0;
	if (cpus->stint[cpu]) {
		cpus->stint[cpu] = 0;
		err = changed(cpu, false, arg);
	}
	if (err || !stint)
		return err;
	cpus->stint[cpu] = stint;
	err = changed(cpu, true, arg);
	if (err != -ENODEV)
		return err;
	cpus->stint[cpu] = 0;
	return 0;
}

int live_cpus__look(struct live_cpus *cpus, live_cpus_changed_t changed, void *arg)
{
	struct perf_cpu_map *online;
	int err = 0;

	if (!live_cpus__may_have_changed(cpus))
		return 0;
	online = read_cpu_list(CPU_DIR "/online");
	if (!online) {
		/* Out of descriptors or memory, for now. */
		cpus->looked_ns = 0;
		return 0;
	}
	for (u32 cpu = 0; !err && cpu < cpus->nr; cpu++) {
		bool up = perf_cpu_map__has(online, (struct perf_cpu) { .cpu = cpu });

		err = live_cpus__update(cpus, cpu, up ? current_stint(cpu) : 0, changed, arg);
	}
	perf_cpu_map__put(online);
	return err;
}
