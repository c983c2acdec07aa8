// SPDX-License-Identifier: GPL-2.0
/* A report from start to end: a source in, a file out. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>
#include "util/debug.h"
#include "atomic-file.h"
#include "report.h"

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
	err = report ? source->read(source, timehist_report__sink(report)) : -ENOMEM;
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
