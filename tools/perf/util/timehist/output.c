// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "output.h"

/* Large enough to hide the system call, small enough to stay in the second-level cache. */
#define OUTPUT_SIZE	(4 * OUTPUT_RESERVE_MAX)

char output_digits[1000][4];

__attribute__((constructor)) static void output__init_digits(void)
{
	for (int i = 0; i < 1000; i++) {
		output_digits[i][0] = '0' + i / 100;
		output_digits[i][1] = '0' + i / 10 % 10;
		output_digits[i][2] = '0' + i % 10;
		output_digits[i][3] = (i < 100) + (i < 10);
	}
}

char *put_large(char *pos, u64 value)
{
	u32 low = value % 1000000;

	pos = put_u64(pos, value / 1000000);
	return put_3_digits(put_3_digits(pos, low / 1000), low % 1000);
}

void output__fail(struct output *out, int err)
{
	if (!err || out->err)
		return;
	out->err = err;
	if (err != -EPIPE)
		pr_err("Cannot write to %s: %s\n", out->name, strerror(-err));
}

static int output__write_fd(struct output *out, const void *data, size_t size)
{
	return writen(out->fd, data, size) < 0 ? -errno : 0;
}

static int output__write_gz(struct output *out, const void *data, size_t size)
{
	errno = 0;
	return gzwrite(out->gz, data, size) > 0 ? 0 : -(errno ?: EIO);
}

static int output__open_gz(struct output *out)
{
	int fd = dup(out->fd);

	if (fd < 0)
		return -errno;
	/* The fastest level: at the default, compressing takes ten times the rest. */
	out->gz = gzdopen(fd, "wb1");
	if (!out->gz) {
		close(fd);
		return -ENOMEM;
	}
	gzbuffer(out->gz, OUTPUT_SIZE);
	out->write = output__write_gz;
	return 0;
}

bool output__is_gzip_name(const char *name)
{
	const char *suffix = strrchr(name, '.');

	return suffix && !strcasecmp(suffix, ".gz");
}

int output__init(struct output *out, int fd, const char *name)
{
	*out = (struct output) {
		.buf = malloc(OUTPUT_SIZE),
		.write = output__write_fd,
		.fd = fd,
		.name = name,
	};
	if (!out->buf) {
		output__fail(out, -ENOMEM);
		return out->err;
	}
	out->pos = out->buf;
	out->end = out->buf + OUTPUT_SIZE;
	if (output__is_gzip_name(name))
		output__fail(out, output__open_gz(out));
	if (out->err)
		zfree(&out->buf);
	return out->err;
}

/* Sends the buffer up to @end, and keeps the rest. */
static void output__send(struct output *out, char *end)
{
	size_t rest = out->pos - end;

	if (!out->err && end != out->buf)
		output__fail(out, out->write(out, out->buf, end - out->buf));
	memmove(out->buf, end, rest);
	out->pos = out->buf + rest;
}

void output__make_room(struct output *out)
{
	char *newline = out->whole_lines ? memrchr(out->buf, '\n', out->pos - out->buf) : NULL;

	if (newline && out->pos - newline < OUTPUT_SIZE - OUTPUT_RESERVE_MAX)
		output__send(out, newline + 1);
	else
		output__send(out, out->pos);
}

int output__flush(struct output *out)
{
	output__send(out, out->pos);
	return out->err;
}

int output__exit(struct output *out)
{
	if (!out->buf)
		return out->err;
	output__flush(out);
	errno = 0;
	if (out->gz && gzclose(out->gz) != Z_OK)
		output__fail(out, -(errno ?: EIO));
	out->gz = NULL;
	zfree(&out->buf);
	return out->err;
}

void output__write_long(struct output *out, const void *data, size_t size)
{
	while (size) {
		size_t part = min_t(size_t, size, OUTPUT_RESERVE_MAX);

		output__commit(out, mempcpy(output__reserve(out, part), data, part));
		data += part;
		size -= part;
	}
}

void output__u64(struct output *out, u64 value)
{
	output__commit(out, put_u64(output__reserve(out, PUT_NUMBER_MAX), value));
}

void output__s64(struct output *out, s64 value)
{
	output__commit(out, put_s64(output__reserve(out, PUT_NUMBER_MAX), value));
}

/* Writes and frees @text, which is NULL if there was no memory for it. */
static void output__give(struct output *out, char *text)
{
	if (text)
		output__str(out, text);
	else
		output__fail(out, -ENOMEM);
	free(text);
}

void output__escaped(struct output *out, enum escape_style style, const char *text)
{
	size_t len = strlen(text);
	char *pos;

	if (ESCAPE_SIZE(len) > OUTPUT_RESERVE_MAX) {
		output__give(out, escape__strdup(style, text));
		return;
	}
	pos = output__reserve(out, ESCAPE_SIZE(len));
	output__commit(out, pos + escape__write(pos, style, text, len));
}

void output__printf(struct output *out, const char *format, ...)
{
	size_t room = out->end - out->pos;
	va_list args;
	char *text;
	int len;

	va_start(args, format);
	len = vsnprintf(out->pos, room, format, args);
	va_end(args);
	if (len >= 0 && (size_t)len < room) {
		out->pos += len;
		return;
	}
	va_start(args, format);
	len = vasprintf(&text, format, args);
	va_end(args);
	output__give(out, len < 0 ? NULL : text);
}
