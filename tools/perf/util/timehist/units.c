// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <subcmd/parse-options.h>
#include "util/debug.h"
#include "units.h"

struct unit {
	/* The first is the one we print. */
	const char	*names[4];
	u64		scale;
};

struct quantity {
	/* Ascending, ended by a zero scale. */
	const struct unit	*units;
	/* Units beyond this many are read but not printed. */
	int			nr_printed;
	const char		*noun;
	const char		*examples;
};

static const struct quantity times = {
	.units = (const struct unit[]) {
		{ { "ns", "nsec" },			1 },
		{ { "us", "usec", "\u00b5s", "\u03bcs" },	NSEC_PER_USEC },
		{ { "ms", "msec" },			NSEC_PER_MSEC },
		{ { "s", "sec", "second", "seconds" },	NSEC_PER_SEC },
		{ { "m", "min", "minute", "minutes" },	60ULL * NSEC_PER_SEC },
		{ { "h", "hr", "hour", "hours" },	3600ULL * NSEC_PER_SEC },
		{ { "d", "day", "days" },		86400ULL * NSEC_PER_SEC },
		{},
	},
	.nr_printed = 4,
	.noun = "time",
	.examples = "250ms, 1.5s or 2m",
};

static const struct quantity sizes = {
	.units = (const struct unit[]) {
		{ { "B", "" },			1 },
		{ { "KiB", "K", "KB" },		1ULL << 10 },
		{ { "MiB", "M", "MB" },		1ULL << 20 },
		{ { "GiB", "G", "GB" },		1ULL << 30 },
		{ { "TiB", "T", "TB" },		1ULL << 40 },
		{},
	},
	.nr_printed = 5,
	.noun = "size",
	.examples = "512K, 64M or 1.5G",
};

/* The scale of the unit that is all of @text but for blanks, or 0. */
static u64 quantity__scale(const struct quantity *quantity, const char *text)
{
	size_t len;

	text = skip_spaces(text);
	len = strcspn(text, " \t\r\n");
	if (*skip_spaces(text + len))
		return 0;

	for (const struct unit *unit = quantity->units; unit->scale; unit++) {
		for (size_t i = 0; i < ARRAY_SIZE(unit->names) && unit->names[i]; i++) {
			if (strlen(unit->names[i]) == len &&
			    !strncasecmp(unit->names[i], text, len))
				return unit->scale;
		}
	}
	return 0;
}

/* In integers, so that "0.3s" is 300,000,000 ns and not one less. */
static int quantity__parse(const struct quantity *quantity, const char *text, u64 *value)
{
	static const char digits[] = "0123456789";
	const char *whole = skip_spaces(text);
	size_t whole_len = strspn(whole, digits);
	const char *fraction = whole + whole_len + (whole[whole_len] == '.');
	size_t fraction_len = strspn(fraction, digits);
	const char *unit = fraction + fraction_len;
	u64 scale = quantity__scale(quantity, unit);
	u64 sum = 0, part = 0;

	if (!whole_len && !fraction_len)
		return -EINVAL;
	if (!scale && (*skip_spaces(unit) || whole + strspn(whole, "0.") != unit))
		return -EINVAL;

	for (size_t i = 0; i < whole_len; i++) {
		if (__builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, (whole[i] - '0') * scale, &sum))
			return -ERANGE;
	}
	for (size_t i = fraction_len; i--;)
		part = (part + (fraction[i] - '0') * scale) / 10;

	/* Half the range, so that callers can add two values, or one to a timestamp. */
	if (sum > INT64_MAX - part)
		return -ERANGE;
	*value = sum + part;
	return 0;
}

static int quantity__read(const struct quantity *quantity, const char *what, const char *text,
			  u64 *value)
{
	int err = quantity__parse(quantity, text, value);

	if (err == -ERANGE)
		pr_err("%s: '%s' is too large\n", what, text);
	else if (err)
		pr_err("%s: '%s' is not a %s; give a number and a unit, as in %s\n",
		       what, text, quantity->noun, quantity->examples);
	return err;
}

static int quantity__option(const struct quantity *quantity, const struct option *opt,
			    const char *text, int unset)
{
	char what[64];

	snprintf(what, sizeof(what), "--%s", opt->long_name);
	return quantity__read(quantity, what, unset ? "0" : text, opt->value) ? -1 : 0;
}

static struct units_text quantity__format(const struct quantity *quantity, u64 value)
{
	const struct unit *unit = &quantity->units[quantity->nr_printed - 1];
	struct units_text out;
	double scaled;
	int decimals = 0;

	while (unit->scale > 1 && value < unit->scale)
		unit--;
	scaled = (double)value / (double)unit->scale;
	if (unit->scale > 1)
		decimals = (scaled < 9.995) + (scaled < 99.95);

	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, scaled, unit->names[0]);
	return out;
}

int units__parse_time(const char *text, u64 *time_ns)
{
	return quantity__parse(&times, text, time_ns);
}

int units__parse_size(const char *text, u64 *size_bytes)
{
	return quantity__parse(&sizes, text, size_bytes);
}

int units__read_time(const char *what, const char *text, u64 *time_ns)
{
	return quantity__read(&times, what, text, time_ns);
}

int units__read_size(const char *what, const char *text, u64 *size_bytes)
{
	return quantity__read(&sizes, what, text, size_bytes);
}

int units__time_option(const struct option *opt, const char *text, int unset)
{
	return quantity__option(&times, opt, text, unset);
}

int units__size_option(const struct option *opt, const char *text, int unset)
{
	return quantity__option(&sizes, opt, text, unset);
}

struct units_text units__time(u64 time_ns)
{
	return quantity__format(&times, time_ns);
}

struct units_text units__size(u64 size_bytes)
{
	return quantity__format(&sizes, size_bytes);
}
