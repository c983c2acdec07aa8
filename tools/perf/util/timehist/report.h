/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A report: the engine, the options' filters, statistics and a view, as one sink.
 * Every failure is reported, except -EPIPE from the output.
 */
#ifndef __PERF_TIMEHIST_REPORT_H
#define __PERF_TIMEHIST_REPORT_H

#include "options.h"
#include "output.h"
#include "source.h"

struct timehist_report;

/*
 * The whole job: reads @source and writes to options->output, atomically, or to
 * standard output. After -EBADMSG the output is complete for what was readable.
 */
int timehist_report__run(const struct timehist_options *options, struct sched_source *source);
/* The same, to a descriptor that stays the caller's. @name is as for output__init(). */
int timehist_report__write(const struct timehist_options *options, struct sched_source *source,
			   int fd, const char *name);

/*
 * The steps, for a caller that feeds the sink and flushes @out itself. @options
 * have been checked; they and @out outlive the report. NULL on failure.
 */
struct timehist_report *timehist_report__new(const struct timehist_options *options,
					     struct output *out);
struct sched_sink *timehist_report__sink(struct timehist_report *report);
/* While it is muted, no rows, wakeups or migrations are written. Statistics go on. */
void timehist_report__mute(struct timehist_report *report, bool muted);
/* Writes the summary of the time since the last one, up to @now_ns, and starts afresh. */
int timehist_report__interval(struct timehist_report *report, u64 now_ns);
/* Writes the summary and the tree, if the options ask for them, and flushes. */
int timehist_report__finish(struct timehist_report *report);
void timehist_report__delete(struct timehist_report *report);

#endif /* __PERF_TIMEHIST_REPORT_H */
