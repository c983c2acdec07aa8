// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include "tasks-pool.h"

#define CACHE_LINE	64UL
/* Enough for the tasks of most machines, and touched only as far as it is used. */
#define FIRST_CHUNK	(512 * 1024UL)
#define HUGE_PAGE	(2048 * 1024UL)

static bool task_pool__grow(struct task_pool *pool)
{
	size_t size = pool->chunks ? HUGE_PAGE : FIRST_CHUNK;
	void **chunk = aligned_alloc(pool->chunks ? HUGE_PAGE : CACHE_LINE, size);

	if (!chunk)
		return false;
	if (pool->chunks)
		madvise(chunk, size, MADV_HUGEPAGE);
	*chunk = pool->chunks;
	pool->chunks = chunk;
	pool->chunk_size = size;
	pool->used = CACHE_LINE;
	return true;
}

void *task_pool__get(struct task_pool *pool, size_t size)
{
	void **object = pool->spares;

	size = roundup(size, CACHE_LINE);
	if (object) {
		pool->spares = *object;
	} else {
		if (pool->used + size > pool->chunk_size && !task_pool__grow(pool))
			return NULL;
		object = pool->chunks + pool->used;
		pool->used += size;
	}
	return memset(object, 0, size);
}

void task_pool__put(struct task_pool *pool, void *object)
{
	*(void **)object = pool->spares;
	pool->spares = object;
}

void task_pool__exit(struct task_pool *pool)
{
	while (pool->chunks) {
		void **chunk = pool->chunks;

		pool->chunks = *chunk;
		free(chunk);
	}
	*pool = (struct task_pool) {};
}
