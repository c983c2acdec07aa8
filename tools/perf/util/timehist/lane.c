// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include "lane.h"

#define RECORDS_PER_MARK	64
#define MAX_RECORDS_PER_SPAN	3
#define FIRST_CAPACITY		16

void lane__exit(struct lane *lane)
{
	free(lane->records);
	free(lane->marks);
}

static int lane__grow(struct lane *lane)
{
	u32 capacity = lane->capacity ? lane->capacity * 2 : FIRST_CAPACITY;
	void *grown;

	grown = capacity ? reallocarray(lane->records, capacity, sizeof(*lane->records)) : NULL;
	if (!grown)
		return -ENOMEM;
	lane->records = grown;

	/* Most lanes belong to short lives, and never need a mark. */
	if (capacity >= RECORDS_PER_MARK) {
		grown = reallocarray(lane->marks, capacity / RECORDS_PER_MARK, sizeof(*lane->marks));
		if (!grown)
			return -ENOMEM;
		lane->marks = grown;
	}
	lane->capacity = capacity;
	return 0;
}

int lane__extend_slowly(struct lane *lane, u64 end_ns, u32 word, u32 stack)
{
	u64 length_ns = end_ns - lane->end_ns;

	if (lane->capacity - lane->nr < MAX_RECORDS_PER_SPAN && lane__grow(lane))
		return -ENOMEM;
	if (lane->nr >= (lane->nr_marks + 1) * RECORDS_PER_MARK)
		lane->marks[lane->nr_marks++] = (struct lane_cursor){ lane->end_ns, lane->nr };
	lane->quick_limit = min(lane->capacity, (lane->nr_marks + 1) * RECORDS_PER_MARK);

	if (stack)
		lane->records[lane->nr++] = (struct lane_record){ stack, SPAN__STACK };
	if (length_ns >> 32)
		lane->records[lane->nr++] = (struct lane_record){ length_ns >> 32, SPAN__HIGH_LENGTH };
	lane->records[lane->nr++] = (struct lane_record){ length_ns, word };
	lane->end_ns = end_ns;
	return 0;
}

bool lane__prev(const struct lane *lane, struct lane_cursor *cursor, struct span *span)
{
	struct lane_cursor before = { .index = cursor->index };

	if (!before.index--)
		return false;
	while (before.index && (lane->records[before.index - 1].word == SPAN__STACK ||
				lane->records[before.index - 1].word == SPAN__HIGH_LENGTH))
		before.index--;

	/* Read as if it began at 0, which gives its length. */
	cursor->index = before.index;
	lane__next(lane, &before, span);
	span->end_ns = cursor->time_ns;
	span->start_ns = cursor->time_ns -= before.time_ns;
	return true;
}

struct lane_cursor lane__seek(const struct lane *lane, u64 time_ns)
{
	struct lane_cursor cursor = {}, ahead;
	u32 low = 0, high = lane->nr_marks;
	struct span span;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (lane->marks[middle].time_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	if (low)
		cursor = lane->marks[low - 1];
	for (ahead = cursor; lane__next(lane, &ahead, &span) && span.end_ns <= time_ns;)
		cursor = ahead;
	return cursor;
}

bool lane__at(const struct lane *lane, u64 time_ns, struct span *span)
{
	struct lane_cursor cursor = lane__seek(lane, time_ns);

	return lane__next(lane, &cursor, span);
}
