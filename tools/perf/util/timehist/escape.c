// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "escape.h"

#define BAD_UTF8 0xffffffffU

/*
 * Decodes one character and returns its length; a bad sequence is one byte of
 * BAD_UTF8. mbrtowc() would make the answer depend on the locale.
 */
static size_t utf8_decode(const unsigned char *text, size_t len, u32 *code)
{
	static const u32 least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t size = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	u32 value = text[0] & (0x7f >> size);

	*code = text[0] < 0x80 ? text[0] : BAD_UTF8;
	if (text[0] < 0xc0 || text[0] > 0xf4 || size > len)
		return 1;
	for (size_t i = 1; i < size; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 1;
		value = value << 6 | (text[i] & 0x3f);
	}
	if (value < least[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 1;
	*code = value;
	return size;
}

/* C0, DEL and C1; line and paragraph separators; bidirectional overrides and isolates. */
static bool is_control(u32 code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* What stands for a character that is syntax in @style, or NULL. */
static const char *replacement(enum escape_style style, u32 code)
{
	static const char * const table[ESCAPE__PROMETHEUS + 1][128] = {
		[ESCAPE__JSON] = {
			['"'] = "\\\"", ['\\'] = "\\\\", ['\n'] = "\\n", ['\t'] = "\\t",
			['<'] = "\\u003c", ['>'] = "\\u003e", ['&'] = "\\u0026",
		},
		[ESCAPE__CSV] = { ['"'] = "\"\"" },
		[ESCAPE__HTML] = {
			['"'] = "&quot;", ['\''] = "&#39;", ['&'] = "&amp;",
			['<'] = "&lt;", ['>'] = "&gt;",
		},
		[ESCAPE__PROMETHEUS] = { ['"'] = "\\\"", ['\\'] = "\\\\", ['\n'] = "\\n" },
	};

	return code < 128 ? table[style][code] : NULL;
}

static char *put_unprintable(char *pos, enum escape_style style, u32 code,
			     const unsigned char *bytes, size_t size)
{
	if (style == ESCAPE__JSON)
		return pos + sprintf(pos, "\\u%04x", code == BAD_UTF8 ? 0xfffd : code);
	for (size_t i = 0; i < size; i++)
		pos += sprintf(pos, style == ESCAPE__PROMETHEUS ? "\\\\x%02x" : "\\x%02x",
			       bytes[i]);
	return pos;
}

static char *put_text(char *pos, enum escape_style style, const unsigned char *text, size_t len)
{
	while (len) {
		u32 code;
		size_t size = utf8_decode(text, len, &code);
		const char *other = replacement(style, code);

		if (other)
			pos = stpcpy(pos, other);
		else if (code == BAD_UTF8 || is_control(code))
			pos = put_unprintable(pos, style, code, text, size);
		else
			pos = mempcpy(pos, text, size);
		text += size;
		len -= size;
	}
	return pos;
}

/* Spreadsheets skip leading blanks before they look for a formula. */
static bool is_formula(const char *text, size_t len)
{
	while (len && *text == ' ') {
		text++;
		len--;
	}
	return len && *text && strchr("=+-@", *text);
}

/* Where the comma is the decimal mark, spreadsheets split fields at semicolons. */
static bool needs_quotes(const char *text, size_t len)
{
	return memchr(text, ',', len) || memchr(text, '"', len) || memchr(text, ';', len);
}

size_t escape__write(char *buf, enum escape_style style, const char *text, size_t len)
{
	bool quoted = style == ESCAPE__CSV && needs_quotes(text, len);
	char *pos = buf;

	if (quoted)
		*pos++ = '"';
	if (style == ESCAPE__CSV && is_formula(text, len))
		*pos++ = '\'';
	pos = put_text(pos, style, (const unsigned char *)text, len);
	if (quoted)
		*pos++ = '"';
	*pos = '\0';
	return pos - buf;
}

char *escape__strdup(enum escape_style style, const char *text)
{
	size_t len = strlen(text);
	char *buf = malloc(ESCAPE_SIZE(len));

	if (buf)
		escape__write(buf, style, text, len);
	return buf;
}

struct escaped_comm escape__comm(enum escape_style style, const char *comm)
{
	struct escaped_comm escaped;

	escape__write(escaped.text, style, comm, strnlen(comm, SCHED_COMM_LEN));
	return escaped;
}
