// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdlib.h>
#include <time.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "util/time-utils.h"
#include "filter.h"
#include "options.h"

/* The kernel's priorities: -1 for deadline tasks, 0 to 99 real-time, 100 to 139 normal. */
#define PRIO_FIRST	(-1)
#define PRIO_LAST	139

/* Lists come from pgrep and pidof as often as from a keyboard. */
#define LIST_SEPARATORS	", \t\r\n"

static int out_of_memory(void)
{
	pr_err("Not enough memory for the filters.\n");
	return -ENOMEM;
}

/* Reads "N" or "N-M" at *@text, within @limits. */
static bool number_range__read(struct number_range *range, const char **text,
			       struct number_range limits)
{
	char *end;
	long first = strtol(*text, &end, 10), last = first;

	if (end == *text)
		return false;
	if (end[0] == '-' && isdigit(end[1]))
		last = strtol(end + 1, &end, 10);
	*range = (struct number_range) { first, last };
	*text = end;
	return first >= limits.first && first <= last && last <= limits.last &&
	       strchr(LIST_SEPARATORS, *end);
}

static int number_set__parse(struct number_set *set, const char *option, const char *text,
			     s32 first, s32 last)
{
	const char *pos = text;

	if (!text)
		return 0;
	set->ranges = calloc(strlen(text) / 2 + 1, sizeof(*set->ranges));
	if (!set->ranges)
		return out_of_memory();
	for (;;) {
		pos += strspn(pos, LIST_SEPARATORS);
		if (!*pos && set->nr)
			return 0;
		if (!number_range__read(&set->ranges[set->nr++], &pos,
					(struct number_range) { first, last }))
			break;
	}
	pr_err("Invalid %s '%s': give numbers from %d to %d, as in 1,4-7.\n", option, text, first,
	       last);
	return -EINVAL;
}

static int timehist_filter__set_comms(struct timehist_filter *filter, const char *text)
{
	char *pos;

	if (!text)
		return 0;
	pos = filter->comms = zalloc(strlen(text) + 2);
	if (!pos)
		return out_of_memory();
	while (*(text += strspn(text, LIST_SEPARATORS))) {
		/* A name may have spaces within it. */
		size_t len = strcspn(text, ",\r\n");

		while (len > 1 && isspace(text[len - 1]))
			len--;
		pos = (char *)mempcpy(pos, text, len) + 1;
		text += strcspn(text, ",\r\n");
	}
	if (pos != filter->comms)
		return 0;
	pr_err("--comm needs a name, or a pattern such as 'kworker/*'.\n");
	return -EINVAL;
}

int timehist_filter__init(struct timehist_filter *filter, const struct timehist_options *options)
{
	*filter = (struct timehist_filter) { .end_ns = ~0ULL };
	return number_set__parse(&filter->pids, "--pid", options->pids, 0, SCHED_TID_LIMIT - 1) ?:
	       number_set__parse(&filter->tids, "--tid", options->tids, 0, SCHED_TID_LIMIT - 1) ?:
	       number_set__parse(&filter->cpus, "--cpu", options->cpus, 0, SCHED_CPU_LIMIT - 1) ?:
	       number_set__parse(&filter->prios, "--prio", options->prios, PRIO_FIRST, PRIO_LAST) ?:
	       timehist_filter__set_comms(filter, options->comms);
}

void timehist_filter__exit(struct timehist_filter *filter)
{
	zfree(&filter->pids.ranges);
	zfree(&filter->tids.ranges);
	zfree(&filter->cpus.ranges);
	zfree(&filter->prios.ranges);
	zfree(&filter->comms);
}

/* The kernel keeps 15 bytes of a name, and users type all of it. */
static bool comm_matches(const char *glob, const char *comm)
{
	return !strncmp(glob, comm, SCHED_COMM_LEN - 1) || !fnmatch(glob, comm, 0);
}

bool timehist_filter__task(const struct timehist_filter *filter, const struct sched_task *task)
{
	s32 pid = task->tgid == SCHED_ID_UNKNOWN ? task->tid : task->tgid;

	if (!number_set__has(&filter->pids, pid) || !number_set__has(&filter->tids, task->tid))
		return false;
	for (const char *glob = filter->comms; glob && *glob; glob += strlen(glob) + 1) {
		if (comm_matches(glob, task->tid ? task->comm : "<idle>"))
			return true;
	}
	return !filter->comms;
}

int timehist_filter__check_cpus(const struct timehist_filter *filter, u32 nr_cpus)
{
	for (u32 i = 0; i < filter->cpus.nr; i++) {
		if ((u32)filter->cpus.ranges[i].first < nr_cpus)
			return 0;
	}
	if (!filter->cpus.nr || !nr_cpus)
		return 0;
	pr_err("--cpu selects none of the CPUs, which are 0 to %u.\n", nr_cpus - 1);
	return -EINVAL;
}

/* Reads ".123" at @text, if it is there. */
static const char *read_fraction(const char *text, u64 *fraction_ns)
{
	u64 unit_ns = NSEC_PER_SEC;

	*fraction_ns = 0;
	if (*text != '.')
		return text;
	for (text++; isdigit(*text); text++) {
		unit_ns /= 10;
		*fraction_ns += (*text - '0') * unit_ns;
	}
	return text;
}

/* Seconds since the epoch of @tm, which is local time unless @zone names an offset. */
static bool to_epoch(struct tm tm, const char *zone, time_t *seconds)
{
	struct tm offset = {};

	tm.tm_isdst = -1;
	if (!*zone) {
		*seconds = mktime(&tm);
		return true;
	}
	zone = strptime(strcasecmp(zone, "UTC") ? zone : "Z", "%z", &offset);
	*seconds = timegm(&tm) - offset.tm_gmtoff;
	return zone && !*zone;
}

/* "[YYYY-MM-DD[T ]]HH:MM[:SS[.frac]][zone]". With no date, the day that is nearest @near_ns. */
static bool parse_wall_time(const char *text, u64 near_ns, s64 *wall_ns)
{
	time_t near = near_ns / NSEC_PER_SEC, best = 0, seconds;
	struct tm tm = {}, date = {};
	const char *pos = strptime(text, "%Y-%m-%d", &date);
	bool dated = pos;
	u64 fraction_ns;

	pos = strptime(dated ? pos + (*pos == 'T') : text, "%H:%M", &tm);
	if (pos && *pos == ':')
		pos = strptime(pos, ":%S", &tm);
	if (!pos)
		return false;
	pos = skip_spaces(read_fraction(pos, &fraction_ns));
	if (!dated)
		localtime_r(&near, &date);
	tm.tm_year = date.tm_year;
	tm.tm_mon = date.tm_mon;
	for (int day = dated ? 0 : -1; day <= (dated ? 0 : 1); day++) {
		tm.tm_mday = date.tm_mday + day;
		if (!to_epoch(tm, pos, &seconds))
			return false;
		if (!best || llabs(seconds - near) < llabs(best - near))
			best = seconds;
	}
	if (best < 0 || best >= INT64_MAX / NSEC_PER_SEC)
		return false;
	*wall_ns = (s64)best * NSEC_PER_SEC + fraction_ns;
	return true;
}

/* parse_nsec_time() would take a sign, and let nanoseconds given by mistake wrap round. */
static int parse_seconds(const char *text, u64 *time_ns)
{
	size_t digits = strspn(text, "0123456789");

	return digits && digits <= 10 && !parse_nsec_time(text, time_ns) ? 0 : -EINVAL;
}

/* One end of --time. An empty @text leaves *@time_ns as it is. */
static int parse_moment(const char *text, const struct sched_source_info *info, u64 *time_ns)
{
	u64 offset_ns = info->wall_ns - info->clock_ns;
	s64 wall_ns;

	if (!*text)
		return 0;
	if (!strchr(text, ':'))
		return parse_seconds(text, time_ns);
	if (!info->wall_ns)
		return -ENOTSUP;
	if (!parse_wall_time(text, info->start_ns ? info->start_ns + offset_ns : info->wall_ns,
			     &wall_ns))
		return -EINVAL;
	/* A moment before the boot is before every event; 0 would mean no limit. */
	*time_ns = max_t(s64, (wall_ns - offset_ns), 1);
	return 0;
}

int timehist_filter__set_time(struct timehist_filter *filter, const char *text,
			      const struct sched_source_info *info)
{
	char *copy, *end;
	int err;

	if (!text)
		return 0;
	copy = strdup(text);
	if (!copy)
		return out_of_memory();
	end = strchrnul(copy, ',');
	if (*end)
		*end++ = '\0';
	err = parse_moment(strim(copy), info, &filter->start_ns) ?:
	      parse_moment(strim(end), info, &filter->end_ns);
	free(copy);
	filter->end_ns = filter->end_ns ?: ~0ULL;

	if (err == -ENOTSUP) {
		pr_err("The recording has no wall-clock time, so '%s' cannot be placed in it.\n"
		       "Give seconds as the rows show them, or record with '-k monotonic'.\n",
		       text);
	} else if (err) {
		pr_err("Invalid time string '%s': give seconds as the rows show them (1234.5),\n"
		       "or a wall-clock time ([2025-01-31] 14:02:07.5).\n", text);
	} else if (filter->end_ns < filter->start_ns) {
		pr_err("Invalid time string '%s': it ends before it starts.\n", text);
		err = -EINVAL;
	}
	return err;
}
