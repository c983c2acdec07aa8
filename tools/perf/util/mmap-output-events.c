// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <unistd.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <perf/threadmap.h>
#include "evlist.h"
#include "evsel.h"
#include "mmap-output.h"
#include "target.h"

/* Guesses at the parts of a sample whose size varies: 16 frames, and a few fields. */
#define CALLCHAIN_BYTES	128
#define RAW_BYTES	64

static bool recorder_is_traced(struct evlist *evlist, struct target *target)
{
	if (target__has_cpu(target))
		return true;
	for (int i = 0; i < perf_thread_map__nr(evlist->core.threads); i++) {
		if (perf_thread_map__pid(evlist->core.threads, i) == getpid())
			return true;
	}
	return false;
}

/* The recorder's stores fault in user mode, on pages that need no I/O. */
static bool evsel__samples_stores(struct evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->core.attr;

	if (attr->type == PERF_TYPE_TRACEPOINT)
		return !strcmp(evsel__name(evsel), "exceptions:page_fault_user");
	return attr->type == PERF_TYPE_SOFTWARE && !attr->exclude_user &&
	       (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
		attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN);
}

static u64 evsel__sample_bytes(const struct evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->core.attr;
	u64 bytes = sizeof(struct perf_event_header) + evsel->sample_size;

	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		bytes += CALLCHAIN_BYTES;
	if (attr->sample_type & PERF_SAMPLE_RAW)
		bytes += RAW_BYTES;
	if (attr->sample_type & PERF_SAMPLE_REGS_USER)
		bytes += hweight64(attr->sample_regs_user) * sizeof(u64);
	if (attr->sample_type & PERF_SAMPLE_REGS_INTR)
		bytes += hweight64(attr->sample_regs_intr) * sizeof(u64);
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		bytes += attr->sample_stack_user;
	return bytes;
}

struct fault_feedback mmap_output__fault_feedback(struct evlist *evlist,
						  struct target *target)
{
	struct fault_feedback feedback = {};
	struct evsel *evsel;
	u64 most = 0;

	if (!recorder_is_traced(evlist, target))
		return feedback;

	evlist__for_each_entry(evlist, evsel) {
		const struct perf_event_attr *attr = &evsel->core.attr;
		u64 bytes = evsel__sample_bytes(evsel);

		if (!evsel__samples_stores(evsel)) {
			if (!evsel__is_dummy_event(evsel))
				feedback.sample_bytes = max(feedback.sample_bytes, bytes);
			continue;
		}
		/* A frequency limits itself, and an overwritten ring is not drained as it fills. */
		if (attr->freq || !attr->sample_period || attr->write_backward)
			continue;
		bytes /= attr->sample_period;
		feedback.bytes_per_fault += bytes;
		if (bytes > most) {
			most = bytes;
			feedback.evsel = evsel;
		}
	}
	return feedback;
}
