/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whatever touches a disk is done by a child of the daemon, at normal priority,
 * one job at a time: saving an incident, or applying the retention limits. The
 * child reads the window as any other reader does.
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

struct saver {
	const struct schedmon_settings	*settings;
	/* For the host and the boot. */
	const struct sched_source_info	*info;
	/* Where `start` was run, and so where --exec runs. */
	char				cwd[PATH_MAX];
	/* The child, or 0. */
	pid_t				pid;
	bool				saving;
	u64				saved;
	u64				failed;
};

void saver__init(struct saver *saver, const struct schedmon_settings *settings,
		 const struct sched_source_info *info);

/* Only when there is no child. With no @incident, the job is retention alone. */
void saver__start(struct saver *saver, const struct incident *incident);

/* Counts the job if it has ended. With @wait, it has. */
void saver__reap(struct saver *saver, bool wait);

#endif /* __PERF_SCHEDMON_SAVER_H */
