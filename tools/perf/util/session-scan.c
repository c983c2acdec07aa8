// SPDX-License-Identifier: GPL-2.0
/*
 * Input is one stream of records, or one for each file of a directory. Records
 * lie in a mapping, or pass through a buffer: all of a pipe's, and all that were
 * compressed. A compressed stream runs on from one COMPRESSED record to the
 * next, and the records inside it may straddle them.
 *
 * A directory has no FINISHED_ROUND records, so rounds are inferred for each
 * file, and the file that is furthest behind is read next. That keeps the queue
 * as short as for a single file.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>
#include <byteswap.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include "data.h"
#include "debug.h"
#include "session.h"
#include "session-scan.h"
#include "time-utils.h"

/* From perf 6.16: the data's size comes first, and the record is padded to 8 bytes. */
#define RECORD_COMPRESSED2	83
/* Far beyond the types in use, so that a header with more is not a header. */
#define RECORD_TYPE_LIMIT	256

/* Twice the largest record, and small enough to stay in the cache. */
#define BUFFER_SIZE		(128 * 1024)
/* How much of its records a file yields in one turn. */
#define TURN_SIZE		(256 * 1024)
#define PROGRESS_PERIOD_MS	250

struct scan_buffer {
	char	*data;
	size_t	size;
};

struct scan_stream {
	const char		*path;
	bool			done;
	/* The header promised more than the file holds. */
	bool			truncated;
	/* Bytes that follow a record, are not records, and have yet to be passed. */
	u64			payload;
	u64			turn_bytes;
	ZSTD_DStream		*zstd;
	struct scan_buffer	inflated;
	/* The newest time so far, at the end of the last round, and of the one before. */
	u64			newest_ns;
	u64			round_ns;
	u64			complete_ns;
	u32			cpu;
};

static int out_of_memory(void)
{
	pr_err("Not enough memory to read the recording.\n");
	return -ENOMEM;
}

static void damage__add(struct scan_damage *damage, const char *what, const char *path, u64 offset)
{
	if (!damage->count++)
		*damage = (struct scan_damage) { what, path, offset, 1 };
}

void session_scan__bad_record(struct session_scan *scan, const char *path, u64 offset)
{
	/* Whichever thread finds it, the one to name is the lowest. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct scan_damage *bad = &scan->bad_records;

	pthread_mutex_lock(&lock);
	if (!bad->count++ || offset < bad->offset) {
		bad->path = path;
		bad->offset = offset;
	}
	pthread_mutex_unlock(&lock);
}

void session_scan__bad_feature(struct session_scan *scan, const char *what, const char *path,
			       u64 offset)
{
	damage__add(&scan->bad_features, what, path, offset);
}

void session_scan__stop(struct session_scan *scan)
{
	scan->current->done = true;
}

int session_scan__report(const struct session_scan *scan)
{
	const struct scan_damage *bad = &scan->bad_records, *cut = &scan->cuts;
	const struct scan_damage *feature = &scan->bad_features;

	if (feature->count && !cut->count)
		pr_err("%s is %s at offset %#" PRIx64
		       ", in the description that follows the events.\n",
		       feature->path, feature->what, feature->offset);
	if (bad->count)
		pr_err("%s: skipped %" PRIu64 " corrupt record%s, the first at offset %#" PRIx64
		       ".\n",
		       bad->path, bad->count, bad->count > 1 ? "s" : "", bad->offset);
	if (cut->count)
		pr_err("%s is %s at offset %#" PRIx64 "; only what comes before that was read.\n",
		       cut->path, cut->what, cut->offset);
	if (cut->count > 1)
		pr_err("%" PRIu64 " of the directory's files are damaged in all.\n", cut->count);
	return bad->count || cut->count || feature->count ? -EBADMSG : 0;
}

static int scan__cut(struct session_scan *scan, const char *what, u64 offset)
{
	if (scan->current->done)
		return 0;
	scan->current->done = true;
	damage__add(&scan->cuts, what, scan->path, offset);
	return scan->cut(scan);
}

static void scan__show_progress(struct session_scan *scan, u64 more_bytes)
{
	u64 now_ms;

	scan->done_bytes += more_bytes;
	if (scan->progress_fd < 0)
		return;
	now_ms = rdclock() / NSEC_PER_MSEC;
	if (now_ms < scan->progress_due_ms)
		return;
	/* Work that is over within one period shows nothing. */
	if (scan->progress_due_ms) {
		dprintf(scan->progress_fd, "\rReading events: %" PRIu64 " MiB",
			scan->done_bytes >> 20);
		if (scan->total_bytes)
			dprintf(scan->progress_fd, ", %" PRIu64 "%%",
				scan->done_bytes * 100 / scan->total_bytes);
		scan->progress_shown = true;
	}
	scan->progress_due_ms = now_ms + PROGRESS_PERIOD_MS;
}

static u64 scan__u64(const struct session_scan *scan, const void *at)
{
	u64 value;

	memcpy(&value, at, sizeof(value));
	return scan->session->header.needs_swap ? bswap_64(value) : value;
}

static int buffer__alloc(struct scan_buffer *buffer)
{
	if (!buffer->data)
		buffer->data = malloc(BUFFER_SIZE);
	return buffer->data ? 0 : out_of_memory();
}

static void buffer__consume(struct scan_buffer *buffer, size_t size)
{
	buffer->size -= size;
	memmove(buffer->data, buffer->data + size, buffer->size);
}

static s64 scan__span(struct session_scan *scan, char *data, size_t size, u64 offset,
		      bool inflated);

static int scan__inflate(struct session_scan *scan, ZSTD_inBuffer in, u64 offset)
{
	struct scan_stream *stream = scan->current;
	struct scan_buffer *buffer = &stream->inflated;
	bool filled = false;

	if (!stream->zstd)
		stream->zstd = ZSTD_createDStream();
	if (!stream->zstd)
		return out_of_memory();
	if (buffer__alloc(buffer))
		return -ENOMEM;

	while ((in.pos < in.size || filled) && !stream->done && !session_done()) {
		ZSTD_outBuffer out = { buffer->data, BUFFER_SIZE, buffer->size };
		s64 used;

		if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &in)))
			return scan__cut(scan, "corrupt", offset);
		filled = out.pos == out.size;
		buffer->size = out.pos;
		used = scan__span(scan, buffer->data, buffer->size, offset, true);
		if (used < 0)
			return used;
		buffer__consume(buffer, used);
	}
	return 0;
}

static int scan__compressed(struct session_scan *scan, union perf_event *record, u64 offset)
{
	ZSTD_inBuffer in = { &record->header + 1, record->header.size - sizeof(record->header), 0 };
	bool transient = scan->transient;
	int err;

	if (record->header.type == RECORD_COMPRESSED2) {
		if (in.size < sizeof(u64) || scan__u64(scan, in.src) > in.size - sizeof(u64))
			return scan__cut(scan, "corrupt", offset);
		in.size = scan__u64(scan, in.src);
		in.src += sizeof(u64);
	}
	scan->transient = true;
	err = scan__inflate(scan, in, offset);
	scan->transient = transient;
	return err;
}

static noinline int scan__user_record(struct session_scan *scan, union perf_event *record,
				      u64 offset, bool inflated)
{
	switch (record->header.type) {
	case PERF_RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
		return inflated ? scan__cut(scan, "corrupt", offset) :
				  scan__compressed(scan, record, offset);
	case PERF_RECORD_FINISHED_ROUND:
		if (scan->nr_streams > 1)
			return 0;
		return scan->record(scan, record, offset) ?:
		       ordered_events__flush(&scan->session->ordered_events, OE_FLUSH__ROUND);
	case PERF_RECORD_AUXTRACE:
		if (inflated || record->header.size < sizeof(record->auxtrace))
			return scan__cut(scan, "corrupt", offset);
		scan->current->payload = scan__u64(scan, &record->auxtrace.size);
		return 0;
	default:
		return scan->record(scan, record, offset);
	}
}

static void stream__end_round(struct scan_stream *stream)
{
	stream->complete_ns = stream->round_ns;
	stream->round_ns = stream->newest_ns;
}

/* A recorder's thread drains its CPUs in ascending order, round after round. */
static void stream__follow_rounds(struct scan_stream *stream, const struct session_scan *scan)
{
	if (scan->cpu < stream->cpu)
		stream__end_round(stream);
	stream->cpu = scan->cpu;
	stream->newest_ns = max(stream->newest_ns, scan->time_ns);
}

static __always_inline s64 __scan__span(struct session_scan *scan, char *data, size_t size,
					u64 offset, bool inflated, bool swapped, bool directory)
{
	struct scan_stream *stream = scan->current;
	size_t at = 0;

	while (size - at >= sizeof(struct perf_event_header)) {
		union perf_event *record = (union perf_event *)(data + at);
		struct perf_event_header header = record->header;
		u64 where = inflated ? offset : offset + at;
		int err;

		if (swapped)
			perf_event_header__bswap(&header);
		session_scan__prefetch(data + at, header.size);
		if (unlikely(header.size < sizeof(header) || header.type - 1 >= RECORD_TYPE_LIMIT))
			return scan__cut(scan, "corrupt", where) ?: (s64)at;
		if (unlikely(header.size > size - at))
			break;
		if (swapped)
			record->header = header;
		at += header.size;

		if (likely(header.type < PERF_RECORD_USER_TYPE_START))
			err = scan->record(scan, record, where);
		else
			err = scan__user_record(scan, record, where, inflated);
		if (directory)
			stream__follow_rounds(stream, scan);
		if (unlikely(err == -EBADMSG))
			session_scan__bad_record(scan, scan->path, where);
		else if (unlikely(err))
			return err;
		/* The caller has to look at what such a record did. */
		if (unlikely(header.type >= PERF_RECORD_USER_TYPE_START) && !inflated)
			break;
		if (!swapped && !directory && scan->bulk && !scan->transient)
			at += scan->bulk(scan, data + at, size - at, offset + at);
	}
	stream->turn_bytes += at;
	return at;
}

/* Takes whole records from @data, and returns their size. Inflated ones all have one @offset. */
static s64 scan__span(struct session_scan *scan, char *data, size_t size, u64 offset, bool inflated)
{
	bool swapped = scan->session->header.needs_swap, directory = scan->nr_streams > 1;

	if (swapped || directory || inflated)
		return __scan__span(scan, data, size, offset, inflated, swapped, directory);
	return __scan__span(scan, data, size, offset, false, false, false);
}

/* Records or payload; 0 if the next record is not all there. */
static s64 scan__step(struct session_scan *scan, char *data, size_t size, u64 offset)
{
	u64 payload = min_t(u64, scan->current->payload, size);

	scan->current->payload -= payload;
	return payload ? (s64)payload : scan__span(scan, data, size, offset, false);
}

/* The stream ends at @offset, or with @partial, within the record there. */
static int scan__end_stream(struct session_scan *scan, u64 offset, bool partial)
{
	struct scan_stream *stream = scan->current;

	if (partial || stream->truncated || stream->payload || stream->inflated.size)
		return scan__cut(scan, "truncated", offset);
	stream->done = true;
	return 0;
}

static void scan__turn_to(struct session_scan *scan, struct scan_stream *stream)
{
	scan->current = stream;
	scan->path = stream->path;
	scan->time_ns = 0;
	scan->cpu = stream->cpu;
	stream->turn_bytes = 0;
}

/* Chooses the file that is furthest behind, and delivers what all have passed. */
static int scan__next_turn(struct session_scan *scan)
{
	struct perf_session *session = scan->session;
	struct scan_stream *next = scan->current;
	u32 nr_cpus = session->header.env.nr_cpus_online;

	/* A file for each CPU holds one ring, so any point in it ends a round. */
	if (next != scan->streams && nr_cpus && (u32)session->data->dir.nr >= nr_cpus)
		stream__end_round(next);
	for (u32 i = 0; i < scan->nr_streams; i++) {
		struct scan_stream *stream = &scan->streams[i];

		if (!stream->done && (next->done || stream->complete_ns < next->complete_ns))
			next = stream;
	}
	scan__turn_to(scan, next);

	/* A flush has a cost for each file, so let each have had about one turn. */
	if (scan->nr_streams == 1 || next->done || ++scan->nr_turns < scan->nr_streams)
		return 0;
	scan->nr_turns = 0;
	return ordered_events__flush_time(&session->ordered_events, next->complete_ns);
}

s64 session_scan__mapped(struct session_scan *scan, const char *path, u64 offset, char *data,
			 s64 size, u64 left)
{
	struct scan_stream *stream = scan->current;
	s64 used;
	int err = 0;

	if (path != stream->path)
		return 0;
	size = min_t(u64, size, left);
	used = scan__step(scan, data, min_t(s64, size, TURN_SIZE), offset);
	if (used < 0)
		return used;
	if (!used && !stream->done && (u64)size < left)
		return -EAGAIN;

	if (!used || (u64)used == left)
		err = scan__end_stream(scan, offset + used, !used);
	if (stream->done)
		used = left;
	scan__show_progress(scan, used);
	if (!err && (stream->done || stream->turn_bytes >= TURN_SIZE / 2))
		err = scan__next_turn(scan);
	return err ?: used;
}

/* The bytes that the record at the start of @buffer still lacks, as far as can be told. */
static size_t buffer__missing(const struct scan_buffer *buffer, bool swapped)
{
	const struct perf_event_header *header = (const void *)buffer->data;

	if (buffer->size < sizeof(*header))
		return sizeof(*header) - buffer->size;
	return (swapped ? bswap_16(header->size) : header->size) - buffer->size;
}

/* Takes all that is whole from @buffer, and moves @offset past it. */
static int scan__drain(struct session_scan *scan, struct scan_buffer *buffer, u64 *offset)
{
	size_t at = 0;
	s64 used;

	do {
		used = scan__step(scan, buffer->data + at, buffer->size - at, *offset + at);
		if (used < 0)
			return used;
		at += used;
	} while (used && !scan->current->done);

	buffer__consume(buffer, at);
	*offset += at;
	scan__show_progress(scan, at);
	return 0;
}

static int scan__read_pipe(struct session_scan *scan, struct scan_buffer *buffer)
{
	struct perf_session *session = scan->session;
	u64 offset = sizeof(struct perf_pipe_file_header);
	int fd = perf_data__fd(session->data), err = 0;

	/* Fewer switches between the two ends. It fails harmlessly on what is not a pipe. */
	fcntl(fd, F_SETPIPE_SZ, 1024 * 1024);
	scan->transient = true;
	while (!err && !scan->current->done && !session_done()) {
		/* The tool reads the tracing data from the descriptor: stay out of its way. */
		size_t size = scan->time_ns ? BUFFER_SIZE - buffer->size :
					      buffer__missing(buffer, session->header.needs_swap);
		ssize_t got = read(fd, buffer->data + buffer->size, size);

		if (got > 0) {
			buffer->size += got;
			err = scan__drain(scan, buffer, &offset);
			offset += scan->extra_bytes;
			scan->extra_bytes = 0;
		} else if (!got) {
			err = scan__end_stream(scan, offset, buffer->size);
		} else if (errno != EINTR) {
			pr_err("Cannot read %s: %m\n", scan->path);
			err = scan__cut(scan, "unreadable", offset);
		}
	}
	return err ?: ordered_events__flush(&session->ordered_events, OE_FLUSH__FINAL);
}

static int scan__pipe(struct session_scan *scan)
{
	struct scan_buffer buffer = {};
	int err = buffer__alloc(&buffer) ?: scan__read_pipe(scan, &buffer);

	free(buffer.data);
	return err;
}

static int scan__files(struct session_scan *scan)
{
	struct perf_header *header = &scan->session->header;
	struct perf_data *data = scan->session->data;
	u64 room = data->file.size - min_t(u64, data->file.size, header->data_offset);
	u64 promised = header->data_size;
	int err;

	scan->streams->truncated = promised > room;
	scan->total_bytes = min(promised, room);
	if (!scan->total_bytes)
		return scan__end_stream(scan, data->file.size, false);

	/* Touching a mapping past the end of its file would be fatal. */
	header->data_size = scan->total_bytes;
	for (u32 i = 1; i < scan->nr_streams; i++) {
		scan->streams[i].path = data->dir.files[i - 1].path;
		scan->streams[i].done = !data->dir.files[i - 1].size;
		scan->total_bytes += data->dir.files[i - 1].size;
	}
	err = perf_session__process_events(scan->session);
	header->data_size = promised;
	return err;
}

int session_scan__process(struct session_scan *scan, struct perf_session *session)
{
	struct perf_data *data = session->data;
	int err;

	scan->session = session;
	scan->nr_streams = 1 + (perf_data__is_dir(data) ? data->dir.nr : 0);
	scan->streams = calloc(scan->nr_streams, sizeof(*scan->streams));
	if (!scan->streams)
		return out_of_memory();
	scan->streams->path = data->file.path ?: "standard input";
	scan->total_bytes = data->file.size;
	scan__turn_to(scan, scan->streams);

	err = perf_data__is_pipe(data) ? scan__pipe(scan) : scan__files(scan);

	if (scan->progress_shown)
		dprintf(scan->progress_fd, "\r\033[K");
	ordered_events__free(&session->ordered_events);
	for (u32 i = 0; i < scan->nr_streams; i++) {
		ZSTD_freeDStream(scan->streams[i].zstd);
		free(scan->streams[i].inflated.data);
	}
	zfree(&scan->streams);
	return err;
}
