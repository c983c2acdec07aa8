// SPDX-License-Identifier: GPL-2.0
#include "status.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <linux/time64.h>
#include "util/debug.h"
#include "util/timehist/output.h"
#include "util/timehist/units.h"

/* The histogram's bounds are 2^10 ns (a microsecond) to 2^32 ns, in steps of four times. */
#define FIRST_BOUND_BITS	10
#define LAST_BOUND_BITS		32
#define BOUND_STEP_BITS		2

#define METRIC			"perf_schedmon_"

static const char *const state_names[] = {
	[SCHEDMON_STATE__ABSENT]	= "absent",
	[SCHEDMON_STATE__DOWN]		= "down",
	[SCHEDMON_STATE__STALLED]	= "stalled",
	[SCHEDMON_STATE__FULL]		= "full",
	[SCHEDMON_STATE__RUNNING]	= "recording",
};

enum figure_type { GAUGE, COUNTER };

/* A number that both JSON and Prometheus show. A key that ends in "_seconds" is in ns here. */
struct figure {
	const char	*key;
	enum figure_type type;
	u64		value;
	const char	*help;
};

typedef void (*figure_fn)(const struct schedmon_status *status, const struct figure *figure,
			  struct output *out);

int schedmon_status__read(struct schedmon_status *status, struct schedmon_instance *instance)
{
	int err = schedmon_instance__open(instance);

	memset(status, 0, sizeof(*status));
	status->instance = instance;
	status->state = SCHEDMON_STATE__ABSENT;
	if (err)
		return err == -ENOENT ? 0 : err;

	status->state = schedmon_instance__sync(instance);
	schedmon_instance__is_locked(instance, &status->pid);
	schedmon_health__read(&status->health, instance->dir_fd);
	if (window__stats(instance->dir_fd, &status->window))
		memset(&status->window, 0, sizeof(status->window));

	if (status->state == SCHEDMON_STATE__RUNNING && status->health.cramped) {
		status->state = SCHEDMON_STATE__FULL;
		pr_warning("The recorder '%s' is losing history: the file system of %s is full; make room there, or lower --max-memory\n",
			   instance->name, instance->path);
	}
	return 0;
}

static u64 covered_ns(const struct window_stats *window)
{
	return window->end_ns - window->start_ns - window->down_ns;
}

static void status__each_figure(const struct schedmon_status *status, figure_fn fn,
				struct output *out)
{
	const struct schedmon_health *health = &status->health;
	const struct window_stats *window = &status->window;
	const struct figure figures[] = {
		{ "uptime_seconds", GAUGE, health->uptime_ns, "Time since recording began." },
		{ "cpus", GAUGE, health->nr_cpus, "CPUs being captured." },
		{ "events", COUNTER, health->events, "Events captured." },
		{ "lost", COUNTER, health->lost, "Events that the kernel dropped." },
		{ "late", COUNTER, health->late, "Events that came out of order." },
		{ "unstored", COUNTER, window->total_unstored,
		  "Events that found the runtime directory full." },
		{ "window_events", GAUGE, window->events, "Events held." },
		{ "window_lost", GAUGE, window->lost, "Events dropped within the time covered." },
		{ "window_bytes", GAUGE, window->bytes, "Memory that the events held take." },
		{ "window_seconds", GAUGE, covered_ns(window), "Time covered, on every CPU." },
		{ "keep_seconds", GAUGE, window->limits.keep_ns, "The limit on the time covered." },
		{ "max_memory_bytes", GAUGE, window->limits.max_bytes,
		  "The limit on the memory for events." },
		{ "pinned_bytes", GAUGE, health->pinned_bytes,
		  "Memory pinned for the kernel's rings." },
		{ "ring_bytes", GAUGE, health->ring_bytes, "Size of each CPU's ring." },
		{ "resident_bytes", GAUGE, health->resident_bytes,
		  "The recorder's resident memory." },
		{ "cpu_seconds", COUNTER, health->cpu_ns, "The recorder's own CPU time." },
		{ "triggers_fired", COUNTER, health->triggers.fired, "Triggers that fired." },
		{ "triggers_merged", COUNTER, health->triggers.merged,
		  "Triggers that joined an open incident." },
		{ "triggers_suppressed", COUNTER, health->triggers.suppressed,
		  "Triggers that were over the rate limit." },
		{ "triggers_withdrawn", COUNTER, health->triggers.withdrawn,
		  "Triggers that were taken back because events had been lost." },
		{ "incidents_saved", COUNTER, health->incidents_saved, "Incidents saved." },
		{ "incidents_pending", GAUGE, health->incidents_pending,
		  "Incidents not yet saved." },
		{ "dump_failures", COUNTER, health->incidents_failed,
		  "Incidents that could not be saved." },
	};

	for (size_t i = 0; status->state != SCHEDMON_STATE__ABSENT && i < ARRAY_SIZE(figures); i++)
		fn(status, &figures[i], out);
}

static void print_seconds(u64 time_ns, struct output *out)
{
	output__printf(out, "%" PRIu64 ".%09" PRIu64, time_ns / NSEC_PER_SEC,
		       time_ns % NSEC_PER_SEC);
}

static void figure__print_value(const struct figure *figure, struct output *out)
{
	if (strstr(figure->key, "_seconds"))
		print_seconds(figure->value, out);
	else
		output__u64(out, figure->value);
}

static void figure__print_json(const struct schedmon_status *status __maybe_unused,
			       const struct figure *figure, struct output *out)
{
	output__printf(out, ",\n  \"%s\": ", figure->key);
	figure__print_value(figure, out);
}

static void print_json_text(const char *key, const char *text, struct output *out)
{
	output__printf(out, ",\n  \"%s\": %s", key, *text ? "\"" : "null");
	if (*text) {
		output__escaped(out, ESCAPE__JSON, text);
		output__char(out, '"');
	}
}

void schedmon_status__print_json(const struct schedmon_status *status, struct output *out)
{
	const struct schedmon_health *health = &status->health;

	output__printf(out, "{\n  \"name\": \"%s\",\n  \"state\": \"%s\",\n  \"pid\": ",
		       status->instance->name, state_names[status->state]);
	if (status->pid)
		output__u64(out, status->pid);
	else
		output__str(out, "null");

	print_json_text("capture", health->capture, out);
	print_json_text("capture_reason", health->capture_reason, out);
	print_json_text("blind_to", health->blind_to, out);
	print_json_text("triggers", health->conditions, out);
	print_json_text("dir", health->dir, out);
	status__each_figure(status, figure__print_json, out);
	output__str(out, "\n}\n");
}

static void figure__print_metric(const struct schedmon_status *status, const struct figure *figure,
				 struct output *out)
{
	const char *suffix = figure->type == COUNTER ? "_total" : "";

	output__printf(out, "# HELP " METRIC "%s%s %s\n", figure->key, suffix, figure->help);
	output__printf(out, "# TYPE " METRIC "%s%s %s\n", figure->key, suffix,
		       figure->type == COUNTER ? "counter" : "gauge");
	output__printf(out, METRIC "%s%s{name=\"%s\"} ", figure->key, suffix,
		       status->instance->name);
	figure__print_value(figure, out);
	output__char(out, '\n');
}

static void status__print_histogram(const struct schedmon_status *status, struct output *out)
{
	const struct delay_histogram *delays = &status->health.delays;
	const char *name = status->instance->name;
	u64 count = 0;

	output__str(out, "# HELP " METRIC
		    "delay_seconds Time from runnable to running, of all tasks captured.\n"
			 "# TYPE " METRIC "delay_seconds histogram\n");
	for (size_t bits = 0; bits < ARRAY_SIZE(delays->buckets); bits++) {
		count += delays->buckets[bits];
		if (bits < FIRST_BOUND_BITS || bits > LAST_BOUND_BITS || bits % BOUND_STEP_BITS)
			continue;
		output__printf(out, METRIC "delay_seconds_bucket{name=\"%s\",le=\"", name);
		print_seconds(1ULL << bits, out);
		output__printf(out, "\"} %" PRIu64 "\n", count);
	}
	output__printf(out, METRIC "delay_seconds_bucket{name=\"%s\",le=\"+Inf\"} %" PRIu64 "\n",
		       name, count);
	output__printf(out, METRIC "delay_seconds_count{name=\"%s\"} %" PRIu64 "\n", name, count);
	output__printf(out, METRIC "delay_seconds_sum{name=\"%s\"} ", name);
	print_seconds(delays->sum_ns, out);
	output__char(out, '\n');
}

void schedmon_status__print_prometheus(const struct schedmon_status *status, struct output *out)
{
	const struct figure up = {
		"up", GAUGE, status->state == SCHEDMON_STATE__RUNNING, "Whether it is recording."
	};

	figure__print_metric(status, &up, out);
	status__each_figure(status, figure__print_metric, out);
	if (*status->health.conditions)
		status__print_histogram(status, out);
}

/* Ends a line with text that came from elsewhere. */
static void print_rest(const char *text, struct output *out)
{
	output__escaped(out, ESCAPE__TERMINAL, text);
	output__char(out, '\n');
}

static void status__print_capture(const struct schedmon_status *status, struct output *out)
{
	const struct schedmon_health *health = &status->health;

	output__printf(out, "  capture    %s, on %" PRIu64 " CPUs%s", health->capture,
		       health->nr_cpus,
		       *health->capture_reason ? ": " : "");
	print_rest(health->capture_reason, out);
	if (*health->blind_to) {
		output__str(out, "  blind to   ");
		print_rest(health->blind_to, out);
	}
	output__printf(out, "  events     %" PRIu64 " in %s, %" PRIu64 " lost, %" PRIu64 " late\n",
		       health->events, units__time(health->uptime_ns).text, health->lost,
		       health->late);
	output__printf(out, "  cost       %s of CPU (%.2f%% of one), %s resident, %s pinned\n",
		       units__time(health->cpu_ns).text,
		       100.0 * health->cpu_ns / max_t(u64, health->uptime_ns, health->cpu_ns ?: 1),
		       units__size(health->resident_bytes).text,
		       units__size(health->pinned_bytes).text);
}

static void status__print_window(const struct schedmon_status *status, struct output *out)
{
	const struct window_stats *window = &status->window;

	output__printf(out, "  window     the last %s of %s: %" PRIu64 " events in %s of %s\n",
		       units__time(covered_ns(window)).text,
		       units__time(window->limits.keep_ns).text, window->events,
		       units__size(window->bytes).text, units__size(window->limits.max_bytes).text);
	if (window->down_ns)
		output__printf(out, "  gap        besides that, %s when the recorder was down\n",
			       units__time(window->down_ns).text);
	if (window->total_unstored)
		output__printf(out,
			       "  unstored   %" PRIu64 " events found the runtime directory full\n",
			       window->total_unstored);
}

static void status__print_incidents(const struct schedmon_status *status, struct output *out)
{
	const struct schedmon_health *health = &status->health;

	output__printf(out, "  triggers   %s: %" PRIu64 " fired, %" PRIu64 " merged, %" PRIu64
		       " suppressed",
		       *health->conditions ? health->conditions : "none armed",
		       health->triggers.fired,
		       health->triggers.merged, health->triggers.suppressed);
	if (health->triggers.withdrawn)
		output__printf(out, ", %" PRIu64 " withdrawn", health->triggers.withdrawn);
	output__printf(out, "\n  incidents  %" PRIu64 " saved, %" PRIu64 " pending, %" PRIu64
		       " failed, in ",
		       health->incidents_saved, health->incidents_pending,
		       health->incidents_failed);
	print_rest(health->dir, out);
}

void schedmon_status__print_text(const struct schedmon_status *status, struct output *out)
{
	const struct schedmon_instance *instance = status->instance;
	struct stat log;

	if (status->state == SCHEDMON_STATE__ABSENT)
		return;

	output__printf(out, "%s: %s", instance->name, state_names[status->state]);
	if (status->pid)
		output__printf(out, ", pid %d", status->pid);
	output__char(out, '\n');

	if (status->window.limits.max_bytes)
		status__print_window(status, out);
	if (status->health.layout) {
		status__print_capture(status, out);
		status__print_incidents(status, out);
	}
	if (!fstatat(instance->dir_fd, SCHEDMON_LOG_FILE, &log, 0) && log.st_size)
		output__printf(out, "  log        %s/" SCHEDMON_LOG_FILE "\n", instance->path);
}
