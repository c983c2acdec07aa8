// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <event-parse.h>
#include <internal/lib.h>
#include "util/data.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/session.h"
#include "util/session-check.h"
#include "util/session-scan.h"
#include "data-note.h"
#include "decoder.h"
#include "file-dump.h"
#include "file-header.h"
#include "record-command.h"

static bool attr_is_sound(const union perf_event *record, bool swapped)
{
	size_t room = record->header.size - sizeof(record->header);
	u32 size = room < PERF_ATTR_SIZE_VER0 ? 0 : load32(&record->attr.attr.size, swapped);

	return size >= PERF_ATTR_SIZE_VER0 && size <= room && !(room % sizeof(u64));
}

static bool feature_is_sound(const union perf_event *record, bool swapped)
{
	u64 feature = record->header.size < sizeof(record->feat) ? HEADER_RESERVED :
		      load64(&record->feat.feat_id, swapped);

	/* In a pipe the first two have records of their own. */
	return feature != HEADER_TRACING_DATA && feature != HEADER_BUILD_ID &&
	       feature != HEADER_DIR_FORMAT && session_check__wants(feature) &&
	       session_check__feature(feature, record->feat.data,
				      record->header.size - sizeof(record->feat), swapped);
}

/* Whether perf can be trusted with @record, and needs to see it. */
static bool is_for_session(struct perf_session *session, const union perf_event *record)
{
	bool swapped = session->header.needs_swap, pipe = perf_data__is_pipe(session->data);
	size_t size = record->header.size;

	switch (record->header.type) {
	case PERF_RECORD_HEADER_ATTR:
		return pipe && attr_is_sound(record, swapped);
	case PERF_RECORD_HEADER_BUILD_ID:
		return !swapped && session_check__feature(HEADER_BUILD_ID, record, size, false);
	case PERF_RECORD_HEADER_FEATURE:
		return pipe && feature_is_sound(record, swapped);
	case PERF_RECORD_FINISHED_ROUND:
	case PERF_RECORD_FINISHED_INIT:
		return dump_trace;
	case PERF_RECORD_ID_INDEX:
		return size >= sizeof(record->id_index) && !(size % sizeof(u64)) &&
		       load64(&record->id_index.nr, swapped) <=
		       (size - sizeof(record->id_index)) / sizeof(struct id_index_entry);
	default:
		return false;
	}
}

/* The first thread is -1 if the events were opened on CPUs. */
static enum file_scope stated_scope(const union perf_event *record, bool swapped)
{
	const struct perf_record_thread_map *map = &record->thread_map;

	if (record->header.size < sizeof(*map) + sizeof(*map->entries))
		return FILE_SCOPE__UNSTATED;
	return (s32)load64(&map->entries[0].pid, swapped) == -1 ? FILE_SCOPE__CPUS :
	       FILE_SCOPE__TASKS;
}

/* In a pipe the tracing data follows its record, which has the size. */
static s64 read_piped_formats(struct perf_session *session, const union perf_event *record)
{
	char *data = NULL;
	bool sound;
	u32 size = 0;

	if (record->header.size >= sizeof(record->header) + sizeof(size))
		size = load32(&record->tracing_data.size, session->header.needs_swap);
	if (size && size <= SESSION_MAX_FEATURE_BYTES)
		data = malloc(size);
	sound = data && readn(perf_data__fd(session->data), data, size) == (ssize_t)size &&
		perf_session__parse_formats(session, data, size);
	free(data);
	return sound ? (s64)size : -EBADMSG;
}

s64 file_header__record(struct perf_session *session, union perf_event *record, u64 offset,
			enum file_scope *scope)
{
	bool swapped = session->header.needs_swap;
	u32 type = record->header.type;
	s64 ret;

	if (type == PERF_RECORD_HEADER_TRACING_DATA && perf_data__is_pipe(session->data))
		return read_piped_formats(session, record);
	if (type == PERF_RECORD_THREAD_MAP)
		*scope = stated_scope(record, swapped);
	if (!is_for_session(session, record)) {
		if (dump_trace)
			file_dump__bytes(record, offset, session->data->path ?: "-");
		return type == PERF_RECORD_HEADER_ATTR && perf_data__is_pipe(session->data) ?
		       -EBADMSG : 0;
	}

	/* perf has no swap for this record, only for what is in it. */
	if (type == PERF_RECORD_HEADER_FEATURE)
		record->feat.feat_id = load64(&record->feat.feat_id, swapped);
	ret = perf_session__process_event(session, record, offset, session->data->path);
	return ret < 0 ? -EBADMSG : ret;
}

static bool has_option(const struct perf_env *env, char letter)
{
	return record_command__has(env->nr_cmdline, env->cmdline_argv, letter);
}

static bool covers_all_tasks(struct perf_session *session, enum file_scope scope)
{
	const struct perf_env *env = &session->header.env;
	struct evsel *evsel;

	if (scope != FILE_SCOPE__UNSTATED)
		return scope == FILE_SCOPE__CPUS;
	/* A dump, or a recording from before perf wrote its map of threads. */
	evlist__for_each_entry(session->evlist, evsel) {
		if (evsel->tp_format && !strcmp(evsel->tp_format->system, "schedmon"))
			return !evsel->core.attr.inherit;
	}
	return has_option(env, 'a') ||
	       (!evlist__first(session->evlist)->core.attr.enable_on_exec &&
		!has_option(env, 'p') && !has_option(env, 't'));
}

enum file_scope file_header__describe(struct perf_session *session, enum file_scope scope,
				      struct sched_source_info *info)
{
	const struct perf_env *env = &session->header.env;

	if (has_option(env, 'G'))
		scope = FILE_SCOPE__CGROUPS;
	else
		scope = covers_all_tasks(session, scope) ? FILE_SCOPE__CPUS : FILE_SCOPE__TASKS;
	if (scope == FILE_SCOPE__CPUS)
		info->features |= SCHED_FEATURE__ALL_TASKS;
	info->nr_cpus = min_t(u32, env->nr_cpus_avail, SCHED_CPU_LIMIT);
	info->nr_cpus_online = min_t(u32, env->nr_cpus_online, SCHED_CPU_LIMIT);
	info->hostname = env->hostname;
	info->release = env->os_release;
	if (env->clock.enabled) {
		info->clock_ns = env->clock.clockid_ns;
		info->wall_ns = env->clock.tod_ns;
	}
	data_note__read(env, info);
	return scope;
}
