// SPDX-License-Identifier: GPL-2.0
/* First, because <signal.h> makes a macro of the name of one of its members. */
#include "data-tracepoints.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <event-parse.h>
#include <linux/kernel.h>
#include "util/data.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/session.h"
#include "util/session-check.h"
#include "util/session-scan.h"
#include "util/tool.h"
#include "decoder.h"
#include "file-salvage.h"
#include "sample-exit.h"

/* Enough to see each event that matters, and still a moment's work. */
#define MAX_SAMPLES	200000
/* A dump's prev_state has 32 bits, as a 32-bit kernel's does. A 64-bit kernel's has this more. */
#define WIDE_STATE	sizeof(u32)

/* How many of one evsel's samples could be each thing. */
struct evidence {
	struct evsel	*evsel;
	u32		samples;
	u32		narrow_switches;
	u32		wide_switches;
	u32		wakeups;
	/* sched_process_exit looks like a wakeup, but is always about the running task. */
	u32		about_others;
};

struct salvage {
	struct session_scan	scan;
	struct perf_session	*session;
	struct evidence		*evidence;
	u32			nr_evsels;
	u32			nr_samples;
	u32			nr_forks;
};

static bool is_task(const struct raw_task *task)
{
	return memchr(task->comm, 0, sizeof(task->comm)) && tid_is_valid(task->pid) &&
	       task->prio >= -1 && task->prio <= 140;
}

/* Raw data is padded so that it ends on 8 bytes, counting the size before it. */
static bool holds(const struct perf_sample *sample, size_t size)
{
	return sample->raw_size == PERF_ALIGN(size + sizeof(u32), sizeof(u64)) - sizeof(u32);
}

static bool is_switch(const struct perf_sample *sample, size_t extra)
{
	const struct raw_switch *raw = sample->raw_data;
	const struct raw_task *next;

	if (!holds(sample, sizeof(*raw) + extra))
		return false;
	next = (const void *)&raw->next + extra;
	return is_task(&raw->prev) && is_task(next) && raw->prev.pid == raw->common.pid &&
	       raw->prev.pid != next->pid;
}

static void evidence__add(struct evidence *evidence, const struct perf_sample *sample)
{
	const struct raw_wakeup *wakeup = sample->raw_data;

	evidence->samples++;
	evidence->narrow_switches += is_switch(sample, 0);
	evidence->wide_switches += is_switch(sample, WIDE_STATE);
	if (holds(sample, sizeof(*wakeup)) && is_task(&wakeup->task) &&
	    (u32)wakeup->target_cpu < SCHED_CPU_LIMIT) {
		evidence->wakeups++;
		evidence->about_others += wakeup->task.pid != wakeup->common.pid;
	}
}

static int salvage__record(struct session_scan *scan, union perf_event *record,
			   u64 offset __maybe_unused)
{
	struct salvage *salvage = container_of(scan, struct salvage, scan);
	struct perf_sample sample;
	struct evsel *evsel;

	salvage->nr_forks += record->header.type == PERF_RECORD_FORK;
	if (record->header.type != PERF_RECORD_SAMPLE)
		return 0;
	if (++salvage->nr_samples == MAX_SAMPLES)
		session_scan__stop(scan);
	evsel = evlist__event2evsel(salvage->session->evlist, record);
	if (!evsel || evsel->core.attr.type != PERF_TYPE_TRACEPOINT)
		return 0;
	if (!evsel__parse_sample(evsel, record, &sample)) {
		salvage->evidence[evsel->core.idx].evsel = evsel;
		evidence__add(&salvage->evidence[evsel->core.idx], &sample);
	}
	sample__exit(&sample);
	return 0;
}

static int salvage__cut(struct session_scan *scan __maybe_unused)
{
	return 0;
}

/* Gives @evsel the format that a dump has for @type, with @extra bytes more in prev_state. */
static int salvage__adopt(struct salvage *salvage, struct evsel *evsel,
			  enum data_tracepoint_type type, u32 extra)
{
	struct data_tracepoint tracepoint = data_tracepoints[type];
	struct tep_handle *tep = perf_session__formats(salvage->session);
	char *text;

	for (struct data_field *field = tracepoint.fields; field->name; field++) {
		if (field->offset > offsetof(struct raw_switch, prev_state))
			field->offset += extra;
		else if (field->offset == offsetof(struct raw_switch, prev_state))
			field->size += extra;
	}
	text = data_tracepoint__format(&tracepoint, evsel->core.attr.config);
	if (tep && text)
		tep_parse_format(tep, &evsel->tp_format, text, strlen(text), tracepoint.system);
	free(text);
	return evsel->tp_format ? 0 : sched_decoder__out_of_memory();
}

/* Nearly all: the file may be corrupt as well. */
static bool evidence__agrees(const struct evidence *evidence, u32 count)
{
	return count && count >= evidence->samples - evidence->samples / 100;
}

static bool evidence__is_wakeup(const struct evidence *evidence)
{
	return evidence__agrees(evidence, evidence->wakeups) && evidence->about_others;
}

/* The commonest wakeup is the ordinary one, and one that is as rare as forks is the first. */
static int salvage__adopt_wakeups(struct salvage *salvage)
{
	struct evidence *commonest = NULL, *first = NULL;

	for (u32 i = 0; i < salvage->nr_evsels; i++) {
		struct evidence *evidence = &salvage->evidence[i];
		struct evidence *rarer = evidence;

		if (!evidence__is_wakeup(evidence))
			continue;
		if (!commonest || evidence->samples > commonest->samples) {
			rarer = commonest;
			commonest = evidence;
		}
		if (rarer && rarer->samples <= salvage->nr_forks)
			first = rarer;
	}
	if (!commonest)
		return 0;
	return salvage__adopt(salvage, commonest->evsel, DATA_TRACEPOINT__WAKING, 0) ?:
	       first ? salvage__adopt(salvage, first->evsel, DATA_TRACEPOINT__WAKEUP_NEW, 0) : 0;
}

static int salvage__conclude(struct salvage *salvage)
{
	const char *path = salvage->session->data->path;

	for (u32 i = 0; i < salvage->nr_evsels; i++) {
		struct evidence *evidence = &salvage->evidence[i];
		bool wide = evidence__agrees(evidence, evidence->wide_switches);

		if (!wide && !evidence__agrees(evidence, evidence->narrow_switches))
			continue;
		pr_warning("%s has lost its tracepoint formats. Reading the switches and wakeups,\n"
			   "which can be recognized by their contents, and no other event.\n",
			   path);
		return salvage__adopt(salvage, evidence->evsel, DATA_TRACEPOINT__SWITCH,
				      wide ? WIDE_STATE : 0) ?: salvage__adopt_wakeups(salvage);
	}
	pr_err("%s has lost its tracepoint formats, and none of its samples looks like a switch.\n",
	       path);
	return -ENODATA;
}

static bool lacks_formats(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel->core.attr.type == PERF_TYPE_TRACEPOINT && !evsel->tp_format)
			return true;
	}
	return false;
}

/* Some may have been read, but from a description that is damaged. */
static void forget_formats(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel)
		evsel->tp_format = NULL;
}

int file_salvage__formats(struct perf_session *session, struct perf_tool *tool)
{
	struct salvage salvage = {
		.scan		= { .record = salvage__record, .cut = salvage__cut,
				    .progress_fd = -1 },
		.session	= session,
		.nr_evsels	= session->evlist->core.nr_entries,
	};
	struct session_scan *scan = tool->scan;
	int err = 0;

	if (!lacks_formats(session->evlist))
		return 0;
	session_scan__bad_feature(scan, "corrupt", session->data->file.path,
				  session->header.feat_offset);
	forget_formats(session->evlist);
	salvage.evidence = calloc(salvage.nr_evsels, sizeof(*salvage.evidence));
	if (!salvage.evidence)
		return sched_decoder__out_of_memory();

	tool->scan = &salvage.scan;
	if (!session->header.needs_swap)
		err = session_scan__process(&salvage.scan, session);
	tool->scan = scan;

	err = err ?: salvage__conclude(&salvage);
	free(salvage.evidence);
	return err;
}
