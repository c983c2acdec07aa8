// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <linux/bitmap.h>
#include "build-id.h"
#include "data.h"
#include "debug.h"
#include "evsel.h"
#include "header.h"
#include "memswap.h"
#include "session.h"
#include "session-check.h"
#include "session-cursor.h"
#include "session-scan.h"
#include "tool.h"

static bool skip_string(struct header_cursor *cursor)
{
	u64 size;
	const char *text = header_cursor__block(cursor, sizeof(u32), &size);

	return text && memchr(text, 0, size);
}

static bool skip_strings(struct header_cursor *cursor)
{
	u64 nr;

	if (!header_cursor__number(cursor, sizeof(u32), &nr))
		return false;
	while (nr && skip_string(cursor))
		nr--;
	return !nr;
}

static bool skip_build_id(struct header_cursor *cursor)
{
	struct perf_record_header_build_id entry;
	const char *bytes = header_cursor__take(cursor, sizeof(entry));
	size_t name_size;

	if (!bytes)
		return false;
	memcpy(&entry, bytes, sizeof(entry));
	if (cursor->swapped)
		perf_event_header__bswap(&entry.header);
	if (entry.header.misc & PERF_RECORD_MISC_BUILD_ID_SIZE && entry.size > BUILD_ID_SIZE)
		return false;
	name_size = entry.header.size - sizeof(entry);
	bytes = header_cursor__take(cursor, name_size);
	return bytes && name_size <= PATH_MAX && memchr(bytes, 0, name_size);
}

bool session_check__wants(u64 feature)
{
	return feature == HEADER_TRACING_DATA || feature == HEADER_BUILD_ID ||
	       feature == HEADER_HOSTNAME || feature == HEADER_OSRELEASE ||
	       feature == HEADER_ARCH || feature == HEADER_NRCPUS || feature == HEADER_CMDLINE ||
	       feature == HEADER_DIR_FORMAT || feature == HEADER_CLOCK_DATA;
}

bool session_check__feature(u64 feature, const void *data, size_t size, bool swapped)
{
	struct header_cursor cursor = { data, size, swapped };
	u64 version;

	switch (feature) {
	case HEADER_HOSTNAME:
	case HEADER_OSRELEASE:
	case HEADER_ARCH:
		return skip_string(&cursor);
	case HEADER_CMDLINE:
		return skip_strings(&cursor);
	case HEADER_DIR_FORMAT:
		return header_cursor__number(&cursor, sizeof(u64), &version) &&
		       version == PERF_DIR_VERSION;
	case HEADER_BUILD_ID:
		while (cursor.left) {
			if (!skip_build_id(&cursor))
				return false;
		}
		return true;
	default:
		return true;
	}
}

bool perf_session__has_scan(const struct perf_session *session)
{
	return session->tool && session->tool->scan;
}

static bool section__within(const struct perf_file_section *section, u64 size)
{
	return section->offset <= size && section->size <= size - section->offset;
}

/* The tracing data is checked by parsing it. */
static bool section__is_sound(const struct perf_file_section *section, int feature, int fd,
			      struct perf_session *session)
{
	size_t size = section->size;
	char *data = section->size > SESSION_MAX_FEATURE_BYTES ? NULL : malloc(size + 1);
	bool sound = data && pread(fd, data, size, section->offset) == (ssize_t)size;

	if (sound && feature == HEADER_TRACING_DATA)
		sound = perf_session__parse_formats(session, data, size);
	else if (sound)
		sound = session_check__feature(feature, data, size, session->header.needs_swap);
	free(data);
	return sound;
}

bool perf_header__skips_feature(struct perf_header *header, int feature,
				const struct perf_file_section *section, int fd)
{
	struct perf_session *session = container_of(header, struct perf_session, header);
	const char *path = session->data->file.path;
	struct stat st;

	if (!perf_session__has_scan(session))
		return false;
	if (fstat(fd, &st))
		return true;
	if (!section__within(section, st.st_size))
		session_scan__bad_feature(session->tool->scan, "truncated", path, st.st_size);
	else if (!session_check__wants(feature) ||
		 (feature == HEADER_DIR_FORMAT && !perf_data__is_dir(session->data)))
		return true;
	else if (!section__is_sound(section, feature, fd, session))
		session_scan__bad_feature(session->tool->scan, "corrupt", path, section->offset);
	else
		return feature == HEADER_TRACING_DATA;
	return true;
}

/* An attr, of the size that it states, and where its ids are: anywhere but among the records. */
static bool read_attr(const struct perf_data_file *file, const struct perf_file_header *header,
		      u64 offset, bool swapped, struct perf_event_attr *attr)
{
	struct perf_file_section ids;
	u64 attr_size = header->attr_size - sizeof(ids);

	if (pread(file->fd, attr, PERF_ATTR_SIZE_VER0, offset) != PERF_ATTR_SIZE_VER0 ||
	    pread(file->fd, &ids, sizeof(ids), offset + attr_size) != sizeof(ids))
		return false;
	if (swapped) {
		perf_event__attr_swap(attr);
		mem_bswap_64(&ids, sizeof(ids));
	}
	return (attr->size ?: PERF_ATTR_SIZE_VER0) == attr_size &&
	       section__within(&ids, ids.offset <= header->data.offset ? header->data.offset :
			       file->size);
}

/* Among several events, a record is matched with its own by an id that all have in one place. */
static bool evsel__goes_with(const struct evsel *evsel, const struct evsel *first)
{
	return evsel->id_pos >= 0 && evsel->is_pos >= 0 &&
	       evsel->id_pos == first->id_pos && evsel->is_pos == first->is_pos &&
	       evsel->core.attr.sample_id_all == first->core.attr.sample_id_all;
}

static int report_header(const struct perf_data_file *file, const char *what, u64 offset)
{
	pr_err("%s is %s at offset %#" PRIx64 ", before its first event.\n", file->path, what,
	       offset);
	return -EBADMSG;
}

static int check_attrs(const struct perf_data_file *file, const struct perf_file_header *header,
		       bool swapped)
{
	bool alone = header->attrs.size == header->attr_size;
	struct evsel first = {};

	for (u64 at = 0; at < header->attrs.size; at += header->attr_size) {
		struct evsel evsel = {};
		struct perf_event_attr *attr = &evsel.core.attr;
		bool sound = read_attr(file, header, header->attrs.offset + at, swapped, attr);

		evsel__calc_id_pos(&evsel);
		if (!at)
			first = evsel;
		if (!sound || (!alone && !evsel__goes_with(&evsel, &first)) ||
		    (attr->sample_type & PERF_SAMPLE_READ && !(attr->read_format & PERF_FORMAT_ID)))
			return report_header(file, "corrupt", header->attrs.offset + at);
	}
	return 0;
}

static bool sections_overlap(const struct perf_file_section *a, const struct perf_file_section *b)
{
	return a->offset <= b->offset ? a->size > b->offset - a->offset :
					b->size > a->offset - b->offset;
}

#define FIELD(name) offsetof(struct perf_file_header, name)

/* The offset of the first field of @header that cannot be right, or 0. */
static size_t find_bad_field(const struct perf_file_header *header)
{
	if (header->size != sizeof(*header) && header->size != FIELD(adds_features))
		return FIELD(size);
	if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perf_file_section))
		return FIELD(attr_size);
	if (header->attrs.offset < header->size || !header->attrs.size ||
	    header->attrs.size % header->attr_size)
		return FIELD(attrs);
	if (header->data.offset < header->size || sections_overlap(&header->attrs, &header->data))
		return FIELD(data);
	return 0;
}

int perf_session__check_header(struct perf_session *session)
{
	const struct perf_data_file *file = &session->data->file;
	struct perf_file_header header = {};
	struct perf_file_section features;
	bool swapped;

	if (!perf_session__has_scan(session))
		return 0;
	if (pread(file->fd, &header, sizeof(header), 0) < 0 || !is_perf_magic(header.magic)) {
		pr_err("%s is no perf recording, or is corrupt at offset 0.\n", file->path);
		return -EBADMSG;
	}
	if (file->size < sizeof(header))
		return report_header(file, "truncated", file->size);
	/* The oldest magic is the same in both byte orders. */
	swapped = header.size > UINT_MAX;
	if (swapped)
		mem_bswap_64(&header, FIELD(adds_features));

	if (find_bad_field(&header))
		return report_header(file, "corrupt", find_bad_field(&header));
	if (!section__within(&header.attrs, file->size) || header.data.offset > file->size)
		return report_header(file, "truncated", file->size);

	features.offset = header.data.offset + header.data.size;
	features.size = header.size < sizeof(header) ? 0 :
			bitmap_weight(header.adds_features, HEADER_FEAT_BITS) * sizeof(features);
	if (!session->data->unfinished && !section__within(&features, file->size))
		session_scan__bad_feature(session->tool->scan, "truncated", file->path, file->size);
	return check_attrs(file, &header, swapped);
}
