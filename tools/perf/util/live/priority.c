// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include "util/debug.h"
#include "priority.h"

void live__hurry_this_thread(int priority)
{
	struct sched_param param = { .sched_priority = priority };

	if (!priority || sched_getscheduler(0) != SCHED_OTHER ||
	    !sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &param))
		return;

	/* A cgroup with no real-time budget refuses that even to root. */
	pr_debug("Cannot run under SCHED_FIFO: %s\n", strerror(errno));
	param.sched_priority = 0;
	if (!setpriority(PRIO_PROCESS, 0, PRIO_MIN))
		sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &param);
}
