/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays that grow. perf's realloc_array_as_needed() never frees the one that it outgrows. */
#ifndef __PERF_TIMEHIST_ARRAY_H
#define __PERF_TIMEHIST_ARRAY_H

#include <stddef.h>

int array__grow(void *arrayp, size_t *capacity, size_t index, size_t element_size);

/*
 * Makes @array[@index] exist, moving the array if need be. New elements are
 * zeroes, and all zeroes is an empty array. Returns 0 or -ENOMEM.
 */
#define array__reach(array, capacity, index) ({						\
	size_t __index = (index);							\
											\
	__index < (capacity) ? 0 : array__grow(&(array), &(capacity), __index, sizeof(*(array))); \
})

#endif /* __PERF_TIMEHIST_ARRAY_H */
