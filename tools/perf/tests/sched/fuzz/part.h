/* SPDX-License-Identifier: GPL-2.0 */
/* An input in parts. Unlike a length, a separator survives the insertion of a byte. */
#ifndef __PERF_TESTS_SCHED_FUZZ_PART_H
#define __PERF_TESTS_SCHED_FUZZ_PART_H

#include <linux/kernel.h>
#include "util/schedmon/varint.h"

#define SEPARATOR	"\xfe|\xfd"

struct part {
	const u8	*data;
	size_t		size;
};

/* Takes the next part off @input. */
static inline struct part part__next(struct part *input)
{
	const u8 *end = memmem(input->data, input->size, SEPARATOR, strlen(SEPARATOR));
	struct part part = { input->data, end ? (size_t)(end - input->data) : input->size };
	size_t taken = end ? part.size + strlen(SEPARATOR) : part.size;

	*input = (struct part) { input->data + taken, input->size - taken };
	return part;
}

/* Copies up to @size bytes of the next part. Returns how many. */
static inline size_t part__copy(struct part *input, void *to, size_t size)
{
	struct part part = part__next(input);

	size = min(size, part.size);
	memcpy(to, part.data, size);
	return size;
}

static inline void part__put(struct varint_writer *input, const void *data, size_t size)
{
	varint_writer__bytes(input, data, size);
	varint_writer__bytes(input, SEPARATOR, strlen(SEPARATOR));
}

#endif /* __PERF_TESTS_SCHED_FUZZ_PART_H */
