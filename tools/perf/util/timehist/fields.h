/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes a line of named fields as JSON, as CSV, or as the header of that CSV,
 * so that one function defines all three. With a constant style it compiles to
 * the stores alone.
 */
#ifndef __PERF_TIMEHIST_FIELDS_H
#define __PERF_TIMEHIST_FIELDS_H

#include "engine.h"
#include "output.h"

/* Room for the fields of any line, apart from text of no fixed length. */
#define FIELDS_SIZE	2048

enum fields_style {
	FIELDS__JSON,
	FIELDS__CSV,
	FIELDS__HEADER,
};

struct fields {
	struct output		*out;
	char			*pos;
	enum fields_style	style;
};

/* A name, escaped for the style, with JSON's quotes. */
struct field_text {
	char	text[ESCAPE_SIZE(SCHED_COMM_LEN) + 2];
	u8	len;
};

static __always_inline struct fields fields__begin(struct output *out, enum fields_style style,
						   const char *type)
{
	char *pos = output__reserve(out, FIELDS_SIZE);

	if (style == FIELDS__JSON)
		pos = put_literal(pos, "{\"type\":\"");
	pos = style == FIELDS__HEADER ? put_literal(pos, "type") : mempcpy(pos, type, strlen(type));
	if (style == FIELDS__JSON)
		pos = put_literal(pos, "\"");
	return (struct fields) { out, pos, style };
}

static __always_inline void fields__end(struct fields *f)
{
	if (f->style == FIELDS__JSON)
		f->pos = put_literal(f->pos, "}");
	output__commit(f->out, put_literal(f->pos, "\n"));
}

/*
 * Starts a field, and returns whether its value is to follow. One that does not
 * apply to this type of line is left out of JSON; one that is not known is null.
 * In CSV both are empty.
 */
static __always_inline bool fields__name(struct fields *f, const char *name, bool applies,
					 bool known)
{
	if (f->style != FIELDS__JSON) {
		f->pos = put_literal(f->pos, ",");
		if (f->style == FIELDS__HEADER)
			f->pos = mempcpy(f->pos, name, strlen(name));
		return f->style == FIELDS__CSV && applies && known;
	}
	if (!applies)
		return false;
	f->pos = put_literal(mempcpy(put_literal(f->pos, ",\""), name, strlen(name)), "\":");
	if (!known)
		f->pos = put_literal(f->pos, "null");
	return known;
}

/* SCHED_UNKNOWN_NS is unknown. */
static __always_inline void fields__u64(struct fields *f, const char *name, bool applies, u64 value)
{
	if (fields__name(f, name, applies, value != SCHED_UNKNOWN_NS))
		f->pos = put_u64(f->pos, value);
}

/* A negative one is unknown. */
static __always_inline void fields__id(struct fields *f, const char *name, bool applies, s32 id)
{
	if (fields__name(f, name, applies, id >= 0))
		f->pos = put_u64(f->pos, id);
}

/* One of our own words, which needs no escaping. */
static __always_inline void fields__word(struct fields *f, const char *name, bool applies,
					 const char *word, size_t len)
{
	if (!fields__name(f, name, applies, true))
		return;
	if (f->style == FIELDS__JSON)
		f->pos = put_literal(mempcpy(put_literal(f->pos, "\""), word, len), "\"");
	else
		f->pos = mempcpy(f->pos, word, len);
}

static __always_inline void fields__text(struct fields *f, const char *name, bool applies,
					 const struct field_text *text)
{
	if (!fields__name(f, name, applies, text && text->len) || !text)
		return;
	if (likely(text->len <= 32))
		memcpy(f->pos, text->text, 32);
	else
		memcpy(f->pos, text->text, text->len);
	f->pos += text->len;
}

/* Between these two, the caller may write to the output itself. */
static __always_inline void fields__pause(struct fields *f)
{
	output__commit(f->out, f->pos);
}

static __always_inline void fields__resume(struct fields *f)
{
	f->pos = output__reserve(f->out, FIELDS_SIZE);
}

/* An empty @comm is unknown. */
static inline void field_text__set(struct field_text *field, enum fields_style style,
				   const char *comm)
{
	size_t len = strnlen(comm, SCHED_COMM_LEN);
	char *pos = field->text;

	if (len && style == FIELDS__JSON) {
		pos = put_literal(pos, "\"");
		pos = put_literal(pos + escape__write(pos, ESCAPE__JSON, comm, len), "\"");
	} else {
		pos += escape__write(pos, ESCAPE__CSV, comm, len);
	}
	field->len = pos - field->text;
}

struct timehist_summary;
struct timehist_tree;
struct timehist_view_env;

/* In CSV, which holds one table, only the tasks. */
void fields__summary(const struct timehist_view_env *env, enum fields_style style,
		     const struct timehist_summary *summary);
void fields__tree(struct output *out, const struct timehist_tree *tree);

#endif /* __PERF_TIMEHIST_FIELDS_H */
