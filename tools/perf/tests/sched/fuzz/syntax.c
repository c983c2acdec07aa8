// SPDX-License-Identifier: GPL-2.0
/* The input is the value of an option, and is given to every parser of its family. */
#include <math.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/schedmon/incident.h"
#include "util/timehist/filter.h"
#include "util/timehist/options.h"
#include "fuzz.h"

static void seed_each(const char *const *texts)
{
	for (; *texts; texts++)
		fuzz__seed(*texts, strlen(*texts));
}

static char *text_of(const u8 *data, size_t size)
{
	char *text = calloc(1, size + 1);

	REQUIRE(text);
	return memcpy(text, data, size);
}

/* Values are printed with three digits, and the very largest round up to beyond the limit. */
static bool is_printable(u64 value)
{
	return value < INT64_MAX / 2;
}

static bool is_rounding(u64 value, u64 printed)
{
	return fabs((double)value - printed) <= value * 0.005 + 1;
}

static void seed_trigger(void)
{
	seed_each((const char *const[]) {
		"delay>20ms", "blocked > 1.5 s, sleep>2m,CRASH", "event=oom, event = a.b-c",
		"10/5m", "6/h", "none", NULL
	});
}

/* What `status` shows must mean the same when it is given to --on. */
static void check_conditions(const struct conditions *conditions)
{
	char text[CONDITIONS_TEXT_SIZE];
	struct conditions again = {};

	REQUIRE(conditions__any(conditions));
	conditions__describe(conditions, text);
	for (int kind = 0; kind < TRIGGER__NR_STALLS; kind++) {
		if (!is_printable(conditions->threshold_ns[kind]))
			return;
	}
	REQUIRE(!conditions__read(&again, text));
	for (int kind = 0; kind < TRIGGER__NR_STALLS; kind++)
		REQUIRE(is_rounding(conditions->threshold_ns[kind], again.threshold_ns[kind]));
	REQUIRE(again.crash == conditions->crash && again.nr_events == conditions->nr_events);
	REQUIRE(!memcmp(again.events, conditions->events, sizeof(again.events)));
}

/* Any limit allows its count of incidents at once. */
static void check_rate(const struct rate_limit *rate)
{
	const struct trigger trigger = { .kind = TRIGGER__REQUEST, .time_ns = NSEC_PER_SEC };
	struct incident_gate gate = { .policy.rate = *rate };

	for (u32 i = 0; i < min(rate->count ?: 8, 8U); i++) {
		REQUIRE(incident_gate__fire(&gate, &trigger, NULL));
		incident_gate__close(&gate);
	}
}

static void run_trigger(const u8 *data, size_t size)
{
	struct conditions conditions = {};
	char *text = text_of(data, size);
	struct rate_limit rate;

	if (!conditions__read(&conditions, text))
		check_conditions(&conditions);
	if (!rate_limit__read(&rate, text))
		check_rate(&rate);
	free(text);
}

const struct fuzz_target fuzz_trigger = { "trigger", seed_trigger, run_trigger };

static void seed_units(void)
{
	seed_each((const char *const[]) {
		"250ms", " 1.5 \u00b5s ", "2 days", "0", "64MiB", ".5T", "1,4-7", "kworker/*,a b",
		"100.5,200", "2025-01-31T14:02:07.5+01:00,", "12:00,12:01:30 UTC", NULL
	});
}

/* The value must be the number, as the C library reads it, times the value of one of its unit. */
static void check_quantity(const char *text, int (*parse)(const char *text, u64 *value),
			   struct units_text (*print)(u64 value))
{
	const char *unit = text + strspn(text, " \t\n\v\f\r\xa0");
	char *number = strndup(unit, strspn(unit, "0123456789.")), *one;
	u64 value, scale = 0, again;

	REQUIRE(number && asprintf(&one, "1%s", unit + strlen(number)) > 0);
	if (!parse(text, &value)) {
		parse(one, &scale);
		REQUIRE(value <= INT64_MAX);
		REQUIRE(fabsl(strtold(number, NULL) * scale - value) <= 1 + value * 1e-15L);
		if (is_printable(value))
			REQUIRE(!parse(print(value).text, &again) && is_rounding(value, again));
	}
	free(number);
	free(one);
}

static void check_filter(const struct timehist_options *options)
{
	const struct sched_source_info info = {
		.clock_ns = 100 * (u64)NSEC_PER_SEC, .wall_ns = 1735732800 * (u64)NSEC_PER_SEC,
	};
	struct timehist_filter filter;

	if (!timehist_filter__init(&filter, options) &&
	    !timehist_filter__set_time(&filter, options->time, &info)) {
		REQUIRE(filter.start_ns <= filter.end_ns);
		timehist_filter__task(&filter, &(struct sched_task) { .tid = 4, .comm = "a b" });
	}
	timehist_filter__exit(&filter);
}

static void run_units(const u8 *data, size_t size)
{
	char *text = text_of(data, size);

	check_quantity(text, units__parse_time, units__time);
	check_quantity(text, units__parse_size, units__size);
	check_filter(&(struct timehist_options) { .tids = text, .prios = text });
	check_filter(&(struct timehist_options) { .comms = text });
	check_filter(&(struct timehist_options) { .time = text });
	free(text);
}

const struct fuzz_target fuzz_units = { "units", seed_units, run_units };
