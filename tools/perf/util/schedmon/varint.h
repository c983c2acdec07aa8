/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Streams of LEB128 numbers and counted strings. A failure is remembered, so a
 * caller checks once, after all that it wanted to put or get.
 */
#ifndef __PERF_SCHEDMON_VARINT_H
#define __PERF_SCHEDMON_VARINT_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <linux/compiler.h>
#include <linux/types.h>
#include "util/timehist/array.h"

#define VARINT_MAX_BYTES 10

/* All zeroes is an empty one. */
struct varint_writer {
	u8	*data;
	size_t	size;
	size_t	allocated;
	bool	failed;
};

struct varint_reader {
	const u8	*at;
	const u8	*end;
	bool		failed;
};

/* Where the next @size bytes can go, or NULL. */
static inline u8 *varint_writer__reserve(struct varint_writer *writer, size_t size)
{
	if (unlikely(array__reach(writer->data, writer->allocated, writer->size + size))) {
		writer->failed = true;
		return NULL;
	}
	return writer->data + writer->size;
}

static inline void varint_writer__bytes(struct varint_writer *writer, const void *from, size_t size)
{
	u8 *to = varint_writer__reserve(writer, size);

	if (to && size) {
		memcpy(to, from, size);
		writer->size += size;
	}
}

static inline void varint_writer__put(struct varint_writer *writer, u64 value)
{
	u8 *to = varint_writer__reserve(writer, VARINT_MAX_BYTES);

	if (!to)
		return;
	for (; value >= 0x80; value >>= 7)
		*to++ = value | 0x80;
	*to++ = value;
	writer->size = to - writer->data;
}

static inline void varint_writer__signed(struct varint_writer *writer, s64 value)
{
	varint_writer__put(writer, (u64)value << 1 ^ (u64)(value >> 63));
}

static inline void varint_writer__string(struct varint_writer *writer, const void *from,
					 size_t size)
{
	varint_writer__put(writer, size);
	varint_writer__bytes(writer, from, size);
}

static inline u64 varint_reader__get(struct varint_reader *reader)
{
	u64 value = 0;

	for (int shift = 0; shift < 64 && reader->at < reader->end; shift += 7) {
		u8 byte = *reader->at++;

		value |= (u64)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	reader->failed = true;
	return 0;
}

/* Fails, and returns 0, unless the number is below @limit. */
static inline u64 varint_reader__below(struct varint_reader *reader, u64 limit)
{
	u64 value = varint_reader__get(reader);

	reader->failed |= value >= limit;
	return value < limit ? value : 0;
}

static inline s64 varint_reader__signed(struct varint_reader *reader)
{
	u64 value = varint_reader__get(reader);

	return value >> 1 ^ -(value & 1);
}

/* NULL if there are not that many. */
static inline const u8 *varint_reader__bytes(struct varint_reader *reader, size_t size)
{
	if (size > (size_t)(reader->end - reader->at)) {
		reader->failed = true;
		return NULL;
	}
	reader->at += size;
	return reader->at - size;
}

/* Copies a string of fewer than @size bytes, pads it with NULs, and returns its length. */
static inline size_t varint_reader__string(struct varint_reader *reader, void *to, size_t size)
{
	size_t len = varint_reader__below(reader, size);
	const u8 *from = varint_reader__bytes(reader, len);

	memset(to, 0, size);
	if (!from)
		return 0;
	memcpy(to, from, len);
	return len;
}

#endif /* __PERF_SCHEDMON_VARINT_H */
