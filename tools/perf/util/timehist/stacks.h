/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns the callchains of sched events into interned stacks of symbols, for a
 * source to implement its stack() with. No symbol is loaded, and symbol__init()
 * is not called, until the first stack is asked for.
 */
#ifndef __PERF_TIMEHIST_STACKS_H
#define __PERF_TIMEHIST_STACKS_H

#include <linux/types.h>

struct evsel;
struct machine;
struct sched_event;
struct sched_stack;
struct sched_stacks;
union perf_event;

/* For events from the running kernel. NULL if out of memory. */
struct sched_stacks *sched_stacks__new(void);
/* For a recording, whose @machine must outlive them. A MAP without a process is the kernel's. */
struct sched_stacks *sched_stacks__new_on(struct machine *machine);
void sched_stacks__delete(struct sched_stacks *stacks);

/*
 * Follows address spaces through MAP, FORK, RENAME and EXIT, and ignores the
 * other types. Pass each event before the sink gets it. Returns 0 or -ENOMEM.
 */
int sched_stacks__event(struct sched_stacks *stacks, const struct sched_event *event);

/*
 * @event->callchain in the address space of @event->curr.tgid, less the
 * scheduler's own frames. As in stock timehist, two frames beyond @max_frames
 * make up for those. Frames are functions: one that resolves has the address
 * of its symbol. NULL if there is no callchain or no memory.
 */
const struct sched_stack *sched_stacks__resolve(struct sched_stacks *stacks,
						const struct sched_event *event, u32 max_frames);

/* The same for an event from @sample, which holds a copy of the user's stack to unwind. */
const struct sched_stack *sched_stacks__unwind(struct sched_stacks *stacks,
					       const struct sched_event *event, u32 max_frames,
					       struct evsel *evsel, union perf_event *sample);

#endif /* __PERF_TIMEHIST_STACKS_H */
