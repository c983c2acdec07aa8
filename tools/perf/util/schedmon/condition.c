// SPDX-License-Identifier: GPL-2.0
#include "condition.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/debug.h"
#include "util/timehist/units.h"

#define RATE_MAX_COUNT	1000000

static const char *const kind_names[TRIGGER__NR_KINDS] = {
	[TRIGGER__DELAY]	= "delay",
	[TRIGGER__BLOCKED]	= "blocked",
	[TRIGGER__SLEEP]	= "sleep",
	[TRIGGER__CRASH]	= "crash",
	[TRIGGER__EVENT]	= "event",
	[TRIGGER__REQUEST]	= "request",
};

const char *trigger_kind__name(enum trigger_kind kind)
{
	return kind_names[kind];
}

static int conditions__read_threshold(struct conditions *conditions, enum trigger_kind kind,
				      const char *rest)
{
	u64 *threshold_ns = &conditions->threshold_ns[kind];
	const char *name = kind_names[kind];
	u64 time_ns;

	if (*rest != '>') {
		pr_err("--on: '%s' needs '>' and a time, in quotes so that the shell leaves them alone: --on '%s>20ms'\n",
		       name, name);
		return -EINVAL;
	}
	if (units__read_time("--on", rest + 1, &time_ns))
		return -EINVAL;
	if (!time_ns) {
		pr_err("--on: the time after '%s>' must be more than 0\n", name);
		return -EINVAL;
	}
	if (!*threshold_ns || time_ns < *threshold_ns)
		*threshold_ns = time_ns;
	return 0;
}

static int conditions__add_event(struct conditions *conditions, const char *name)
{
	if (!schedmon__check_name("event", name))
		return -EINVAL;
	if (conditions__find_event(conditions, name))
		return 0;
	if (conditions->nr_events == CONDITIONS_MAX_EVENTS) {
		pr_err("--on: at most %d events can be triggers\n", CONDITIONS_MAX_EVENTS);
		return -EINVAL;
	}
	strlcpy(conditions->events[conditions->nr_events++], name, SCHEDMON_NAME_MAX + 1);
	return 0;
}

static int conditions__read_one(struct conditions *conditions, const char *text)
{
	size_t len = strcspn(text, " \t<>=");
	const char *rest = skip_spaces(text + len);
	enum trigger_kind kind = 0;

	while (kind < TRIGGER__REQUEST &&
	       (len != strlen(kind_names[kind]) || strncasecmp(text, kind_names[kind], len)))
		kind++;

	if (kind < TRIGGER__NR_STALLS)
		return conditions__read_threshold(conditions, kind, rest);
	if (kind == TRIGGER__EVENT && *rest == '=')
		return conditions__add_event(conditions, skip_spaces(rest + 1));
	if (kind == TRIGGER__CRASH && !*rest) {
		conditions->crash = true;
		return 0;
	}
	pr_err("--on: '%s' is not a condition; use delay>TIME, blocked>TIME, sleep>TIME, crash or event=NAME\n",
	       text);
	return -EINVAL;
}

int conditions__read(struct conditions *conditions, const char *text)
{
	char *copy = strdup(text), *rest = copy;
	int err = copy ? 0 : -ENOMEM;

	while (rest && !err)
		err = conditions__read_one(conditions, strim(strsep(&rest, ",")));
	free(copy);
	return err;
}

bool conditions__any(const struct conditions *conditions)
{
	for (int kind = 0; kind < TRIGGER__NR_STALLS; kind++) {
		if (conditions->threshold_ns[kind])
			return true;
	}
	return conditions->crash || conditions->nr_events;
}

const char *conditions__find_event(const struct conditions *conditions, const char *name)
{
	for (u32 i = 0; i < conditions->nr_events; i++) {
		if (!strcmp(conditions->events[i], name))
			return conditions->events[i];
	}
	return NULL;
}

void conditions__describe(const struct conditions *conditions, char text[CONDITIONS_TEXT_SIZE])
{
	const size_t size = CONDITIONS_TEXT_SIZE;
	size_t len = 0;

	for (int kind = 0; kind < TRIGGER__NR_STALLS; kind++) {
		if (conditions->threshold_ns[kind])
			len += scnprintf(text + len, size - len, "%s>%s, ", kind_names[kind],
					 units__time(conditions->threshold_ns[kind]).text);
	}
	if (conditions->crash)
		len += scnprintf(text + len, size - len, "crash, ");
	for (u32 i = 0; i < conditions->nr_events; i++)
		len += scnprintf(text + len, size - len, "event=%s, ", conditions->events[i]);
	text[len ? len - strlen(", ") : 0] = '\0';
}

/* In "6/h" the period is one of its unit. */
static int parse_period(const char *text, u64 *period_ns)
{
	char one[16];

	if (!units__parse_time(text, period_ns))
		return 0;
	if (!isalpha(*text) || snprintf(one, sizeof(one), "1%s", text) >= (int)sizeof(one))
		return -EINVAL;
	return units__parse_time(one, period_ns);
}

int rate_limit__read(struct rate_limit *limit, const char *text)
{
	char *end;
	long count = strtol(text, &end, 10);
	u64 period_ns;

	if (!strcasecmp(text, "none")) {
		limit->count = 0;
		return 0;
	}
	end = skip_spaces(end);
	if (count < 1 || count > RATE_MAX_COUNT || *end != '/' ||
	    parse_period(skip_spaces(end + 1), &period_ns) || !period_ns) {
		pr_err("--rate-limit: '%s' is not a rate; give a count and a time, as in 10/5m, or 'none'\n",
		       text);
		return -EINVAL;
	}
	*limit = (struct rate_limit) { .count = count, .period_ns = period_ns };
	return 0;
}
