/* SPDX-License-Identifier: GPL-2.0 */
/* Makes other users' bytes harmless text. The result is always valid UTF-8 on one line. */
#ifndef __PERF_TIMEHIST_ESCAPE_H
#define __PERF_TIMEHIST_ESCAPE_H

#include <stddef.h>
#include "event.h"

enum escape_style {
	/* Bad UTF-8, controls and marks that reorder text become \xNN. */
	ESCAPE__TERMINAL,
	/* The inside of a string, safe in <script> too. Bad UTF-8 becomes U+FFFD. */
	ESCAPE__JSON,
	/* A whole field: as for a terminal, quoted if need be, with ' before a formula. */
	ESCAPE__CSV,
	/* Text or a quoted attribute: as for a terminal, with entities. */
	ESCAPE__HTML,
	/* The inside of a label's value. */
	ESCAPE__PROMETHEUS,
};

/* The most that @len bytes can become, with the NUL. */
#define ESCAPE_SIZE(len) (6 * (len) + 4)

/* Writes @len bytes of @text and a NUL to @buf, of ESCAPE_SIZE(@len). Returns the length. */
size_t escape__write(char *buf, enum escape_style style, const char *text, size_t len);

/* The caller frees the result, which is NULL without memory. */
char *escape__strdup(enum escape_style style, const char *text);

/* Returned by value, so that escape__comm(...).text can be an argument of printf(). */
struct escaped_comm {
	char text[ESCAPE_SIZE(SCHED_COMM_LEN)];
};

struct escaped_comm escape__comm(enum escape_style style, const char *comm);

#endif /* __PERF_TIMEHIST_ESCAPE_H */
