// SPDX-License-Identifier: GPL-2.0
/* perf schedmon: an always-on flight recorder for the scheduler. */
#include "builtin-schedmon.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <subcmd/parse-options.h>
#include "util/debug.h"

static const struct verb {
	const char *name;
	int (*run)(int argc, const char **argv);
	const char *help;
} verbs[] = {
	{ "start",  cmd_schedmon_start,  "begin recording the scheduler into memory" },
	{ "status", cmd_schedmon_status, "say whether it is recording, and what it holds" },
	{ "dump",   cmd_schedmon_dump,   "save or show what it holds" },
	{ "why",    cmd_schedmon_why,    "explain the worst stalls" },
	{ "list",   cmd_schedmon_list,   "list the incidents that were saved" },
	{ "event",  cmd_schedmon_event,  "add, delete, list or read persistent events" },
	{ "check",  cmd_schedmon_check,  "say what will work for this user on this machine" },
	{ "stop",   cmd_schedmon_stop,   "end recording, and free the memory" },
};

static void list_verbs(void)
{
	fprintf(stderr, "\n Usage: perf schedmon <verb> [<options>]\n\n");
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		fprintf(stderr, "    %-8s %s\n", verbs[i].name, verbs[i].help);
	fprintf(stderr, "\n 'perf schedmon <verb> -h' lists a verb's options.\n\n");
}

static int exit_code(int result)
{
	return result < 0 ? 1 : result;
}

int cmd_schedmon(int argc, const char **argv)
{
	const struct option options[] = {
		OPT_INCR('v', "verbose", &verbose, "be more verbose"),
		OPT_END()
	};
	const char *names[ARRAY_SIZE(verbs) + 1] = {};
	const char *usage[2] = {};

	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		names[i] = verbs[i].name;
	argc = parse_options_subcommand(argc, argv, options, names, usage,
					PARSE_OPT_STOP_AT_NON_OPTION);
	free((void *)usage[0]);

	for (size_t i = 0; argc && i < ARRAY_SIZE(verbs); i++) {
		if (!strcmp(argv[0], verbs[i].name))
			return exit_code(verbs[i].run(argc, argv));
	}
	if (argc)
		pr_err("perf schedmon has no verb '%s'\n", argv[0]);
	list_verbs();
	return 129;
}
