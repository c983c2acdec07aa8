// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <perf/event.h>
#include "util/header.h"
#include "check.h"
#include "recording.h"

#define COMMON_FIELDS	"common_type:2 common_flags:1 common_preempt_count:1 common_pid:4 "
#define FIRST_TYPE	300
#define FIRST_ID	7000
#define UNKNOWN_FEATURE	60
#define COMPRESSED2	83
#define FILE_HEADER_SIZE 104

/* The tests' recordings are small. */
struct bytes {
	char	data[32 * 1024];
	size_t	size;
	bool	big_endian;
};

struct recording {
	struct recording_options	options;
	u32				nr_events;
	struct bytes			records;
	struct bytes			formats;
	struct bytes			file;
};

struct field {
	char	name[32];
	bool	dynamic;
	u32	offset;
	u32	size;
};

static void put_at(struct bytes *bytes, size_t at, u64 value, size_t size)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		bytes->data[at + (bytes->big_endian ? size - 1 - i : i)] = value;
}

static void put_data(struct bytes *bytes, const void *data, size_t size)
{
	REQUIRE(size + 1024 <= sizeof(bytes->data) - bytes->size);
	memcpy(bytes->data + bytes->size, data, size);
	bytes->size += size;
}

static void put(struct bytes *bytes, u64 value, size_t size)
{
	put_data(bytes, &value, size);
	put_at(bytes, bytes->size - size, value, size);
}

static void put_string(struct bytes *bytes, const char *text)
{
	put_data(bytes, text, strlen(text) + 1);
}

static void pad(struct bytes *bytes, size_t start)
{
	bytes->size = start + PERF_ALIGN(bytes->size - start, sizeof(u64));
}

static size_t start_record(struct bytes *bytes, u32 type, u16 misc)
{
	put(bytes, type, 4);
	put(bytes, misc, 2);
	put(bytes, 0, 2);
	return bytes->size - sizeof(struct perf_event_header);
}

static void end_record(struct bytes *bytes, size_t start)
{
	put_at(bytes, start + offsetof(struct perf_event_header, size), bytes->size - start, 2);
}

/* Moves @field on to the next in @list. Start with zeroes. */
static bool field__next(struct field *field, const char **list)
{
	char size[8];
	int used;

	field->offset += field->size;
	if (sscanf(*list, " %31[^:]:%7s%n", field->name, size, &used) != 2)
		return false;
	*list += used;
	field->dynamic = !strcmp(size, "loc");
	field->size = field->dynamic ? sizeof(u32) : strtoul(size, NULL, 10);
	return true;
}

static u64 sample_type(const struct recording *recording)
{
	return recording->options.sample_type | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID |
	       PERF_SAMPLE_TIME | PERF_SAMPLE_RAW;
}

static void put_origin(struct recording *recording, struct recording_origin origin)
{
	put(&recording->records, origin.pid, 4);
	put(&recording->records, origin.tid, 4);
	put(&recording->records, origin.time_ns, 8);
	if (sample_type(recording) & PERF_SAMPLE_CPU) {
		put(&recording->records, origin.cpu, 4);
		put(&recording->records, 0, 4);
	}
}

static void find_value(char *value, const char *values, const char *name)
{
	for (const char *at = values; (at = strstr(at, name)); at++) {
		if ((at == values || at[-1] == ' ') &&
		    sscanf(at + strlen(name), "=%15s", value) == 1)
			return;
	}
}

/* Fills in the fields of @list after @field in the raw data at @raw, whose strings go last. */
static void fill_fields(struct bytes *bytes, size_t raw, struct field *field, const char *list,
			const char *values)
{
	while (field__next(field, &list)) {
		char value[16] = "";

		find_value(value, values, field->name);
		if (field->dynamic) {
			put_at(bytes, raw + field->offset,
			       (strlen(value) + 1) << 16 | (bytes->size - raw), 4);
			put_string(bytes, value);
		} else if (field->size == sizeof(value)) {
			memcpy(bytes->data + raw + field->offset, value, sizeof(value));
		} else if (value[0]) {
			put_at(bytes, raw + field->offset, strtoll(value, NULL, 0), field->size);
		}
	}
}

static void put_raw(struct bytes *bytes, u32 index, const char *fields, s32 tid, const char *values)
{
	size_t start = bytes->size, raw = start + sizeof(u32);
	struct field field = {};

	for (const char *list = fields; field__next(&field, &list);)
		;
	put(bytes, 0, 4);
	put(bytes, FIRST_TYPE + index, 2);
	put(bytes, 0, 2);
	put(bytes, tid, 4);
	bytes->size += field.offset;

	field = (struct field) {};
	fill_fields(bytes, raw, &field, COMMON_FIELDS, values);
	field.size = 0;
	fill_fields(bytes, raw, &field, fields, values);
	pad(bytes, start);
	put_at(bytes, start, bytes->size - raw, 4);
}

void recording__sample(struct recording *recording, struct recording_origin origin,
		       const char *name, const char *values)
{
	const struct recording_event *events = recording->options.events;
	struct bytes *bytes = &recording->records;
	size_t start = start_record(bytes, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL);
	u32 index = 0;

	while (strcmp(strchr(events[index].name, ':') + 1, name))
		index++;
	put(bytes, FIRST_ID + index, 8);
	put_origin(recording, origin);
	if (sample_type(recording) & PERF_SAMPLE_CALLCHAIN) {
		put(bytes, 2, 8);
		put(bytes, PERF_CONTEXT_USER, 8);
		put(bytes, 0x1000 + origin.time_ns, 8);
	}
	put_raw(bytes, index, events[index].fields, origin.tid, values);
	if (sample_type(recording) & PERF_SAMPLE_CGROUP)
		put(bytes, 9000 + origin.tid, 8);
	end_record(bytes, start);
}

void recording__record(struct recording *recording, struct recording_origin origin, u32 type,
		       u16 misc, const char *layout, ...)
{
	struct bytes *bytes = &recording->records;
	size_t start = start_record(bytes, type, misc);
	va_list args;

	va_start(args, layout);
	for (; *layout; layout++) {
		if (*layout == 's')
			put_string(bytes, va_arg(args, const char *));
		else
			put(bytes, va_arg(args, u64), *layout - '0');
	}
	va_end(args);
	pad(bytes, start);
	if (type < PERF_RECORD_USER_TYPE_START) {
		put_origin(recording, origin);
		put(bytes, origin.time_ns ? FIRST_ID : 0, 8);
	}
	end_record(bytes, start);
}

static void print_fields(FILE *out, struct field *field, const char *list)
{
	while (field__next(field, &list)) {
		const char *type = field->dynamic ? "__data_loc char[]" :
			field->size == 16 ? "char" : "int";

		if (field->name[0] != '-')
			fprintf(out, "\tfield:%s %s%s;\toffset:%u;\tsize:%u;\tsigned:1;\n", type,
				field->name, field->size == 16 ? "[16]" : "", field->offset,
				field->size);
	}
	field->size = 0;
	fputc('\n', out);
}

static void put_format(struct bytes *bytes, const struct recording_event *event, u32 index)
{
	const char *name = strchr(event->name, ':') + 1;
	char text[2048] = "";
	FILE *out = fmemopen(text, sizeof(text) - 1, "w");
	struct field field = {};

	REQUIRE(out);
	fprintf(out, "name: %s\nID: %u\nformat:\n", name, FIRST_TYPE + index);
	print_fields(out, &field, COMMON_FIELDS);
	print_fields(out, &field, event->fields);
	if (event->states)
		fprintf(out,
			"print fmt: \"%%s\", REC->prev_state ? %s(REC->prev_state, \"|\", %s) : \"R\"\n",
			"__print_flags", event->states);
	else
		fputs("print fmt: \"\"\n", out);
	fclose(out);

	put_data(bytes, event->name, name - 1 - event->name);
	put(bytes, 0, 1);
	put(bytes, 1, 4);
	put(bytes, strlen(text), 8);
	put_data(bytes, text, strlen(text));
}

static bool is_dummy(const struct recording_event *event)
{
	return !strcmp(event->name, "dummy");
}

/* Version 0.5 of trace-cmd's format, with each event in a system of its own. */
static void build_formats(struct recording *recording)
{
	static const char page[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n";
	struct bytes *bytes = &recording->formats;
	u32 nr = recording->nr_events - is_dummy(recording->options.events);

	put_string(bytes, "\027\010\104tracing0.5");
	put(bytes, bytes->big_endian, 1);
	put(bytes, sizeof(u64), 1);
	put(bytes, 4096, 4);
	put_string(bytes, "header_page");
	put(bytes, strlen(page), 8);
	put_data(bytes, page, strlen(page));
	put_string(bytes, "header_event");
	put(bytes, 0, 8);
	put(bytes, 0, 4);
	put(bytes, nr, 4);
	for (u32 i = 0; i < nr; i++)
		put_format(bytes, &recording->options.events[i], i);
	/* No kallsyms and no printk formats. */
	put(bytes, 0, 8);
	pad(bytes, 0);
}

static size_t attr_size(const struct recording *recording)
{
	return recording->options.newer ? sizeof(struct perf_event_attr) + 24 : PERF_ATTR_SIZE_VER1;
}

static void put_attr(struct recording *recording, u32 index)
{
	/* Bit fields: comm, enable_on_exec, sample_id_all and context_switch. */
	const int bits[] = { 9, recording->options.per_task ? 12 : 9, 18, 26 };
	bool dummy = is_dummy(&recording->options.events[index]);
	struct bytes *file = &recording->file;
	size_t start = file->size;
	u64 flags = 0;

	for (size_t i = 0; i < ARRAY_SIZE(bits) - !dummy; i++)
		flags |= 1ULL << (file->big_endian ? 63 - bits[i] : bits[i]);
	put(file, dummy ? PERF_TYPE_SOFTWARE : PERF_TYPE_TRACEPOINT, 4);
	put(file, attr_size(recording), 4);
	put(file, dummy ? PERF_COUNT_SW_DUMMY : FIRST_TYPE + index, 8);
	put(file, 1, 8);
	put(file, sample_type(recording), 8);
	put(file, 0, 8);
	put(file, flags, 8);
	file->size = start + attr_size(recording);
	if (recording->options.newer)
		put_at(file, file->size - 8, 0x1234, 8);
}

/* In pieces so small that the records inside straddle them. */
static void put_compressed(struct bytes *file, const struct bytes *records)
{
	char packed[sizeof(records->data)];
	size_t size = ZSTD_compress(packed, sizeof(packed), records->data, records->size, 1);

	REQUIRE(!ZSTD_isError(size));
	for (size_t at = 0; at < size; at += 61) {
		size_t start = start_record(file, COMPRESSED2, 0),
			piece = min_t(size_t, size - at, 61);

		put(file, piece, 8);
		put_data(file, packed + at, piece);
		pad(file, start);
		end_record(file, start);
	}
}

static void put_records(struct recording *recording)
{
	if (recording->options.newer)
		put_compressed(&recording->file, &recording->records);
	else
		put_data(&recording->file, recording->records.data, recording->records.size);
}

static void build_pipe(struct recording *recording)
{
	struct bytes *file = &recording->file;
	size_t start;

	put(file, 16, 8);
	for (u32 i = 0; i < recording->nr_events; i++) {
		start = start_record(file, PERF_RECORD_HEADER_ATTR, 0);
		put_attr(recording, i);
		put(file, FIRST_ID + i, 8);
		end_record(file, start);
	}
	if (recording->options.newer) {
		start = start_record(file, PERF_RECORD_HEADER_FEATURE, 0);
		put(file, UNKNOWN_FEATURE, 8);
		end_record(file, start);
	}
	start = start_record(file, PERF_RECORD_HEADER_TRACING_DATA, 0);
	put(file, recording->formats.size, 4);
	put(file, 0, 4);
	end_record(file, start);
	put_data(file, recording->formats.data, recording->formats.size);
	put_records(recording);
}

static size_t attrs_offset(const struct recording *recording)
{
	return FILE_HEADER_SIZE + recording->nr_events * sizeof(u64);
}

static size_t data_offset(const struct recording *recording)
{
	return attrs_offset(recording) + recording->nr_events * (attr_size(recording) + 16);
}

static void put_features(struct recording *recording)
{
	struct bytes *file = &recording->file;
	u32 nr = 2 + recording->options.newer;
	size_t at = file->size + nr * 16;

	put(file, at, 8);
	put(file, recording->formats.size, 8);
	/* The unknown feature has the host's name too. */
	for (u32 i = 1; i < nr; i++) {
		put(file, at + recording->formats.size, 8);
		put(file, 8, 8);
	}
	put_data(file, recording->formats.data, recording->formats.size);
	put(file, 4, 4);
	put_string(file, "box");
}

static void build_file(struct recording *recording)
{
	struct bytes *file = &recording->file;

	put(file, FILE_HEADER_SIZE, 8);
	put(file, attr_size(recording) + 16, 8);
	put(file, attrs_offset(recording), 8);
	put(file, data_offset(recording) - attrs_offset(recording), 8);
	put(file, data_offset(recording), 8);
	put_at(file, offsetof(struct perf_file_header, adds_features),
	       1 << HEADER_TRACING_DATA | 1 << HEADER_HOSTNAME |
	       (u64)recording->options.newer << UNKNOWN_FEATURE, 8);
	file->size = FILE_HEADER_SIZE;
	for (u32 i = 0; i < recording->nr_events; i++)
		put(file, FIRST_ID + i, 8);
	for (u32 i = 0; i < recording->nr_events; i++) {
		put_attr(recording, i);
		put(file, FILE_HEADER_SIZE + i * sizeof(u64), 8);
		put(file, sizeof(u64), 8);
	}
	put_records(recording);
	put_at(file, offsetof(struct perf_file_header, data.size),
	       file->size - data_offset(recording), 8);
	put_features(recording);
}

char *recording__finish(struct recording *recording, size_t *size)
{
	build_formats(recording);
	/* "PERFILE2" */
	put(&recording->file, 0x32454c4946524550ULL, 8);
	if (recording->options.pipe)
		build_pipe(recording);
	else
		build_file(recording);
	*size = recording->file.size;
	return recording->file.data;
}

size_t recording__offset(const struct recording *recording)
{
	return data_offset(recording) + recording->records.size;
}

struct recording *recording__new(const struct recording_options *options)
{
	struct recording *recording = zalloc(sizeof(*recording));
	bool big_endian = (__BYTE_ORDER == __BIG_ENDIAN) != options->swapped;

	REQUIRE(recording);
	recording->options = *options;
	while (recording->nr_events < RECORDING_MAX_EVENTS &&
	       options->events[recording->nr_events].name)
		recording->nr_events++;
	recording->records.big_endian = big_endian;
	recording->formats.big_endian = big_endian;
	recording->file.big_endian = big_endian;
	return recording;
}

void recording__delete(struct recording *recording)
{
	free(recording);
}
