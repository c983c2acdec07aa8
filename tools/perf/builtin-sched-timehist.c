// SPDX-License-Identifier: GPL-2.0
/* perf sched timehist: each run of each task in a recording, and a summary of them. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <subcmd/pager.h>
#include "builtin-sched-timehist.h"
#include "util/debug.h"
#include "util/timehist/file.h"
#include "util/timehist/report.h"
#include "util/util.h"

static int check_output(const char *output)
{
	struct stat in, out;

	if (!output || stat(input_name ?: "perf.data", &in) || stat(output, &out) ||
	    in.st_dev != out.st_dev || in.st_ino != out.st_ino)
		return 0;
	pr_err("%s is the recording itself. -i names the input, and -o the report.\n", output);
	return -EINVAL;
}

static int show(const struct timehist_options *options, bool force)
{
	/* Left to the exit, since freeing large binaries' symbols takes a tenth of the time. */
	static struct sched_source *source;
	int err = sched_file__open(input_name, force, &source);

	if (err)
		return err;
	/* Rows show by themselves how far it has got. */
	if (options->output || options->summary_only || options->format >= TIMEHIST_FORMAT__HTML)
		sched_file__show_progress(source);
	if (!options->output && options->format != TIMEHIST_FORMAT__PERFETTO)
		setup_pager();
	err = timehist_report__run(options, source);
	return err == -EPIPE ? 0 : err;
}

int cmd_sched_timehist(int argc, const char **argv, const struct option *parent,
		       const bool *force)
{
	static const char * const usage[] = {
		"perf sched timehist [<options>]",
		"perf sched timehist live [<options>] [-- <command>]",
		NULL
	};
	struct timehist_options options = TIMEHIST_OPTIONS_INIT;
	const struct option table[] = {
		TIMEHIST_OPTIONS(&options),
		OPT_PARENT(parent)
	};

	if (argc > 1 && !strcmp(argv[1], "live"))
		return cmd_sched_timehist_live(argc - 1, argv + 1);

	if (parse_options(argc, argv, table, usage, 0)) {
		if (!strcmp(argv[0], "live"))
			usage_with_options_msg(usage, table, "Options go after 'live'.");
		usage_with_options_msg(usage, table, "Unexpected '%s'. Name a recording with -i.",
				       argv[0]);
	}
	return timehist_options__check(&options) ?: check_output(options.output) ?:
	       show(&options, *force);
}
