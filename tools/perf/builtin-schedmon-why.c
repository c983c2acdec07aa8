// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <subcmd/parse-options.h>
#include "util/schedmon/dump.h"
#include "util/schedmon/instance.h"
#include "util/schedmon/window.h"
#include "util/symbol_conf.h"
#include "util/timehist/file.h"
#include "util/timehist/source.h"
#include "util/timehist/why.h"
#include "builtin-schedmon.h"

static int open_window(struct schedmon_instance *instance, struct sched_source **source)
{
	struct window_reader *reader;
	int err = dump__snapshot(instance, NULL, &reader);

	if (!err)
		*source = window_reader__source(reader);
	return err;
}

int cmd_schedmon_why(int argc, const char **argv)
{
	struct schedmon_instance instance = SCHEDMON_INSTANCE_INIT;
	struct sched_source *source = NULL;
	struct why_options why = {};
	const char *input = NULL;
	bool force = false;
	const struct option options[] = {
		OPT_SCHEDMON_NAME(&instance),
		OPT_STRING('i', "input", &input, "file",
			   "an incident or a recording, in place of the running window"),
		OPT_STRING('t', "tid", &why.tid, "tid[,tid...]", "only stalls of these threads"),
		OPT_STRING('p', "pid", &why.pid, "pid[,pid...]", "only stalls of these processes"),
		OPT_STRING(0, "comm", &why.comm, "glob[,glob...]",
			   "only stalls of tasks with such a name"),
		OPT_STRING(0, "at", &why.at, "time[,stop]",
			   "only stalls near this moment, or in this span"),
		OPT_BOOLEAN(0, "json", &why.json, "print one JSON object"),
		OPT_BOOLEAN('f', "force", &force, "read a file that another user owns"),
		OPT_STRING('k', "vmlinux", &symbol_conf.vmlinux_name, "file", "vmlinux pathname"),
		OPT_STRING(0, "kallsyms", &symbol_conf.kallsyms_name, "file", "kallsyms pathname"),
		OPT_STRING(0, "symfs", &symbol_conf.symfs, "directory",
			   "look for files with symbols under this directory"),
		OPT_END()
	};
	static const char *const usage[] = { "perf schedmon why [<options>]", NULL };
	int err;

	if (parse_options(argc, argv, options, usage, 0))
		usage_with_options_msg(usage, options, "'%s' is no option; a file goes after -i",
				       argv[0]);

	err = input ? sched_file__open(input, force, &source) : open_window(&instance, &source);
	if (!err)
		err = why__explain(source, &why, stdout);
	sched_source__delete(source);
	schedmon_instance__close(&instance);
	return err;
}
