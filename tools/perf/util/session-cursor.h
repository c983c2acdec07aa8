/* SPDX-License-Identifier: GPL-2.0 */
/* A place in untrusted bytes from a file's header. Nothing here reads past their end. */
#ifndef __PERF_SESSION_CURSOR_H
#define __PERF_SESSION_CURSOR_H

#include <byteswap.h>
#include <stdbool.h>
#include <string.h>
#include <linux/types.h>

struct header_cursor {
	const char	*at;
	size_t		left;
	bool		swapped;
};

/* The next @size bytes, or NULL. */
static inline const char *header_cursor__take(struct header_cursor *cursor, u64 size)
{
	if (size > cursor->left)
		return NULL;
	cursor->at += size;
	cursor->left -= size;
	return cursor->at - size;
}

/* A string that ends at its NUL, or NULL. */
static inline const char *header_cursor__string(struct header_cursor *cursor)
{
	return header_cursor__take(cursor, strnlen(cursor->at, cursor->left) + 1);
}

/* A number of @size bytes, 4 or 8. */
static inline bool header_cursor__number(struct header_cursor *cursor, size_t size, u64 *value)
{
	const char *bytes = header_cursor__take(cursor, size);
	u32 narrow;

	if (bytes && size == sizeof(narrow)) {
		memcpy(&narrow, bytes, size);
		*value = cursor->swapped ? bswap_32(narrow) : narrow;
	} else if (bytes) {
		memcpy(value, bytes, sizeof(*value));
		*value = cursor->swapped ? bswap_64(*value) : *value;
	}
	return bytes;
}

/* As many bytes as a number of @width bytes before them says, or NULL. */
static inline const char *header_cursor__block(struct header_cursor *cursor, size_t width,
					       u64 *size)
{
	return header_cursor__number(cursor, width, size) ? header_cursor__take(cursor, *size) :
	       NULL;
}

#endif /* __PERF_SESSION_CURSOR_H */
