/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The decoder: perf records in, sched events out. Files and live rings share it.
 *
 * It knows these tracepoints, by the evsels' own formats:
 *
 *	sched:sched_switch		sched:sched_process_fork
 *	sched:sched_waking		sched:sched_process_exit
 *	sched:sched_wakeup		task:task_newtask, task:task_rename
 *	sched:sched_wakeup_new		signal:signal_deliver
 *	sched:sched_migrate_task	schedmon:* (in dumps)
 *
 * and the records COMM, FORK, EXIT, MMAP, MMAP2, CGROUP, LOST, SWITCH and
 * SWITCH_CPU_WIDE. The last two count only for what sched_switch misses,
 * and mappings only where samples have callchains.
 *
 * What comes out names tasks by the ids that the tracepoints use, even if the
 * recorder ran in a PID namespace, and has each wakeup once.
 */
#ifndef __PERF_TIMEHIST_DECODE_H
#define __PERF_TIMEHIST_DECODE_H

#include <stdbool.h>
#include <linux/types.h>

struct evlist;
struct sched_decoder;
struct sched_sink;
union perf_event;

#define SCHED_CPU_UNKNOWN	((u32)-1)

/*
 * @evlist must be complete, and outlive the decoder. Its samples need TIME, and
 * tracepoints RAW; the rest is optional. Without TID the records' ids are taken
 * to be global. Without ID or IDENTIFIER all evsels must have one sample_type.
 * With them, evlist__id2evsel() must know an id by the time that a record has it.
 *
 * @swapped: the records are from a machine of the other byte order, and only
 * their headers have been swapped. Returns 0, or a negative errno that is reported.
 */
int sched_decoder__new(struct evlist *evlist, bool swapped, struct sched_decoder **decoder);
void sched_decoder__delete(struct sched_decoder *decoder);

/* What the events can tell: enum sched_feature, short of ALL_TASKS. */
u32 sched_decoder__features(const struct sched_decoder *decoder);

/*
 * Says that the events follow tasks, not CPUs. The kernel then reports a wakeup
 * twice if it traces both tasks, and never a task's last switch.
 * Returns 0 or -ENOMEM, reported.
 */
int sched_decoder__set_per_task(struct sched_decoder *decoder);

/* Whether the default action of @signal is to dump core. */
bool sched_decoder__dumps_core(s32 signal);

/*
 * Gives @sink the events that @record stands for, which may be none. Records
 * must come in time order, each with header.size readable bytes. @cpu is used
 * if the record does not say. Returns 0, the sink's error, or -EBADMSG, not
 * reported, for a malformed record; decoding can go on after that.
 */
int sched_decoder__decode(struct sched_decoder *decoder, const union perf_event *record,
			  u32 cpu, struct sched_sink *sink);

#endif /* __PERF_TIMEHIST_DECODE_H */
