/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writing a row wakes our writer, the kernel's tty worker, the terminal and its
 * display server, and each of those makes more rows. This tells that echo from
 * other events, by following a short way the wakeups that begin with our writer.
 */
#ifndef __PERF_LIVE_ECHO_H
#define __PERF_LIVE_ECHO_H

#include <stdbool.h>
#include <linux/types.h>

struct sched_event;

#define LIVE_ECHO_TASKS	16

/* All zeroes but @depth to begin with. */
struct live_echo {
	/* How many wakeups in a row to follow. */
	u32	depth;
	/* The other thread of our process. */
	s32	writer_tid;
	u32	nr;
	struct live_echo_task {
		s32	tid;
		u32	depth;
		u64	woken_ns;
	}	tasks[LIVE_ECHO_TASKS];
};

/* Takes every event in order, and says whether it is about our process or its echo. */
bool live_echo__event(struct live_echo *echo, s32 own_pid, const struct sched_event *event);

#endif /* __PERF_LIVE_ECHO_H */
