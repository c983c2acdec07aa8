// SPDX-License-Identifier: GPL-2.0
/*
 * Only perf record's own table tells which words are values, and so where the
 * workload begins. parse_options() would act on the options, and exit at one
 * from another version of perf.
 */
#include <string.h>
#include <linux/string.h>
#include <subcmd/parse-options.h>
#include "util/record.h"
#include "record-command.h"

/* The Python binding links util/ without the builtins, and never comes here. */
#pragma weak record_options

static const struct option *find_short(char letter)
{
	for (const struct option *option = record_options; option->type != OPTION_END; option++) {
		if (option->short_name == letter)
			return option;
	}
	return NULL;
}

/* The command did run, so an abbreviation is not ambiguous. */
static const struct option *find_long(const char *name)
{
	const struct option *abbreviated = NULL;
	size_t len = strcspn(name, "=");

	for (const struct option *option = record_options; option->type != OPTION_END; option++) {
		if (!option->long_name || strncmp(option->long_name, name, len))
			continue;
		if (!option->long_name[len])
			return option;
		abbreviated = option;
	}
	return abbreviated;
}

static bool option__takes_value(const struct option *option)
{
	return option->type >= OPTION_STRING && !(option->flags & PARSE_OPT_NOARG);
}

static bool option__takes_next_word(const struct option *option)
{
	return option__takes_value(option) && !(option->flags & PARSE_OPT_OPTARG);
}

enum reading {
	READING__FOUND,
	READING__COMPLETE,
	READING__WANTS_VALUE,
	/* An option of another version: what follows is its value, unless that is an option. */
	READING__UNKNOWN,
};

static enum reading read_long(const char *name, char letter)
{
	const struct option *option = find_long(name);

	if (option && option->short_name == letter)
		return READING__FOUND;
	if (strchr(name, '=') || strstarts(name, "no-"))
		return READING__COMPLETE;
	if (!option)
		return READING__UNKNOWN;
	return option__takes_next_word(option) ? READING__WANTS_VALUE : READING__COMPLETE;
}

static enum reading read_short(const char *letters, char letter)
{
	for (; *letters; letters++) {
		const struct option *option = find_short(*letters);

		if (*letters == letter)
			return READING__FOUND;
		if (option && option__takes_value(option))
			return !letters[1] && option__takes_next_word(option) ?
			       READING__WANTS_VALUE : READING__COMPLETE;
	}
	return READING__COMPLETE;
}

bool record_command__has(int argc, const char *const *argv, char letter)
{
	enum reading last = READING__COMPLETE;
	int i = 1;

	/* perf sched and its like take "rec" and longer. */
	for (; i < argc && (strlen(argv[i]) < 3 || !strstarts("record", argv[i])); i++) {
		if (letter == 'a' && !strcmp(argv[i], "sched"))
			return true;
	}
	for (i++; i < argc && last != READING__FOUND && strcmp(argv[i], "--"); i++) {
		if (last == READING__WANTS_VALUE || (last == READING__UNKNOWN && argv[i][0] != '-'))
			last = READING__COMPLETE;
		else if (strstarts(argv[i], "--"))
			last = read_long(argv[i] + 2, letter);
		else if (argv[i][0] == '-')
			last = read_short(argv[i] + 1, letter);
		else
			break;
	}
	return last == READING__FOUND;
}
