// SPDX-License-Identifier: GPL-2.0
/* Creating a store, appending to it and evicting from it. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "store-internal.h"

/* A directory has one writing process, which creates one store at a time. */
#define UNCOMMITTED_NAME	"store.new"

static int write_at(const struct store *store, const void *from, size_t size, off_t offset)
{
	while (size) {
		ssize_t done = pwrite(store->fd, from, size, offset);

		if (done < 0)
			return errno == EDQUOT || errno == ENOMEM ? -ENOSPC : -errno;
		from += done;
		offset += done;
		size -= done;
	}
	return 0;
}

static int write_ring(const struct store *store, u64 position, const void *from, size_t size)
{
	while (size) {
		off_t offset;
		size_t part = store__locate(store, position, size, &offset);
		int err = write_at(store, from, part, offset);

		if (err)
			return err;
		position += part;
		from += part;
		size -= part;
	}
	return 0;
}

int store__publish(struct store *store)
{
	struct store_state *state = &store->state;

	state->serial++;
	state->checksum = store__checksum(state);
	return write_at(store, state, sizeof(*state),
			STORE_STATE_OFFSET + state->serial % 2 * sizeof(*state));
}

static u64 whole_pages(u64 size_bytes)
{
	return round_down(size_bytes, (u64)page_size);
}

static u64 usable_ring_bytes(u64 ring_bytes)
{
	return max_t(u64, whole_pages(ring_bytes), 2 * page_size);
}

int store__create(struct store *store, int dir_fd, const char *name, u64 ring_bytes,
		  const void *description, u32 description_bytes)
{
	struct store_header *header = &store->header;
	int err;

	*store = (struct store) { .fd = -1, .dir_fd = dir_fd };
	if (description_bytes > STORE_DESCRIPTION_LIMIT)
		return -E2BIG;
	strlcpy(store->name, name, sizeof(store->name));
	memcpy(header->magic, STORE_MAGIC, sizeof(header->magic));
	header->version = STORE_VERSION;
	header->ring_offset = whole_pages(STORE_FRONT_BYTES + description_bytes + page_size - 1);
	header->ring_bytes = usable_ring_bytes(ring_bytes);
	header->description_bytes = description_bytes;
	header->description_checksum = crc32_z(0, description, description_bytes);
	store__read_boot_id(header);
	header->checksum = store__checksum(header);

	unlinkat(dir_fd, UNCOMMITTED_NAME, 0);
	store->fd = openat(dir_fd, UNCOMMITTED_NAME, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (store->fd < 0)
		return -errno;
	err = store__lock(store);
	err = err ?: write_at(store, header, sizeof(*header), 0);
	err = err ?: write_at(store, description, description_bytes, STORE_FRONT_BYTES);
	if (err)
		store__close(store);
	return err;
}

int store__commit(struct store *store)
{
	/* Once for each copy of the state. */
	int err = store__publish(store) ?: store__publish(store);

	if (err)
		return err;
	if (renameat(store->dir_fd, UNCOMMITTED_NAME, store->dir_fd, store->name))
		return -errno;
	store->committed = true;
	return 0;
}

void store__close(struct store *store)
{
	if (store->fd < 0)
		return;
	if (!store->committed)
		unlinkat(store->dir_fd, UNCOMMITTED_NAME, 0);
	close(store->fd);
	store->fd = -1;
}

void store__remove(int dir_fd, const char *name)
{
	unlinkat(dir_fd, name, 0);
	/* What a writer that was killed while creating one left behind. */
	unlinkat(dir_fd, UNCOMMITTED_NAME, 0);
}

/* Looks at each record once, however often it is called. */
static bool find_second_chunk(struct store *store)
{
	struct store_record record;

	store->searched = max(store->searched, store->state.tail);
	while (store->second.position <= store->state.tail) {
		if (!store__find(store, store->searched, &record))
			return false;
		store->searched = store_record__end(&record);
		if (record.flags & STORE_RECORD__FIRST)
			store->second = record;
	}
	return true;
}

/* Moves the tail past one chunk. The newest goes only if it is @finished. */
static bool evict_chunk(struct store *store, bool finished)
{
	struct store_state *state = &store->state;

	if (find_second_chunk(store))
		state->tail = store->second.position;
	else if (finished && state->tail < state->head)
		state->tail = state->head;
	else
		return false;
	return true;
}

/* Publishes the tail, and frees the pages behind it that the head has not come round to. */
static int free_evicted(struct store *store)
{
	u64 lap = store->header.ring_bytes, reused = whole_pages(store->state.head + page_size - 1);
	u64 from = max(store->punched, reused > lap ? reused - lap : 0);
	u64 to = whole_pages(store->state.tail);
	int err = store__publish(store);

	while (!err && from < to) {
		off_t offset;
		size_t part = store__locate(store, from, min_t(u64, to - from, 1 << 30), &offset);

		/* A file system that cannot do this keeps the pages, within the ring's size. */
		if (fallocate(store->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, part))
			break;
		from += part;
		store->punched = from;
	}
	return err;
}

int store__expire(struct store *store, u64 time_ns)
{
	u64 tail = store->state.tail;

	while (find_second_chunk(store) && store->second.start_ns <= time_ns)
		evict_chunk(store, false);
	return store->state.tail == tail ? 0 : free_evicted(store);
}

int store__trim(struct store *store, u64 size_bytes)
{
	u64 tail = store->state.tail;

	while (store->state.head - store->state.tail > size_bytes && evict_chunk(store, false))
		continue;
	return store->state.tail == tail ? 0 : free_evicted(store);
}

static int make_room(struct store *store, const struct store_record *record)
{
	u64 tail = store->state.tail, end = store_record__end(record);
	bool fits = true;

	if (record->payload_bytes > STORE_RECORD_LIMIT ||
	    end - record->position > store->header.ring_bytes)
		return -ENOSPC;
	while (fits && end - store->state.tail > store->header.ring_bytes)
		fits = evict_chunk(store, record->flags & STORE_RECORD__FIRST);
	return (store->state.tail == tail ? 0 : store__publish(store)) ?: fits ? 0 : -ENOSPC;
}

static int write_record(struct store *store, const struct store_record *record, const void *payload)
{
	for (;;) {
		int err = write_ring(store, record->position + sizeof(*record), payload,
				     record->payload_bytes) ?:
			  write_ring(store, record->position, record, sizeof(*record));

		if (err != -ENOSPC)
			return err;
		/* On a full file system the oldest events give their pages to the newest. */
		store->full_ns = record->end_ns;
		if (!evict_chunk(store, record->flags & STORE_RECORD__FIRST))
			return err;
		err = free_evicted(store);
		if (err)
			return err;
	}
}

int store__append(struct store *store, struct store_record *record, const void *payload)
{
	struct store_state *state = &store->state;
	int err;

	record->position = state->head;
	record->events_before = state->total_events;
	record->lost_before = state->total_lost;
	record->payload_checksum = crc32_z(0, payload, record->payload_bytes);
	record->checksum = store__checksum(record);

	err = make_room(store, record) ?: write_record(store, record, payload);
	if (err)
		return err;
	state->head = store_record__end(record);
	state->total_events += record->nr_events;
	state->total_lost += record->nr_lost;
	state->end_ns = max(state->end_ns, record->end_ns);
	return store__publish(store);
}

static int copy_ring(const struct store *from, struct store *to)
{
	for (u64 position = to->state.tail; position < to->state.head; ) {
		char buf[1 << 16];
		size_t size = min_t(u64, sizeof(buf), to->state.head - position);
		int err;

		/* What is missing from the old file reads as damage in the new one. */
		memset(buf, 0, size);
		store__read_ring(from, position, buf, size);
		err = write_ring(to, position, buf, size);
		if (err)
			return err;
		position += size;
	}
	return 0;
}

int store__resize(struct store *store, u64 ring_bytes)
{
	struct store resized;
	int err;

	if (usable_ring_bytes(ring_bytes) == store->header.ring_bytes)
		return 0;
	err = store__create(&resized, store->dir_fd, store->name, ring_bytes, NULL, 0);
	if (err)
		return err;
	while (store->state.head - store->state.tail > resized.header.ring_bytes)
		evict_chunk(store, true);
	resized.state = store->state;

	err = copy_ring(store, &resized) ?: store__commit(&resized);
	if (err) {
		store__close(&resized);
		return err;
	}
	store__close(store);
	*store = resized;
	return 0;
}
