// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <internal/lib.h>
#include <linux/bitmap.h>
#include <linux/kernel.h>
#include <linux/stringify.h>
#include <perf/event.h>
#include "util/env.h"
#include "util/header.h"
#include "util/util.h"
#include "data-header.h"
#include "data-note.h"
#include "data-writer.h"
#include "source.h"

/* "PERFILE2" in little-endian order; readers tell our byte order by it. */
#define MAGIC	0x32454c4946524550ULL

#define LONG_BYTES	__stringify(__SIZEOF_LONG__)

/* Bytes being put together in memory. An error sticks until blob__finish(). */
struct blob {
	FILE	*stream;
	char	*bytes;
	size_t	size;
	bool	failed;
};

static void blob__start(struct blob *blob)
{
	*blob = (struct blob) {};
	blob->stream = open_memstream(&blob->bytes, &blob->size);
	blob->failed = !blob->stream;
}

/* The caller frees ->bytes either way. */
static bool blob__finish(struct blob *blob)
{
	if (blob->stream && fclose(blob->stream))
		blob->failed = true;
	return !blob->failed;
}

static void put(struct blob *blob, const void *bytes, size_t size)
{
	if (!blob->failed && size && fwrite(bytes, size, 1, blob->stream) != 1)
		blob->failed = true;
}

static void put_u32(struct blob *blob, u32 value)
{
	put(blob, &value, sizeof(value));
}

static void put_u64(struct blob *blob, u64 value)
{
	put(blob, &value, sizeof(value));
}

static void put_terminated(struct blob *blob, const char *text)
{
	put(blob, text, strlen(text) + 1);
}

static void put_padded(struct blob *blob, const void *bytes, size_t size)
{
	static const u64 zero;

	put(blob, bytes, size);
	put(blob, &zero, PERF_ALIGN(size, sizeof(u64)) - size);
}

static void put_string(struct blob *blob, const char *text)
{
	size_t size = strlen(text) + 1;

	put_u32(blob, PERF_ALIGN(size, sizeof(u64)));
	put_padded(blob, text, size);
}

static void put_text_file(struct blob *blob, const char *text)
{
	put_u64(blob, strlen(text));
	put(blob, text, strlen(text));
}

/* Whether the event at @index has a format, and is the first with that one. */
static bool brings_format(const struct data_header *header, u32 index)
{
	const struct data_header_event *events = header->events;

	for (u32 i = 0; i < index; i++) {
		if (events[i].format && events[i].attr.config == events[index].attr.config)
			return false;
	}
	return events[index].format;
}

/* A feature that does not apply puts nothing. */
static void put_tracing_data(struct blob *blob, const struct data_header *header)
{
	const u8 layout[] = { host_is_bigendian(), sizeof(long) };
	u32 nr_formats = 0;

	for (u32 i = 0; i < header->nr_events; i++)
		nr_formats += brings_format(header, i);
	if (!nr_formats)
		return;

	put_terminated(blob, "\027\010\104tracing0.6");
	put(blob, layout, sizeof(layout));
	put_u32(blob, page_size);
	/* These two describe ftrace's own ring. Readers take only the size of a long from them. */
	put_terminated(blob, "header_page");
	put_text_file(blob, "\tfield: u64 timestamp;\toffset:0;\tsize:8;\n"
			    "\tfield: long commit;\toffset:8;\tsize:" LONG_BYTES ";\n");
	put_terminated(blob, "header_event");
	put_text_file(blob, "");
	put_u32(blob, 0);	/* formats of the ftrace system */

	/* A system may be listed more than once. */
	put_u32(blob, nr_formats);
	for (u32 i = 0; i < header->nr_events; i++) {
		if (!brings_format(header, i))
			continue;
		put_terminated(blob, header->events[i].system);
		put_u32(blob, 1);
		put_text_file(blob, header->events[i].format);
	}

	put_u32(blob, 0);	/* kallsyms */
	put_u32(blob, 0);	/* printk formats */
	put_u64(blob, 0);	/* saved command lines */
}

static void put_hostname(struct blob *blob, const struct data_header *header)
{
	if (header->info->hostname)
		put_string(blob, header->info->hostname);
}

static void put_release(struct blob *blob, const struct data_header *header)
{
	if (header->info->release)
		put_string(blob, header->info->release);
}

static void put_version(struct blob *blob, const struct data_header *header __maybe_unused)
{
	put_string(blob, perf_version_string);
}

static void put_arch(struct blob *blob, const struct data_header *header __maybe_unused)
{
	struct utsname names;

	if (!uname(&names))
		put_string(blob, names.machine);
}

static void put_nr_cpus(struct blob *blob, const struct data_header *header)
{
	if (!header->info->nr_cpus)
		return;
	put_u32(blob, header->info->nr_cpus);
	put_u32(blob, header->info->nr_cpus_online ?: header->info->nr_cpus);
}

static void put_cmdline(struct blob *blob, const struct data_header *header)
{
	char *words[DATA_NOTE_MAX_WORDS];
	int nr = data_note__write(header->info, words);

	blob->failed |= nr < 0;
	put_u32(blob, nr);
	for (int i = 0; i < nr; i++) {
		put_string(blob, words[i]);
		free(words[i]);
	}
}

static void put_event_names(struct blob *blob, const struct data_header *header)
{
	put_u32(blob, header->nr_events);
	put_u32(blob, sizeof(struct perf_event_attr));
	for (u32 i = 0; i < header->nr_events; i++) {
		put(blob, &header->events[i].attr, sizeof(struct perf_event_attr));
		put_u32(blob, 1);
		put_string(blob, header->events[i].name);
		put_u64(blob, data_header__id(i));
	}
}

static void put_sample_time(struct blob *blob, const struct data_header *header)
{
	if (!header->last_sample_ns)
		return;
	put_u64(blob, header->first_sample_ns);
	put_u64(blob, header->last_sample_ns);
}

static void put_compression(struct blob *blob, const struct data_header *header)
{
	if (!header->unpacked_record_bytes)
		return;
	put_u32(blob, 0);	/* version */
	put_u32(blob, PERF_COMP_ZSTD);
	put_u32(blob, DATA_HEADER_ZSTD_LEVEL);
	put_u32(blob, header->data_bytes ? header->unpacked_bytes / header->data_bytes : 0);
	put_u32(blob, header->unpacked_record_bytes);
}

static void put_clock(struct blob *blob, const struct data_header *header)
{
	if (!header->info->wall_ns)
		return;
	put_u32(blob, 1);	/* version */
	put_u32(blob, CLOCK_MONOTONIC);
	put_u64(blob, header->info->wall_ns);
	put_u64(blob, header->info->clock_ns);
}

/* In ascending order, which is that of a file's sections. */
static const struct {
	u32	id;
	void	(*put)(struct blob *blob, const struct data_header *header);
} features[] = {
	{ HEADER_TRACING_DATA,	put_tracing_data },
	{ HEADER_HOSTNAME,	put_hostname },
	{ HEADER_OSRELEASE,	put_release },
	{ HEADER_VERSION,	put_version },
	{ HEADER_ARCH,		put_arch },
	{ HEADER_NRCPUS,	put_nr_cpus },
	{ HEADER_CMDLINE,	put_cmdline },
	{ HEADER_EVENT_DESC,	put_event_names },
	{ HEADER_SAMPLE_TIME,	put_sample_time },
	{ HEADER_COMPRESSED,	put_compression },
	{ HEADER_CLOCK_DATA,	put_clock },
};

#define NR_FEATURES	ARRAY_SIZE(features)

static void put_record_header(struct blob *blob, u32 type, size_t payload_bytes)
{
	struct perf_event_header header = { .type = type, .size = sizeof(header) + payload_bytes };

	put(blob, &header, sizeof(header));
}

static void put_pipe_event(struct blob *blob, const struct data_header_event *event, u64 id)
{
	size_t name_bytes = strlen(event->name) + 1;

	put_record_header(blob, PERF_RECORD_HEADER_ATTR, sizeof(event->attr) + sizeof(id));
	put(blob, &event->attr, sizeof(event->attr));
	put_u64(blob, id);

	put_record_header(blob, PERF_RECORD_EVENT_UPDATE,
			  2 * sizeof(u64) + PERF_ALIGN(name_bytes, sizeof(u64)));
	put_u64(blob, PERF_EVENT_UPDATE__NAME);
	put_u64(blob, id);
	put_padded(blob, event->name, name_bytes);
}

static void put_pipe_feature(struct blob *blob, u32 id, const struct blob *section)
{
	size_t padded_bytes = PERF_ALIGN(section->size, sizeof(u64));

	if (id == HEADER_TRACING_DATA) {
		/* This one follows its record, instead of being part of it. */
		put_record_header(blob, PERF_RECORD_HEADER_TRACING_DATA, 2 * sizeof(u32));
		put_u32(blob, padded_bytes);
		put_u32(blob, 0);
	} else {
		put_record_header(blob, PERF_RECORD_HEADER_FEATURE, sizeof(u64) + padded_bytes);
		put_u64(blob, id);
	}
	put_padded(blob, section->bytes, section->size);
}

static void put_pipe(struct blob *blob, const struct data_header *header,
		     const struct blob *sections)
{
	put_u64(blob, MAGIC);
	put_u64(blob, sizeof(struct perf_pipe_file_header));
	for (u32 i = 0; i < header->nr_events; i++)
		put_pipe_event(blob, &header->events[i], data_header__id(i));

	for (size_t i = 0; i < NR_FEATURES; i++) {
		/* The names are out already, and might not fit one record. */
		if (sections[i].size && features[i].id != HEADER_EVENT_DESC)
			put_pipe_feature(blob, features[i].id, &sections[i]);
	}
}

/* The fixed header, an id for each event, an attr for each event, the data. */
static struct perf_file_header file_layout(const struct data_header *header)
{
	struct perf_file_header layout = {
		.magic = MAGIC,
		.size = sizeof(layout),
		.attr_size = sizeof(struct perf_event_attr) + sizeof(struct perf_file_section),
		.attrs.offset = sizeof(layout) + header->nr_events * sizeof(u64),
		.data.size = header->data_bytes,
	};

	layout.attrs.size = header->nr_events * layout.attr_size;
	layout.data.offset = layout.attrs.offset + layout.attrs.size;
	return layout;
}

static void put_file_start(struct blob *blob, const struct data_header *header,
			   const struct blob *sections)
{
	struct perf_file_header layout = file_layout(header);

	for (size_t i = 0; i < NR_FEATURES; i++) {
		if (sections[i].size)
			__set_bit(features[i].id, layout.adds_features);
	}
	put(blob, &layout, sizeof(layout));

	for (u32 i = 0; i < header->nr_events; i++)
		put_u64(blob, data_header__id(i));
	for (u32 i = 0; i < header->nr_events; i++) {
		put(blob, &header->events[i].attr, sizeof(struct perf_event_attr));
		put_u64(blob, sizeof(layout) + i * sizeof(u64));
		put_u64(blob, sizeof(u64));
	}
}

/* The offset and size of each section, then the sections. */
static void put_file_end(struct blob *blob, const struct data_header *header,
			 const struct blob *sections)
{
	u64 offset = file_layout(header).data.offset + header->data_bytes;

	for (size_t i = 0; i < NR_FEATURES; i++)
		offset += sections[i].size ? sizeof(struct perf_file_section) : 0;

	for (size_t i = 0; i < NR_FEATURES; i++) {
		if (!sections[i].size)
			continue;
		put_u64(blob, offset);
		put_u64(blob, sections[i].size);
		offset += sections[i].size;
	}
	for (size_t i = 0; i < NR_FEATURES; i++)
		put(blob, sections[i].bytes, sections[i].size);
}

char *data_header__build(const struct data_header *header, enum data_header_part part,
			 size_t *size)
{
	struct blob blob, sections[NR_FEATURES];

	blob__start(&blob);
	for (size_t i = 0; i < NR_FEATURES; i++) {
		blob__start(&sections[i]);
		features[i].put(&sections[i], header);
		blob.failed |= !blob__finish(&sections[i]);
	}

	if (part == DATA_HEADER__PIPE)
		put_pipe(&blob, header, sections);
	else if (part == DATA_HEADER__FILE_START)
		put_file_start(&blob, header, sections);
	else
		put_file_end(&blob, header, sections);

	for (size_t i = 0; i < NR_FEATURES; i++)
		free(sections[i].bytes);
	if (!blob__finish(&blob)) {
		free(blob.bytes);
		return NULL;
	}
	*size = blob.size;
	return blob.bytes;
}

int data_header__add(struct data_header *header, const struct data_event *event)
{
	struct data_header_event *copy;

	copy = reallocarray(header->events, header->nr_events + 1, sizeof(*copy));
	if (!copy)
		return -ENOMEM;
	header->events = copy;

	copy += header->nr_events++;
	*copy = (struct data_header_event) { .attr = *event->attr, .name = strdup(event->name) };
	copy->attr.size = sizeof(copy->attr);
	/* Readers refuse a file whose events differ in this. */
	copy->attr.sample_id_all = 1;
	if (event->format) {
		copy->system = strdup(event->system);
		copy->format = strdup(event->format);
		if (!copy->system || !copy->format)
			return -ENOMEM;
	}
	return copy->name ? (int)header->nr_events - 1 : -ENOMEM;
}

void data_header__exit(struct data_header *header)
{
	for (u32 i = 0; i < header->nr_events; i++) {
		free(header->events[i].name);
		free(header->events[i].system);
		free(header->events[i].format);
	}
	free(header->events);
}
