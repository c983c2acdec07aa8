// SPDX-License-Identifier: GPL-2.0
/* A report from start to end: a source in, a file out. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "atomic-file.h"
#include "report.h"

/* -D prints each record through stdio, and its row is to follow it. */
struct interleaver {
	struct sched_sink	sink;
	struct sched_sink	*report;
	struct output		*out;
};

static int interleaver__flush(struct interleaver *interleaver)
{
	fflush(stdout);
	return output__flush(interleaver->out);
}

static int interleaver__begin(struct sched_sink *sink, struct sched_source *source)
{
	struct interleaver *interleaver = container_of(sink, struct interleaver, sink);

	return sched_sink__begin(interleaver->report, source) ?: interleaver__flush(interleaver);
}

static int interleaver__event(struct sched_sink *sink, const struct sched_event *event)
{
	struct interleaver *interleaver = container_of(sink, struct interleaver, sink);

	return interleaver->report->event(interleaver->report, event) ?:
	       interleaver__flush(interleaver);
}

static int read_into(struct sched_source *source, struct sched_sink *report, struct output *out)
{
	struct interleaver interleaver = { { interleaver__begin, interleaver__event }, report,
					   out };
	int err;

	if (!dump_trace)
		return source->read(source, report);
	err = source->read(source, &interleaver.sink);
	fflush(stdout);
	return err;
}

/* Whether the output is worth having after @err. */
static bool is_whole(int err)
{
	return !err || err == -EBADMSG;
}

int timehist_report__write(const struct timehist_options *options, struct sched_source *source,
			   int fd, const char *name)
{
	struct timehist_report *report;
	struct output out;
	int err;

	if ((options->format == TIMEHIST_FORMAT__PERFETTO || output__is_gzip_name(name)) &&
	    isatty(fd)) {
		pr_err("This output is binary, and not for a terminal. Name a file with -o.\n");
		return -EINVAL;
	}
	err = output__init(&out, fd, name);
	if (err)
		return err;
	report = timehist_report__new(options, &out);
	err = report ? read_into(source, timehist_report__sink(report), &out) : -ENOMEM;
	if (is_whole(err))
		err = timehist_report__finish(report) ?: err;
	timehist_report__delete(report);
	return output__exit(&out) ?: err;
}

int timehist_report__run(const struct timehist_options *options, struct sched_source *source)
{
	struct atomic_file file;
	int err = atomic_file__open(&file, options->output ?: "-");

	if (err)
		return err;
	err = timehist_report__write(options, source, file.fd, file.name);
	if (is_whole(err))
		err = atomic_file__commit(&file) ?: err;
	atomic_file__close(&file);
	return err;
}
