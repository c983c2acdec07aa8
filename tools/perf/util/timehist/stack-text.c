// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include "id-map.h"
#include "stack-text.h"

void stack_texts__init(struct stack_texts *texts, enum escape_style style)
{
	*texts = (struct stack_texts) { .style = style };
	id_map__init(&texts->map);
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

static char *stack_texts__get(struct stack_texts *texts, const struct sched_stack *stack)
{
	char *text;

	if (hashmap__find(&texts->map, stack, &text))
		return text;
	text = stack_text(stack, texts->style);
	if (text && !hashmap__add(&texts->map, stack, text))
		return text;
	free(text);
	return NULL;
}

void stack_texts__write(struct stack_texts *texts, struct output *out,
			const struct sched_stack *stack)
{
	struct recent_stack *recent = &texts->recent[hash_bits((size_t)stack,
							       STACK_TEXTS_RECENT_BITS)];

	if (unlikely(recent->stack != stack)) {
		const char *text = stack_texts__get(texts, stack);

		if (!text) {
			output__fail(out, -ENOMEM);
			return;
		}
		*recent = (struct recent_stack) { stack, text, strlen(text) };
	}
	output__write(out, recent->text, recent->len);
}
