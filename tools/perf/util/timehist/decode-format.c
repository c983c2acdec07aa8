// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <event-parse.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/evsel.h"
#include "decode-format.h"
#include "event.h"

/* The fields of a tracepoint about one task, and then its own. */
#define ABOUT_TASK(...)	{ NULL, "common_pid", NULL, "comm", "pid", "?prio", __VA_ARGS__ }

/* Field names in the order of enum raw_field. Some kernels lack those with a question mark. */
static const struct tracepoint {
	const char	*system;
	const char	*name;
	const char	*fields[RAW__FLAGS];
} tracepoints[] = {
	[SAMPLE_KIND__SWITCH] = { "sched", "sched_switch", {
		"prev_comm", "prev_pid", "prev_prio", "next_comm", "next_pid", "next_prio",
		"prev_state" } },
	[SAMPLE_KIND__WAKING] = { "sched", "sched_waking", ABOUT_TASK("?target_cpu") },
	[SAMPLE_KIND__WAKEUP] = { "sched", "sched_wakeup", ABOUT_TASK("?target_cpu") },
	[SAMPLE_KIND__WAKEUP_NEW] = { "sched", "sched_wakeup_new", ABOUT_TASK("?target_cpu") },
	[SAMPLE_KIND__MIGRATE] = { "sched", "sched_migrate_task",
				   ABOUT_TASK("orig_cpu", "dest_cpu") },
	[SAMPLE_KIND__FORK] = { "sched", "sched_process_fork", {
		"parent_comm", "parent_pid", NULL, "child_comm", "child_pid" } },
	[SAMPLE_KIND__NEWTASK] = { "task", "task_newtask", ABOUT_TASK("clone_flags") },
	[SAMPLE_KIND__RENAME] = { "task", "task_rename", {
		NULL, "common_pid", NULL, "newcomm", "?pid" } },
	[SAMPLE_KIND__EXIT] = { "sched", "sched_process_exit", ABOUT_TASK() },
	[SAMPLE_KIND__SIGNAL] = { "signal", "signal_deliver", {
		NULL, "common_pid", [RAW__ARG0] = "sig", "sa_handler" } },
	[SAMPLE_KIND__COVERAGE] = { "schedmon", "coverage", { [RAW__ARG0] = "covered", "reason" } },
	[SAMPLE_KIND__RUNNING] = { "schedmon", "running", { "comm", "pid", "prio" } },
	[SAMPLE_KIND__OTHER] = { .fields = { NULL, "?common_pid" } },
};

/* By bit, since Linux 4.14. */
static const char state_letters[] = "SDTtXZPI";

/* Adds a word to @layout if @present, and returns where it starts, or else 0. */
static u8 layout__add(struct id_layout *layout, bool present)
{
	if (!present)
		return 0;
	layout->size += sizeof(u64);
	return layout->size - sizeof(u64);
}

static struct id_layout sample_layout(u64 type)
{
	struct id_layout layout = { .size = sizeof(struct perf_event_header) };
	u8 identifier = layout__add(&layout, type & PERF_SAMPLE_IDENTIFIER);

	layout__add(&layout, type & PERF_SAMPLE_IP);
	layout.tid = layout__add(&layout, type & PERF_SAMPLE_TID);
	layout.time = layout__add(&layout, type & PERF_SAMPLE_TIME);
	layout__add(&layout, type & PERF_SAMPLE_ADDR);
	layout.id = layout__add(&layout, type & PERF_SAMPLE_ID);
	layout.id = identifier ?: layout.id;
	layout__add(&layout, type & PERF_SAMPLE_STREAM_ID);
	layout.cpu = layout__add(&layout, type & PERF_SAMPLE_CPU);
	layout__add(&layout, type & PERF_SAMPLE_PERIOD);
	return layout;
}

/* Counting back, a word starts one word further from the end than those after it reach. */
static struct id_layout trailer_layout(u64 type)
{
	struct id_layout layout = { .size = sizeof(u64) };
	u8 identifier = layout__add(&layout, type & PERF_SAMPLE_IDENTIFIER);

	layout.cpu = layout__add(&layout, type & PERF_SAMPLE_CPU);
	layout__add(&layout, type & PERF_SAMPLE_STREAM_ID);
	layout.id = layout__add(&layout, type & PERF_SAMPLE_ID);
	layout.id = identifier ?: layout.id;
	layout.time = layout__add(&layout, type & PERF_SAMPLE_TIME);
	layout.tid = layout__add(&layout, type & PERF_SAMPLE_TID);
	layout.size -= sizeof(u64);
	return layout;
}

static u8 words_size(u64 fields)
{
	return hweight64(fields) * sizeof(u64);
}

static void record_format__lay_out(struct record_format *format, const struct perf_event_attr *attr)
{
	u64 type = attr->sample_type, read = attr->read_format;
	u8 times = words_size(read &
			      (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	u8 value = sizeof(u64) + words_size(read & (PERF_FORMAT_ID | PERF_FORMAT_LOST));

	format->sample = sample_layout(type);
	format->trailer = trailer_layout(attr->sample_id_all ? type : 0);
	if (type & PERF_SAMPLE_READ && read & PERF_FORMAT_GROUP) {
		format->group_header_size = sizeof(u64) + times;
		format->group_member_size = value;
	} else if (type & PERF_SAMPLE_READ) {
		format->sample.size += times + value;
	}
	format->has_callchain = type & PERF_SAMPLE_CALLCHAIN;
	format->has_raw = type & PERF_SAMPLE_RAW && attr->type == PERF_TYPE_TRACEPOINT;
	/* Much of variable size can come before the cgroup, but only AUX after it. */
	if (type & PERF_SAMPLE_CGROUP && !(type & PERF_SAMPLE_AUX))
		format->cgroup =
			words_size(type & (PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE |
					   PERF_SAMPLE_CODE_PAGE_SIZE));
}

/* Returns false if @field is missing, or is not something that we can read as @which. */
static bool record_format__locate(struct record_format *format, enum raw_field which,
				  const struct tep_format_field *field, bool big_endian)
{
	struct raw_location location = {};
	bool fits;

	if (!field || field->offset <= 0 || field->size <= 0 ||
	    field->size > USHRT_MAX - field->offset)
		return false;

	location.offset = field->offset;
	if (which == RAW__CURR_COMM || which == RAW__TASK_COMM) {
		location.dynamic = field->flags & TEP_FIELD_IS_DYNAMIC;
		fits = location.dynamic ? field->size == sizeof(u32) :
			field->size >= SCHED_COMM_LEN;
	} else if (which == RAW__FLAGS) {
		fits = field->size == sizeof(u8);
	} else {
		fits = field->size == sizeof(u32) || field->size == sizeof(u64);
		if (big_endian)
			location.offset += field->size - sizeof(u32);
	}
	if (fits) {
		format->fields[which] = location;
		format->raw_size = max_t(u32, format->raw_size, field->offset + field->size);
	}
	return fits;
}

static int record_format__locate_all(struct record_format *format, struct tep_event *event,
				     bool big_endian)
{
	const struct tracepoint *tracepoint = &tracepoints[format->kind];

	for (size_t i = 0; i < ARRAY_SIZE(tracepoint->fields); i++) {
		const char *name = tracepoint->fields[i];
		bool optional = name && name[0] == '?';

		if (!name ||
		    record_format__locate(format, i, tep_find_any_field(event, name + optional),
					  big_endian) || optional)
			continue;
		pr_err("The format of %s:%s has no usable field '%s'.\n", tracepoint->system,
		       tracepoint->name, name);
		return -EINVAL;
	}
	record_format__locate(format, RAW__FLAGS, tep_find_common_field(event, "common_flags"),
			      big_endian);
	return 0;
}

/* The list of the first __print_flags() in the expression @arg. */
static const struct tep_print_flag_sym *find_flags(const struct tep_print_arg *arg)
{
	if (arg && arg->type == TEP_PRINT_OP)
		return find_flags(arg->op.left) ?: find_flags(arg->op.right);
	return arg && arg->type == TEP_PRINT_FLAGS ? arg->flags.flags : NULL;
}

/* The bits have been renumbered several times, so take them from how the kernel prints them. */
static void record_format__learn_states(struct record_format *format, const struct tep_event *event)
{
	const struct tep_print_flag_sym *flag = NULL;

	for (const struct tep_print_arg *arg = event->print_fmt.args; arg && !flag; arg = arg->next)
		flag = find_flags(arg);
	if (!flag)
		memcpy(format->states, state_letters, sizeof(state_letters));

	for (; flag; flag = flag->next) {
		u32 bit = flag->value && flag->str ? strtoul(flag->value, NULL, 0) : 0;

		if (!bit)
			continue;
		if (flag->str[0] == 'N')
			format->noload_state = bit;
		/* 'x' is TASK_DEAD. Others, such as 'K' for killable, only qualify a state. */
		if (flag->str[0] == 'x')
			format->states[ffs(bit) - 1] = 'X';
		else
			format->states[ffs(bit) - 1] =
				strchr(state_letters, flag->str[0]) ? flag->str[0] : 0;
	}
}

static enum sample_kind tracepoint_kind(const struct tep_event *event)
{
	enum sample_kind kind = 0;

	while (kind < SAMPLE_KIND__OTHER &&
	       (strcmp(event->system ?: "", tracepoints[kind].system) ||
		strcmp(event->name ?: "", tracepoints[kind].name)))
		kind++;
	return kind;
}

int record_format__init(struct record_format *format, struct evsel *evsel, bool big_endian)
{
	struct tep_event *event = evsel->tp_format;

	*format = (struct record_format) { .kind = SAMPLE_KIND__OTHER, .evsel = evsel };
	record_format__lay_out(format, &evsel->core.attr);
	format->has_raw &= !!event;
	if (!format->sample.time || (!format->sample.tid && !format->has_raw))
		format->kind = SAMPLE_KIND__IGNORED;
	if (!format->has_raw || format->kind == SAMPLE_KIND__IGNORED)
		return 0;

	format->kind = tracepoint_kind(event);
	format->raw_size = sizeof(u16);
	if (format->kind == SAMPLE_KIND__SWITCH)
		record_format__learn_states(format, event);
	return record_format__locate_all(format, event, big_endian);
}

void record_format__set_shape(struct record_format *format)
{
	enum sample_shape shape = format->kind == SAMPLE_KIND__SWITCH ? SAMPLE_SHAPE__SWITCH :
									SAMPLE_SHAPE__WAKEUP;
	u32 fields = 0;

	for (int i = 0; i < RAW__NR_FIELDS; i++) {
		if (format->fields[i].offset && !format->fields[i].dynamic)
			fields |= 1 << i;
	}
	if (format->kind <= SAMPLE_KIND__WAKEUP_NEW && fields == sample_shape__fields(shape))
		format->shape = shape;
}
