// SPDX-License-Identifier: GPL-2.0
/* Opening and reading a store. Nothing read from the file is trusted. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/timehist/array.h"
#include "store-internal.h"

/* Far beyond what can be stored or appended, and far from overflow. */
#define SIZE_LIMIT	(1ULL << 40)
#define POSITION_LIMIT	(1ULL << 62)

/* How often a reader starts again because of the writer. */
#define ATTEMPTS	16

static bool read_at(const struct store *store, void *to, size_t size, off_t offset)
{
	return preadn(store->fd, to, size, offset) == (ssize_t)size;
}

bool store__read_ring(const struct store *store, u64 position, void *to, size_t size)
{
	while (size) {
		off_t offset;
		size_t part = store__locate(store, position, size, &offset);

		if (!read_at(store, to, part, offset))
			return false;
		position += part;
		to += part;
		size -= part;
	}
	return true;
}

void store__read_boot_id(struct store_header *header)
{
	size_t size;
	char *text;

	memset(header->boot_id, 0, sizeof(header->boot_id));
	if (procfs__read_str("sys/kernel/random/boot_id", &text, &size))
		return;
	memcpy(header->boot_id, text, min(size, sizeof(header->boot_id)));
	free(text);
}

/* A process's lock, not a descriptor's: a forked child must not pass for the writer. */
int store__lock(const struct store *store)
{
	struct flock lock = { .l_type = F_WRLCK };

	if (!fcntl(store->fd, F_SETLK, &lock))
		return 0;
	return errno == EAGAIN || errno == EACCES ? -EBUSY : -errno;
}

bool store__has_writer(const struct store *store)
{
	struct flock lock = { .l_type = F_RDLCK };

	return !fcntl(store->fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

bool store__is_unlinked(const struct store *store)
{
	struct stat st;

	return fstat(store->fd, &st) || !st.st_nlink;
}

static int read_header(struct store *store)
{
	struct store_header *header = &store->header;

	if (!read_at(store, header, sizeof(*header), 0) ||
	    memcmp(header->magic, STORE_MAGIC, sizeof(header->magic)))
		return -EBADMSG;
	if (header->version != STORE_VERSION)
		return -EPROTO;
	if (header->checksum != store__checksum(header) ||
	    header->description_bytes > STORE_DESCRIPTION_LIMIT ||
	    header->ring_offset < STORE_FRONT_BYTES + header->description_bytes ||
	    header->ring_offset > SIZE_LIMIT ||
	    !header->ring_bytes || header->ring_bytes > SIZE_LIMIT)
		return -EBADMSG;
	return 0;
}

static bool state_is_valid(const struct store *store, const struct store_state *state)
{
	return state->checksum == store__checksum(state) &&
	       state->tail <= state->head && state->head < POSITION_LIMIT &&
	       state->head - state->tail <= store->header.ring_bytes &&
	       !((state->tail | state->head) % 8);
}

int store__refresh(struct store *store)
{
	/* Both copies are torn only if the writer published twice during one read. */
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		struct store_state copies[2];
		bool newer;

		if (!read_at(store, copies, sizeof(copies), STORE_STATE_OFFSET))
			break;
		newer = copies[1].serial > copies[0].serial;
		for (int i = 0; i < 2; i++) {
			if (state_is_valid(store, &copies[newer ^ i])) {
				store->state = copies[newer ^ i];
				return 0;
			}
		}
	}
	return -EBADMSG;
}

static int check_boot(const struct store *store)
{
	struct store_header now;

	store__read_boot_id(&now);
	return memcmp(now.boot_id, store->header.boot_id, sizeof(now.boot_id)) ? -ESTALE : 0;
}

int store__open(struct store *store, int dir_fd, const char *name, bool write)
{
	int flags = (write ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
	int err;

	*store = (struct store) { .dir_fd = dir_fd, .committed = true };
	strlcpy(store->name, name, sizeof(store->name));
	store->fd = openat(dir_fd, name, flags);
	if (store->fd < 0)
		return -errno;

	err = write ? store__lock(store) : 0;
	err = err ?: read_header(store);
	err = err ?: store__refresh(store);
	if (!err && write)
		err = check_boot(store);
	if (err)
		store__close(store);
	return err;
}

const char *store__strerror(const struct store *store, int err, char *buf, size_t size)
{
	switch (err) {
	case -EPROTO:
		snprintf(buf, size, "it has layout version %u, and this perf knows only version %u",
			 store->header.version, STORE_VERSION);
		return buf;
	case -EBADMSG:
		return "its header is damaged";
	case -EBUSY:
		return "another process is writing it";
	case -ESTALE:
		return "it is from before the last boot";
	default:
		return str_error_r(-err, buf, size);
	}
}

int store__read_description(const struct store *store, void **description)
{
	u32 size = store->header.description_bytes;
	void *copy = calloc(1, size + 1);

	if (!copy)
		return -ENOMEM;
	if (!read_at(store, copy, size, STORE_FRONT_BYTES) ||
	    crc32_z(0, copy, size) != store->header.description_checksum) {
		free(copy);
		return -EBADMSG;
	}
	*description = copy;
	return 0;
}

static bool read_record(const struct store *store, u64 position, struct store_record *record)
{
	return store__read_ring(store, position, record, sizeof(*record)) &&
	       record->position == position && record->checksum == store__checksum(record) &&
	       record->payload_bytes <= STORE_RECORD_LIMIT &&
	       store_record__end(record) <= store->state.head;
}

bool store__find(const struct store *store, u64 position, struct store_record *record)
{
	const size_t skew = offsetof(struct store_record, position);
	u64 head = store->state.head;

	if (position >= head)
		return false;
	if (read_record(store, position, record))
		return true;

	/* Past damage, a record is known by a word that holds its own position. */
	while (position + sizeof(*record) <= head) {
		u64 words[512] = {};
		size_t nr = min_t(u64, ARRAY_SIZE(words), (head - position - skew) / 8);

		if (!store__read_ring(store, position + skew, words, nr * 8))
			return false;
		for (size_t i = 0; i < nr; i++, position += 8) {
			if (words[i] == position && read_record(store, position, record))
				return true;
		}
	}
	return false;
}

void store__seek(const struct store *store, u64 position, u64 time_ns, struct store_record *record)
{
	const struct store_state *state = &store->state;

	for (; store__find(store, position, record); position = store_record__end(record)) {
		if (record->end_ns >= time_ns)
			return;
	}
	*record = (struct store_record) {
		.position	= state->head,
		.events_before	= state->total_events,
		.lost_before	= state->total_lost,
		.start_ns	= state->end_ns,
	};
}

/* Where the newest chunk that begins by @start_ns is. */
static u64 skip_old_chunks(const struct store *store, u64 position, u64 start_ns)
{
	struct store_record record;

	for (u64 at = position; store__find(store, at, &record); at = store_record__end(&record)) {
		if (record.start_ns > start_ns)
			break;
		if (record.flags & STORE_RECORD__FIRST)
			position = record.position;
	}
	return position;
}

static int copy_record(const struct store *store, const struct store_record *record,
		       struct store_snapshot *snapshot)
{
	u32 size = record->payload_bytes;
	void *payload;

	if (array__reach(snapshot->copies, snapshot->allocated, snapshot->nr))
		return -ENOMEM;
	payload = malloc(size ?: 1);
	if (!payload)
		return -ENOMEM;
	if (!store__read_ring(store, record->position + sizeof(*record), payload, size) ||
	    crc32_z(0, payload, size) != record->payload_checksum) {
		free(payload);
		payload = NULL;
	}
	snapshot->copies[snapshot->nr++] = (struct store_copy) { *record, payload };
	return 0;
}

/* Whether it is the writer's doing that @position could not be read. */
static bool was_evicted(const struct store *store, u64 position)
{
	struct store now = *store;

	return !store__refresh(&now) && now.state.tail > position;
}

static int copy_records(const struct store *store, u64 position, struct store_snapshot *snapshot)
{
	while (position < store->state.head) {
		struct store_record record;
		int err;

		if (!read_record(store, position, &record)) {
			if (was_evicted(store, position))
				return -EAGAIN;
			if (!store__find(store, position, &record))
				break;
		}
		err = copy_record(store, &record, snapshot);
		if (err)
			return err;
		if (!snapshot->copies[snapshot->nr - 1].payload &&
		    was_evicted(store, record.position))
			return -EAGAIN;
		position = store_record__end(&record);
	}
	return 0;
}

int store__snapshot(struct store *store, u64 position, u64 start_ns,
		    struct store_snapshot *snapshot)
{
	for (int attempt = 1; ; attempt++) {
		u64 from = max(position, store->state.tail);
		int err;

		if (start_ns)
			from = skip_old_chunks(store, from, start_ns);
		*snapshot = (struct store_snapshot) { .position = from };
		err = copy_records(store, from, snapshot);
		if (!err)
			return 0;
		store_snapshot__exit(snapshot);
		if (err != -EAGAIN || attempt == ATTEMPTS)
			return err;
		err = store__refresh(store);
		if (err)
			return err;
	}
}

void store_snapshot__exit(struct store_snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->nr; i++)
		free(snapshot->copies[i].payload);
	free(snapshot->copies);
	*snapshot = (struct store_snapshot) {};
}
