// SPDX-License-Identifier: GPL-2.0
/* perf schedmon event: the daemon adds and deletes; listing and reading need only the buffers. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <subcmd/parse-options.h>
#include "builtin.h"
#include "builtin-schedmon.h"
#include "util/debug.h"
#include "util/schedmon/control.h"
#include "util/schedmon/instance.h"
#include "util/schedmon/persistent-output.h"
#include "util/schedmon/persistent.h"
#include "util/timehist/atomic-file.h"
#include "util/timehist/escape.h"
#include "util/timehist/units.h"

static const char * const event_usage[] = {
	"perf schedmon event add <name> <event> [--size <size>] [--filter <filter>]",
	"perf schedmon event del <name>",
	"perf schedmon event list",
	"perf schedmon event read <name> [--follow] [-o <file>]",
	NULL
};

struct event_command {
	struct schedmon_instance	instance;
	u64				cpu_bytes;
	const char			*filter;
	const char			*output;
	bool				follow;
	/* After the verb. */
	const char			**args;
};

static int event_add(struct event_command *command)
{
	char size[24];

	scnprintf(size, sizeof(size), "%" PRIu64, command->cpu_bytes);
	return control__call(&command->instance, (const char *[]) {
		"event", "add", command->args[0], command->args[1], size, command->filter ?: "",
		NULL,
	});
}

static int event_del(struct event_command *command)
{
	return control__call(&command->instance,
			     (const char *[]) { "event", "del", command->args[0], NULL });
}

struct listing {
	int	dir_fd;
	bool	recorder_down;
	int	err;
};

static void print_text(const char *before, const char *text)
{
	char escaped[ESCAPE_SIZE(PERSISTENT_TEXT_LEN)];

	escape__write(escaped, ESCAPE__TERMINAL, text, strlen(text));
	printf("%s%s", before, escaped);
}

static int list_event(void *ctx, const char *name)
{
	const struct persistent_info *info;
	struct persistent_reader *reader;
	struct listing *listing = ctx;
	int err = persistent_reader__peek(listing->dir_fd, name, &reader);

	if (err) {
		if (err != -ENOENT)
			listing->err = err;
		return 0;
	}
	info = persistent_reader__info(reader);
	printf("%-16s %10s %10s %10" PRIu64 " %9s %9" PRIu64, name,
	       units__size(info->spec.cpu_bytes).text, units__size(info->size_bytes).text,
	       info->events, units__time(info->end_ns - info->start_ns).text, info->total_lost);
	print_text("  ", info->spec.event);
	if (*info->spec.filter)
		print_text(" --filter ", info->spec.filter);
	puts(info->recorder_down && !listing->recorder_down ? " (not being recorded)" : "");
	persistent_reader__delete(reader);
	return 0;
}

static int event_list(struct event_command *command)
{
	struct listing listing = {
		.dir_fd = command->instance.dir_fd,
		.recorder_down = schedmon_instance__sync(&command->instance) ==
			SCHEDMON_STATE__DOWN,
	};

	printf("%-16s %10s %10s %10s %9s %9s  %s\n",
	       "NAME", "PER CPU", "SIZE", "EVENTS", "SPAN", "LOST", "SPEC");
	return persistent__for_each(listing.dir_fd, list_event, &listing) ?: listing.err;
}

static int save_samples(struct persistent_reader *reader, const struct event_command *command)
{
	struct atomic_file file;
	long long result = atomic_file__open(&file, command->output);

	if (result)
		return result;
	if (isatty(file.fd)) {
		pr_err("A perf.data is not for a terminal; leave out -o to see the samples.\n");
		result = -EINVAL;
	}
	result = result ?: persistent_output__write(reader, &file, command->follow);
	if (result >= 0 && !file.is_stream) {
		result = atomic_file__commit(&file) ?: result;
		if (result >= 0)
			pr_info("Wrote %lld samples to %s\n", result, file.name);
	}
	atomic_file__close(&file);
	return result < 0 ? result : 0;
}

static int event_read(struct event_command *command)
{
	const char *name = command->args[0];
	struct persistent_reader *reader;
	int err;

	schedmon_instance__sync(&command->instance);
	err = persistent_reader__open(command->instance.dir_fd, name, &reader);
	if (err)
		return err == -ENOENT ? persistent__report_absent(name) : err;
	err = command->output ? save_samples(reader, command) :
				persistent_output__print(reader, command->follow, cmd_script);
	persistent_reader__delete(reader);
	return err;
}

static const struct event_verb {
	const char	*name;
	int		nr_args;
	int		(*run)(struct event_command *command);
} event_verbs[] = {
	{ "add", 2, event_add },
	{ "del", 1, event_del },
	{ "list", 0, event_list },
	{ "read", 1, event_read },
};

static bool options_fit(const struct event_command *command, const struct event_verb *verb)
{
	if (verb->run != event_add &&
	    (command->filter || command->cpu_bytes != PERSISTENT_DEFAULT_CPU_BYTES)) {
		pr_err("--size and --filter go with 'event add'.\n");
		return false;
	}
	if (verb->run != event_read && (command->follow || command->output)) {
		pr_err("--follow and --output go with 'event read'.\n");
		return false;
	}
	return !verb->nr_args || schedmon__check_name("event", command->args[0]);
}

int cmd_schedmon_event(int argc, const char **argv)
{
	struct event_command command = {
		.instance = SCHEDMON_INSTANCE_INIT,
		.cpu_bytes = PERSISTENT_DEFAULT_CPU_BYTES,
	};
	const struct option options[] = {
		OPT_SCHEDMON_NAME(&command.instance),
		OPT_SIZE_BYTES(0, "size", &command.cpu_bytes,
			       "add: its buffer's size for each CPU (default: 512K)"),
		OPT_STRING(0, "filter", &command.filter, "filter", "add: a tracepoint filter"),
		OPT_BOOLEAN('f', "follow", &command.follow,
			    "read: go on with samples as they come"),
		OPT_STRING('o', "output", &command.output, "file",
			   "read: write a perf.data; - is a pipe"),
		OPT_END()
	};
	const struct event_verb *verb = NULL;
	int err;

	argc = parse_options(argc, argv, options, event_usage, 0);
	for (size_t i = 0; argc && i < ARRAY_SIZE(event_verbs); i++) {
		if (!strcmp(argv[0], event_verbs[i].name))
			verb = &event_verbs[i];
	}
	if (!verb || argc != verb->nr_args + 1)
		usage_with_options(event_usage, options);
	command.args = argv + 1;
	if (!options_fit(&command, verb))
		return -EINVAL;

	err = schedmon_instance__open(&command.instance) ?: verb->run(&command);
	schedmon_instance__close(&command.instance);
	return err;
}
