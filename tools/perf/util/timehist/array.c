// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include "array.h"

#define FIRST_CAPACITY	4

int array__grow(void *arrayp, size_t *capacity, size_t index, size_t element_size)
{
	size_t larger = *capacity ?: FIRST_CAPACITY;
	void *old, *new;

	if (index >= SIZE_MAX / 2)
		return -ENOMEM;
	while (larger <= index)
		larger *= 2;
	/* Not realloc(): zeroing the rest would touch pages that may never be used. */
	new = calloc(larger, element_size);
	if (!new)
		return -ENOMEM;
	memcpy(&old, arrayp, sizeof(old));
	if (old)
		memcpy(new, old, *capacity * element_size);
	free(old);
	memcpy(arrayp, &new, sizeof(new));
	*capacity = larger;
	return 0;
}
