// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include "id-map.h"
#include "stack-text.h"

void stack_texts__init(struct stack_texts *texts, enum escape_style style)
{
	id_map__init(&texts->map);
	texts->style = style;
}

void stack_texts__exit(struct stack_texts *texts)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&texts->map), entry, bucket)
		free(entry->pvalue);
	hashmap__clear(&texts->map);
}

static const char *frame_name(const struct sched_frame *frame)
{
	return frame->symbol ?: "[unknown]";
}

static char *stack_text(const struct sched_stack *stack, enum escape_style style)
{
	bool json = style == ESCAPE__JSON;
	char *text, *pos, *escaped;
	size_t size = 1;

	for (u32 i = 0; i < stack->nr; i++)
		size += ESCAPE_SIZE(strlen(frame_name(&stack->frames[i]))) + sizeof(" <- ");
	pos = text = calloc(size, 1);
	if (!text)
		return NULL;
	for (u32 i = 0; i < stack->nr; i++) {
		const char *name = frame_name(&stack->frames[i]);

		if (json) {
			pos = stpcpy(pos, i ? ",\"" : "\"");
			pos = stpcpy(pos + escape__write(pos, style, name, strlen(name)), "\"");
		} else {
			pos = stpcpy(stpcpy(pos, i ? " <- " : ""), name);
		}
	}
	escaped = json ? strdup(text) : escape__strdup(style, text);
	free(text);
	return escaped;
}

void stack_texts__write(struct stack_texts *texts, struct output *out,
			const struct sched_stack *stack)
{
	char *text;

	if (!hashmap__find(&texts->map, stack, &text)) {
		text = stack_text(stack, texts->style);
		if (!text || hashmap__add(&texts->map, stack, text)) {
			free(text);
			output__fail(out, -ENOMEM);
			return;
		}
	}
	output__str(out, text);
}
