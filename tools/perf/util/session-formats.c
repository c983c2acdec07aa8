// SPDX-License-Identifier: GPL-2.0
/*
 * A scan's share of the tracing data: where the fields of each tracepoint are.
 * trace_report() also loads plugins, printk formats and command lines, and
 * neither it nor libtraceevent's parser of expressions survives damage.
 *
 * The layout is that of trace-cmd.dat(5), up to the last event system.
 */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <event-parse.h>
#include "evlist.h"
#include "evsel.h"
#include "session.h"
#include "session-check.h"
#include "session-cursor.h"

#define MAGIC		"\027\010\104tracing"
#define MAX_FLAGS	64

/* Of the print format only the first list of flags is kept: it names sched_switch's states. */
static void print_flags(FILE *out, const char *print)
{
	const char *at = print ? strstr(print, "__print_flags") : NULL;
	unsigned int bit;
	int nr = 0;
	char letter[2];

	fputs("print fmt: \"%s\"", out);
	for (; at && (at = strchr(at, '{')) && nr < MAX_FLAGS; at++) {
		if (sscanf(at, "{ %i , \"%1[A-Za-z]\"", (int *)&bit, letter) != 2)
			continue;
		if (!nr++)
			fputs(", __print_flags(0, \"|\"", out);
		fprintf(out, ", { %u, \"%s\" }", bit, letter);
	}
	fputs(nr ? ")\n" : "\n", out);
}

/* Writes @line out again if it declares a field in the usual way. */
static void print_field(FILE *out, const char *line)
{
	unsigned short offset, size;
	char declaration[128], *name;
	int end = 0;

	if (sscanf(line, " field:%127[^;\n]; offset:%hu; size:%hu", declaration, &offset,
		   &size) != 3)
		return;
	name = strrchr(declaration, ' ');
	if (name)
		sscanf(name, " %*[a-zA-Z0-9_]%n", &end);
	if (!end || isdigit((unsigned char)name[1]))
		return;
	/* The type matters only in saying that the data is elsewhere. */
	fprintf(out, "\tfield:%s%.*s;\toffset:%u;\tsize:%u;\tsigned:0;\n",
		strncmp(declaration, "__data_loc", 10) ? "int" : "__data_loc char[]", end, name,
		offset, size);
}

/* The format in @text, cut down to what libtraceevent is known to take well; or NULL. */
static char *simplify(char *text)
{
	char name[128], *simple = NULL, *print = strstr(text, "\nprint fmt:");
	bool common = true;
	unsigned short id;
	size_t size;
	FILE *out;

	if (sscanf(text, "name: %127[a-zA-Z0-9_]%*[^:]: %hu", name, &id) != 2)
		return NULL;
	out = open_memstream(&simple, &size);
	if (!out)
		return NULL;
	fprintf(out, "name: %s\nID: %u\nformat:\n", name, id);
	for (char *line = strchr(text, '\n'); line && line != print;
	     line = strchr(line + 1, '\n')) {
		/* An empty line ends the common fields. */
		if (line[1] != '\n') {
			print_field(out, line);
		} else if (common) {
			common = false;
			fputc('\n', out);
		}
	}
	fputs(common ? "\n\n" : "\n", out);
	print_flags(out, print);
	fclose(out);
	return simple;
}

static bool parse_system(struct tep_handle *tep, struct header_cursor *cursor, const char *system)
{
	u64 nr, size;

	if (!system || !header_cursor__number(cursor, sizeof(u32), &nr))
		return false;
	for (; nr; nr--) {
		const char *block = header_cursor__block(cursor, sizeof(u64), &size);
		char *text = block ? strndup(block, size) : NULL;
		char *simple = text ? simplify(text) : NULL;
		bool parsed = simple && !tep_parse_event(tep, simple, strlen(simple), system);

		free(text);
		free(simple);
		if (!parsed)
			return false;
	}
	return true;
}

static bool parse_systems(struct tep_handle *tep, struct header_cursor *cursor)
{
	const char *magic = header_cursor__take(cursor, strlen(MAGIC));
	u64 nr;

	/* The version; then the byte order, the size of a long and of a page. */
	if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) || !header_cursor__string(cursor) ||
	    !header_cursor__take(cursor, 2 + sizeof(u32)))
		return false;
	/* header_page and header_event. */
	for (int i = 0; i < 2; i++) {
		if (!header_cursor__string(cursor) ||
		    !header_cursor__block(cursor, sizeof(u64), &nr))
			return false;
	}
	if (!parse_system(tep, cursor, "ftrace") ||
	    !header_cursor__number(cursor, sizeof(u32), &nr))
		return false;
	while (nr && parse_system(tep, cursor, header_cursor__string(cursor)))
		nr--;
	return !nr;
}

struct tep_handle *perf_session__formats(struct perf_session *session)
{
	if (!session->tevent.pevent)
		session->tevent.pevent = tep_alloc();
	return session->tevent.pevent;
}

bool perf_session__parse_formats(struct perf_session *session, const void *data, size_t size)
{
	struct header_cursor cursor = { data, size, session->header.needs_swap };
	struct tep_handle *tep = perf_session__formats(session);
	bool whole = tep && parse_systems(tep, &cursor);
	struct evsel *evsel;

	if (!tep || !tep_get_events_count(tep))
		return whole;
	evlist__for_each_entry(session->evlist, evsel) {
		if (evsel->core.attr.type == PERF_TYPE_TRACEPOINT)
			evsel->tp_format = tep_find_event(tep, evsel->core.attr.config);
	}
	return whole;
}
