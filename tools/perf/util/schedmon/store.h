/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A store: a file that holds the newest part of a stream of records, for one
 * writer and any number of readers.
 *
 *	header | two copies of the state | description | ring of records
 *
 * A position counts the bytes ever appended, and the ring holds those from the
 * state's tail to its head. A chunk is a record marked STORE_RECORD__FIRST and
 * those that continue it. It makes sense on its own, and is evicted whole.
 *
 * Nobody waits for anybody. The writer moves the tail before it reuses space,
 * and the head after it has filled it, each time by writing the older copy of
 * the state, so it may be killed at any instruction. Readers copy, and believe
 * only what has the right checksum and names the position it was found at.
 *
 * The file is read and written, never mapped: touching a mapped hole allocates
 * it, and raises SIGBUS if the tmpfs is full. Evicted pages are punched out.
 *
 * Functions return a negative errno, and print nothing.
 */
#ifndef __PERF_SCHEDMON_STORE_H
#define __PERF_SCHEDMON_STORE_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

/* Covers all that is stored: these structures, the window's codec and events' records. */
#define STORE_VERSION		1

#define STORE_NAME_LEN		64
#define STORE_NOTE_BYTES	384
/* Of the header and the states. */
#define STORE_FRONT_BYTES	4096
#define STORE_RECORD_LIMIT	(64U << 20)
#define STORE_DESCRIPTION_LIMIT	(16U << 20)

struct store_header {
	/* These two keep their place in every version. */
	char	magic[8];
	u32	version;
	/* Each checksum is the CRC-32 of the members after it. */
	u32	checksum;
	u64	ring_offset;
	u64	ring_bytes;
	u32	description_bytes;
	u32	description_checksum;
	char	boot_id[40];
};

struct store_state {
	u32	checksum;
	u32	reserved;
	u64	serial;
	u64	tail;
	u64	head;
	/* Nothing happened between the last record and this time. */
	u64	end_ns;
	u64	total_events;
	u64	total_lost;
	/* The writer's own; it is published with the rest. */
	u8	note[STORE_NOTE_BYTES];
};

enum store_record_flags {
	STORE_RECORD__FIRST	= 1 << 0,
	/* Events since the record before were not stored. */
	STORE_RECORD__AFTER_GAP	= 1 << 1,
};

struct store_record {
	u32	checksum;
	u32	payload_checksum;
	u64	position;
	u64	events_before;
	u64	lost_before;
	/* The rest is given by whoever appends. */
	u64	start_ns;
	u64	end_ns;
	u64	nr_lost;
	u32	payload_bytes;
	u32	nr_events;
	u32	flags;
	u32	reserved;
};

struct store {
	int			fd;
	int			dir_fd;
	char			name[STORE_NAME_LEN];
	struct store_header	header;
	struct store_state	state;
	/* The writer's: how far it has looked for the second chunk, and freed pages. */
	u64			searched;
	struct store_record	second;
	u64			punched;
	bool			committed;
	/* The end of the last record that found the file system full, or 0. */
	u64			full_ns;
};

/*
 * Besides the errors of openat(): -EPROTO for another version, -EBADMSG for a
 * file that is damaged or no store, and to a writer -EBUSY if there is one and
 * -ESTALE if the file is from another boot. After a failure @store needs no
 * closing, and serves store__strerror().
 */
int store__open(struct store *store, int dir_fd, const char *name, bool write);
void store__close(struct store *store);
/* Completes "cannot open the window: ". */
const char *store__strerror(const struct store *store, int err, char *buf, size_t size);

/* The writer's side. */

/* Nobody sees the new store, and closing it removes it, until it is committed. */
int store__create(struct store *store, int dir_fd, const char *name, u64 ring_bytes,
		  const void *description, u32 description_bytes);
/* Replaces any store of that name. */
int store__commit(struct store *store);
void store__remove(int dir_fd, const char *name);
/* Moves the chunks that fit to a new file, if the size differs. Drops the description. */
int store__resize(struct store *store, u64 ring_bytes);

/*
 * Evicts what it takes, and publishes. If even that makes no room in the ring
 * or the file system it returns -ENOSPC; the next record must then be a first.
 */
int store__append(struct store *store, struct store_record *record, const void *payload);
/* Makes changes to @store->state visible. */
int store__publish(struct store *store);
/* Evicts the chunks that end by @time_ns, except the newest. */
int store__expire(struct store *store, u64 time_ns);
/* Evicts chunks, except the newest, until no more than @size_bytes are held. */
int store__trim(struct store *store, u64 size_bytes);

/* The readers' side. */

struct store_copy {
	struct store_record	record;
	/* NULL if it is damaged. */
	void			*payload;
};

/* Oldest first, from @position. Where positions do not follow on, records are damaged. */
struct store_snapshot {
	u64			position;
	struct store_copy	*copies;
	size_t			nr;
	size_t			allocated;
};

/* Reads the state again. */
int store__refresh(struct store *store);
bool store__has_writer(const struct store *store);
/* Whether the file has been removed or replaced. */
bool store__is_unlinked(const struct store *store);
/* The caller frees @description. It is followed by a NUL. */
int store__read_description(const struct store *store, void **description);

/*
 * The first record from @position on that ends at @time_ns or later; else an
 * empty one at the head.
 */
void store__seek(const struct store *store, u64 position, u64 time_ns, struct store_record *record);

/*
 * Copies the records from @position on, less the chunks that end by @start_ns.
 * If the writer overtakes it, it refreshes the state and starts again.
 */
int store__snapshot(struct store *store, u64 position, u64 start_ns,
		    struct store_snapshot *snapshot);
void store_snapshot__exit(struct store_snapshot *snapshot);

/* The position after @record. */
static inline u64 store_record__end(const struct store_record *record)
{
	return record->position + sizeof(*record) + ((record->payload_bytes + 7ULL) & ~7ULL);
}

#endif /* __PERF_SCHEDMON_STORE_H */
