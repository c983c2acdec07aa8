/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whatever touches a disk is done by a child of the daemon, at normal priority.
 * Its job is to save an incident, or to apply the retention limits. The child
 * reads the window as any other reader does.
 */
#ifndef __PERF_SCHEDMON_SAVER_H
#define __PERF_SCHEDMON_SAVER_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>
#include <linux/types.h>

struct incident;
struct sched_source_info;
struct schedmon_settings;

/* Each holds a copy of its part of the window. */
#define SAVER_MAX_JOBS	4

struct saver_job {
	pid_t	pid;
	bool	saving;
};

struct saver {
	const struct schedmon_settings	*settings;
	/* For the host and the boot. */
	const struct sched_source_info	*info;
	/* Where `start` was run, and so where --exec runs. */
	char				cwd[PATH_MAX];
	struct saver_job		jobs[SAVER_MAX_JOBS];
	u32				nr_jobs;
	/* Incidents. */
	u64				saving;
	u64				saved;
	u64				failed;
};

void saver__init(struct saver *saver, const struct schedmon_settings *settings,
		 const struct sched_source_info *info);

/* Only below SAVER_MAX_JOBS. With no @incident, the job is retention alone. */
void saver__start(struct saver *saver, const struct incident *incident);

/* Counts the jobs that have ended. With @wait, all have. */
void saver__reap(struct saver *saver, bool wait);

#endif /* __PERF_SCHEDMON_SAVER_H */
