// SPDX-License-Identifier: GPL-2.0
/*
 * perf_config() keeps only the last of a repeated key, and carries on without
 * the rest of a file after a line that it cannot parse. Either would leave a
 * trigger unarmed in silence, so the files are read directly.
 */
#include "option-config.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <subcmd/parse-options.h>
#include "util/config.h"
#include "util/debug.h"
#include "util/levenshtein.h"
#include "util/strlist.h"

struct reading {
	const struct option	*options;
	const char		*section;
	const char		*subsection;
	struct strlist		*strings;
	const char		*file;
};

static int parse_bool(const char *value)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(value, words[i]))
			return i % 2;
	}
	pr_err("'%s' is neither true nor false\n", value);
	return -EINVAL;
}

static int reading__set(struct reading *reading, const struct option *option, const char *value)
{
	int err;

	if (!value || (!*value && option->type != OPTION_STRING)) {
		pr_err("A value is missing\n");
		return -EINVAL;
	}
	if (option->type == OPTION_BOOLEAN) {
		err = parse_bool(value);
		*(bool *)option->value = err > 0;
		return err;
	}

	if (!strlist__has_entry(reading->strings, value) && strlist__add(reading->strings, value))
		return -ENOMEM;
	value = strlist__find(reading->strings, value)->s;
	if (option->type == OPTION_CALLBACK)
		return option->callback(option, value, 0) ? -EINVAL : 0;

	*(const char **)option->value = *value ? value : NULL;
	return 0;
}

/* Whatever its case, and with '_' for '-'. */
static const struct option *reading__find(const struct reading *reading, const char *key)
{
	const struct option *nearest = NULL;
	int least = 3;
	char name[64];
	size_t len;

	for (len = 0; key[len] && len < sizeof(name) - 1; len++)
		name[len] = key[len] == '_' ? '-' : tolower(key[len]);
	name[len] = '\0';

	for (const struct option *option = reading->options; option->type != OPTION_END; option++) {
		int distance;

		if (!option->long_name)
			continue;
		if (!strcmp(option->long_name, name))
			return option;
		distance = levenshtein(name, option->long_name, 1, 1, 1, 1);
		if (distance < least) {
			least = distance;
			nearest = option;
		}
	}
	if (nearest)
		pr_err("There is no setting '%s'; did you mean '%s'?\n", key, nearest->long_name);
	else
		pr_err("There is no setting '%s'; the keys are the long options of 'perf %s start -h'\n",
		       key, reading->section);
	return NULL;
}

/* What follows "@prefix." in @text, or NULL. */
static const char *skip_part(const char *text, const char *prefix)
{
	size_t len = strlen(prefix);

	return !strncmp(text, prefix, len) && text[len] == '.' ? text + len + 1 : NULL;
}

/* Other sections are not ours to judge, unless they are ours but for a slip. */
static int reading__check_section(const struct reading *reading, const char *var)
{
	char name[64];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(var, "."), var);
	if (levenshtein(name, reading->section, 1, 1, 1, 1) > 1)
		return 0;
	pr_err("There is no section [%s]; did you mean [%s]?\n", name, reading->section);
	return -1;
}

static int reading__line(const char *var, const char *value, void *data)
{
	struct reading *reading = data;
	const char *key = skip_part(var, reading->section);
	const struct option *option;

	if (!key)
		return reading__check_section(reading, var);
	if (reading->subsection)
		key = skip_part(key, reading->subsection);
	if (!key || strchr(key, '.'))
		return 0;

	option = reading__find(reading, key);
	if (option && reading__set(reading, option, value) >= 0)
		return 0;
	pr_err("Cannot use %s from %s\n", var, reading->file);
	return -1;
}

static int reading__file(struct reading *reading, const char *file)
{
	if (!file)
		return 0;
	if (access(file, R_OK)) {
		if (errno == ENOENT && file != config_exclusive_filename)
			return 0;
		pr_err("Cannot read the configuration in %s: %m\n", file);
		return -EINVAL;
	}
	reading->file = file;
	return perf_config_from_file(reading__line, file, reading) < 0 ? -EINVAL : 0;
}

int options__read_config(const struct option *options, const char *section,
			 const char *subsection, struct strlist *strings)
{
	struct reading reading = { options, section, subsection, strings, NULL };

	if (config_exclusive_filename)
		return reading__file(&reading, config_exclusive_filename);
	return reading__file(&reading, perf_config_system() ? perf_etc_perfconfig() : NULL) ?:
	       reading__file(&reading, perf_home_perfconfig());
}
