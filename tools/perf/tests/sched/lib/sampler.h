/* SPDX-License-Identifier: GPL-2.0 */
/* A recording with one of every event, and the parts to make others from. */
#ifndef __PERF_TESTS_SCHED_SAMPLER_H
#define __PERF_TESTS_SCHED_SAMPLER_H

#include "recording.h"

#define TASK		"comm:16 pid:4 prio:4"
#define PREV		"prev_comm:16 prev_pid:4 prev_prio:4"
#define NEXT		"next_comm:16 next_pid:4 next_prio:4"
#define STATES_4_14	"{ 0x01, \"S\" }, { 0x02, \"D\" }, { 0x04, \"T\" }, { 0x08, \"t\" }, "	\
			"{ 0x10, \"X\" }, { 0x20, \"Z\" }, { 0x40, \"P\" }, { 0x80, \"I\" }"

#define SWITCH		{ "sched:sched_switch", PREV " prev_state:8 " NEXT, STATES_4_14 }
#define WAKEUP(name)	{ "sched:" name, TASK " target_cpu:4", NULL }

#define AT(time, cpu, pid, tid)	((struct recording_origin) { time, cpu, pid, tid })
#define TIMELESS		AT(0, 0, 0, 0)

/* A recent kernel's tracepoints, in a plain file. */
extern const struct recording_options sampler_options;
/* The same in the container that three @bits choose: swapped, a pipe, from a newer perf. */
struct recording_options sampler__variant(u32 bits);

/* One of everything, on two CPUs whose records are out of order. */
struct recording *sampler__new(const struct recording_options *options);

void sampler__comm(struct recording *r, struct recording_origin at, u64 pid, u64 tid,
		   const char *name);
/* A fork or an exit. */
void sampler__task(struct recording *r, struct recording_origin at, u32 type, u64 pid, u64 tid);

#endif /* __PERF_TESTS_SCHED_SAMPLER_H */
