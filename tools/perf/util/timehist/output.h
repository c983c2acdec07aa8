/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Buffered output that costs a few nanoseconds a field. The first error sticks
 * in ->err and later output is thrown away, so writers need not check each call.
 * It is reported once, unless it is -EPIPE.
 */
#ifndef __PERF_TIMEHIST_OUTPUT_H
#define __PERF_TIMEHIST_OUTPUT_H

#include <stdbool.h>
#include <string.h>
#include <linux/compiler.h>
#include <linux/types.h>
#include "escape.h"

/* The most that can be reserved at once. */
#define OUTPUT_RESERVE_MAX	(32 * 1024)

struct output {
	char		*pos;
	char		*end;
	char		*buf;
	/* Takes all of @data, or returns a negative errno. The owner may replace it. */
	int		(*write)(struct output *out, const void *data, size_t size);
	/* Makes a full buffer go out only up to its last newline, so ->write may drop lines. */
	bool		whole_lines;
	int		err;
	int		fd;
	const char	*name;
	struct gzFile_s	*gz;
};

bool output__is_gzip_name(const char *name);

/* @name is for messages; if it ends in ".gz", the output is compressed. @fd stays the caller's. */
int output__init(struct output *out, int fd, const char *name);
/* Both return ->err. output__exit() flushes, and also takes an output that is all zeroes. */
int output__flush(struct output *out);
int output__exit(struct output *out);

/* Fails the output with @err, unless that is 0. */
void output__fail(struct output *out, int err);

void output__make_room(struct output *out);

/* Room for @size bytes. Fill some, then pass their end to output__commit(). */
static inline char *output__reserve(struct output *out, size_t size)
{
	if (unlikely((size_t)(out->end - out->pos) < size))
		output__make_room(out);
	return out->pos;
}

static inline void output__commit(struct output *out, char *end)
{
	out->pos = end;
}

void output__write_long(struct output *out, const void *data, size_t size);

static inline void output__write(struct output *out, const void *data, size_t size)
{
	if (likely((size_t)(out->end - out->pos) >= size))
		out->pos = mempcpy(out->pos, data, size);
	else
		output__write_long(out, data, size);
}

static inline void output__str(struct output *out, const char *text)
{
	output__write(out, text, strlen(text));
}

static inline void output__char(struct output *out, char c)
{
	output__write(out, &c, 1);
}

void output__u64(struct output *out, u64 value);
void output__s64(struct output *out, s64 value);
void output__escaped(struct output *out, enum escape_style style, const char *text);
void output__printf(struct output *out, const char *format, ...) __printf(2, 3);

/* The put_ functions write to reserved room, and return the end of what they wrote. */
#define put_literal(pos, text) ((char *)mempcpy(pos, "" text, sizeof(text) - 1))

/* Room for any number, and for the bytes past its end that may be scribbled on. */
#define PUT_NUMBER_MAX	32

/* For each number below 1000: its three digits, then how many are leading zeroes (at most 2). */
extern char output_digits[1000][4];

static __always_inline char *put_3_digits(char *pos, u32 value)
{
	memcpy(pos, output_digits[value], 4);
	return pos + 3;
}

static __always_inline char *put_below_1000(char *pos, u32 value)
{
	size_t zeroes = (u8)output_digits[value][3];

	memcpy(pos, (const char *)output_digits + 4 * value + zeroes, 4);
	return pos + 3 - zeroes;
}

char *put_large(char *pos, u64 value);

static __always_inline char *put_u64(char *pos, u64 value)
{
	if (value < 1000)
		return put_below_1000(pos, value);
	if (value < 1000000)
		return put_3_digits(put_below_1000(pos, (u32)value / 1000), (u32)value % 1000);
	return put_large(pos, value);
}

static __always_inline char *put_s64(char *pos, s64 value)
{
	*pos = '-';
	return value < 0 ? put_u64(pos + 1, -(u64)value) : put_u64(pos, value);
}

#endif /* __PERF_TIMEHIST_OUTPUT_H */
