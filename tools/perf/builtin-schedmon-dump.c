// SPDX-License-Identifier: GPL-2.0
/* perf schedmon dump: save or show what the window holds. */
#include "builtin-schedmon.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <subcmd/parse-options.h>
#include "util/debug.h"
#include "util/schedmon/control.h"
#include "util/schedmon/dump.h"
#include "util/schedmon/instance.h"
#include "util/schedmon/window.h"
#include "util/timehist/atomic-file.h"
#include "util/timehist/report.h"

struct dump_request {
	struct schedmon_instance	instance;
	struct window_range		range;
	const char			*reason;
	bool				compress;
	/* The format as typed, or NULL. All but "data" are views. */
	const char			*format;
	struct timehist_options		view;
};

static bool is_data(const struct dump_request *request)
{
	if (request->format)
		return !strcasecmp(request->format, "data");
	return !request->view.output || timehist_format__of_name(request->view.output) < 0;
}

static int settle_data(struct dump_request *request)
{
	const char **output = &request->view.output;

	*output = *output ?: "perf.data";
	if (output__is_gzip_name(*output))
		pr_err("perf cannot read a gzipped perf.data. Use -z, or --format text.\n");
	else if (!strcmp(*output, "-") && isatty(STDOUT_FILENO))
		pr_err("A perf.data is not for a terminal. Pipe it, or use --format text.\n");
	else if (timehist_options__shape_rows(&request->view))
		pr_err("A perf.data holds every task; timehist's options need another --format.\n");
	else
		return 0;
	return -EINVAL;
}

static int settle_view(struct dump_request *request)
{
	struct timehist_options *view = &request->view;
	int format = request->format ? timehist_format__parse(request->format) :
				       timehist_format__of_name(view->output);

	if (format < 0) {
		pr_err("--format: '%s' is not data, text, json, csv, html or perfetto\n",
		       request->format);
		return format;
	}
	if (request->compress) {
		pr_err("-z is for --format data. A name that ends in .gz compresses the others.\n");
		return -EINVAL;
	}
	view->format = format;
	view->format_set = true;
	if (format == TIMEHIST_FORMAT__TEXT && !view->summary_only)
		view->summary = view->process_tree = true;
	return timehist_options__check(view);
}

static int write_data(const struct dump_request *request, struct sched_source *window)
{
	struct atomic_file file;
	long long written;
	int err = atomic_file__open(&file, request->view.output);

	if (err)
		return err;
	written = dump__write(window, request->instance.dir_fd, &file, request->compress);
	err = written < 0 ? (int)written : atomic_file__commit(&file);
	atomic_file__close(&file);
	return err;
}

static void describe(const struct dump_request *request, struct window_reader *reader)
{
	const struct sched_source_info *info = &window_reader__source(reader)->info;
	const char *output = request->view.output ?: "-";
	struct window_stats stats;

	window_reader__stats(reader, &stats);
	fprintf(stderr, "[ perf schedmon: wrote %s (%.6f to %.6f) to %s ]\n",
		units__time(info->end_ns - info->start_ns).text, (double)info->start_ns / 1e9,
		(double)info->end_ns / 1e9, strcmp(output, "-") ? output : "standard output");
	if (stats.lost)
		pr_warning("The kernel dropped %" PRIu64 " events; the dump marks where.\n",
			   stats.lost);
}

static int dump(struct dump_request *request)
{
	struct window_reader *reader;
	struct sched_source *window;
	int err;

	err = is_data(request) ? settle_data(request) : settle_view(request);
	err = err ?: dump__snapshot(&request->instance, &request->range, &reader);
	if (err)
		return err;

	window = window_reader__source(reader);
	window->info.reason = request->reason;
	err = is_data(request) ? write_data(request, window) :
				 timehist_report__run(&request->view, window);
	if (!err)
		describe(request, reader);
	sched_source__delete(window);
	return err;
}

static int ask_incident(struct dump_request *request)
{
	if (request->range.last_ns || request->compress ||
	    timehist_options__shape_rows(&request->view)) {
		pr_err("The recorder saves an incident its own way. For other options, add -o.\n");
		return -EINVAL;
	}
	return control__ask_incident(&request->instance, request->reason);
}

int cmd_schedmon_dump(int argc, const char **argv)
{
	struct dump_request request = {
		.instance = SCHEDMON_INSTANCE_INIT,
		.view = TIMEHIST_OPTIONS_INIT,
	};
	const struct option options[] = {
		OPT_SCHEDMON_NAME(&request.instance),
		OPT_TIME_NS(0, "last", &request.range.last_ns, "only the last part of the window"),
		OPT_STRING(0, "reason", &request.reason, "text",
			   "why; without -o or --format, the recorder saves an incident"),
		OPT_BOOLEAN('z', "compress", &request.compress, "compress a perf.data with zstd"),
		OPT_STRING(0, "format", &request.format, "format",
			   "data (default), text, json, csv, html or perfetto"),
		TIMEHIST_VIEW_OPTIONS(&request.view),
		OPT_END()
	};
	const char * const usage[] = { "perf schedmon dump [<options>]", NULL };
	int err;

	if (parse_options(argc, argv, options, usage, 0))
		usage_with_options_msg(usage, options, "'%s'? -o names the file", argv[0]);

	if (request.reason && !request.view.output && !request.format)
		err = ask_incident(&request);
	else
		err = dump(&request);
	schedmon_instance__close(&request.instance);
	return err;
}
