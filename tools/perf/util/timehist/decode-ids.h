/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two ways to number tasks. perf's records use the recorder's PID namespace,
 * where any task outside is 0; tracepoints use the global ids. A tracepoint's
 * sample has both for the task that was running, and so teaches one pair.
 *
 * A record about a task whose global id is not known yet is held back until it is.
 */
#ifndef __PERF_TIMEHIST_DECODE_IDS_H
#define __PERF_TIMEHIST_DECODE_IDS_H

#include <stdbool.h>
#include <linux/types.h>
#include "event.h"

struct hashmap;
union perf_event;

enum id_space {
	/* No sample has told yet. */
	ID_SPACE__UNKNOWN,
	ID_SPACE__GLOBAL,
	ID_SPACE__NESTED,
};

/* The key under which records wait while the space is unknown. */
#define TASK_IDS_ANY	0

struct held_record {
	struct held_record	*next;
	u32			cpu;
	u64			record[];
};

struct task_ids {
	enum id_space	space;
	/* By local id, in a nested space; 0 where unknown. Only the pages in use are resident. */
	s32		*global;
	/* From a local id to its held records, the newest first. */
	struct hashmap	*held;
};

int task_ids__init(struct task_ids *ids, enum id_space space);
void task_ids__exit(struct task_ids *ids);

/* Settles the space from one task's two ids, if they tell. Returns 0 or -ENOMEM. */
int task_ids__probe(struct task_ids *ids, s32 local, s32 global);

int task_ids__hold(struct task_ids *ids, s32 local, const union perf_event *record, u32 cpu);
/* The records held for @local, oldest first, which the caller now owns. */
struct held_record *task_ids__release(struct task_ids *ids, s32 local);
void held_records__free(struct held_record *records);

static inline bool tid_is_valid(s32 tid)
{
	return (u32)tid < SCHED_TID_LIMIT;
}

static inline s32 task_ids__global(const struct task_ids *ids, s32 local)
{
	if (!tid_is_valid(local) || ids->space == ID_SPACE__UNKNOWN)
		return SCHED_ID_UNKNOWN;
	return ids->space == ID_SPACE__GLOBAL ? local : ids->global[local] ?: SCHED_ID_UNKNOWN;
}

#endif /* __PERF_TIMEHIST_DECODE_IDS_H */
