/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_LIVE_PRIORITY_H
#define __PERF_LIVE_PRIORITY_H

/*
 * An ordinary task among hundreds of busy ones waits longer than its buffers last.
 * Where permitted, puts the calling thread under SCHED_FIFO at @priority, or else
 * at the best nice value. Threads and children that it starts get neither. Does
 * nothing if @priority is 0, or the user has chosen a policy, as with chrt.
 */
void live__hurry_this_thread(int priority);

#endif /* __PERF_LIVE_PRIORITY_H */
