/* SPDX-License-Identifier: GPL-2.0 */
/* What the reading and the writing halves of a store share. */
#ifndef __PERF_SCHEDMON_STORE_INTERNAL_H
#define __PERF_SCHEDMON_STORE_INTERNAL_H

#include <zlib.h>
#include "store.h"

#define STORE_MAGIC		"SCHEDMON"
#define STORE_STATE_OFFSET	1024

#define store__checksum(object) \
	((u32)crc32_z(0, (const u8 *)(&(object)->checksum + 1), \
		      (const u8 *)((object) + 1) - (const u8 *)(&(object)->checksum + 1)))

/* Where @position is in the file, and how much of @size follows before the ring wraps. */
static inline size_t store__locate(const struct store *store, u64 position, size_t size,
				   off_t *offset)
{
	u64 within = position % store->header.ring_bytes;
	u64 left = store->header.ring_bytes - within;

	*offset = store->header.ring_offset + within;
	return size < left ? size : left;
}

bool store__read_ring(const struct store *store, u64 position, void *to, size_t size);
/* The first intact record header from @position up to the head. */
bool store__find(const struct store *store, u64 position, struct store_record *record);

int store__lock(const struct store *store);
void store__read_boot_id(struct store_header *header);

#endif /* __PERF_SCHEDMON_STORE_INTERNAL_H */
