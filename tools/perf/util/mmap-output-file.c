// SPDX-License-Identifier: GPL-2.0
/*
 * The layout is in session-unfinished.h; here, what ends the file is the trailer.
 *
 *   records | batch being copied | allocated | hole | trailer
 *       committed               pos      allocated
 *
 * A reader stops at a record of type 0. So a batch is copied without its first
 * type, then a 0 goes after it, and last the type. Types fit in one byte, so
 * that store is atomic at any alignment; -z leaves records unaligned.
 *
 * Room for the feature sections stays allocated beyond pos, which is why a full
 * disk leaves a valid file. Only moving the trailer makes the file longer, so a
 * file that is shorter, or without the trailer, has been truncated.
 *
 * What the window cannot take goes through pwrite(). That uses up the last of a
 * disk, and yields the true errno where a mapping has only SIGBUS and EFAULT.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <asm/barrier.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "data.h"
#include "event.h"
#include "header.h"
#include "mmap-output-file.h"
#include "mutex.h"
#include "session-unfinished.h"

/* For the features that the description lacks: the build ids of 150 objects, say. */
#define LATE_FEATURES_BYTES	(16 << 10)
/* The trailer moves on by a quarter of the file, and by this at least. */
#define TRAILER_STEP_BYTES	(16 << 20)

static const char bare_trailer[8] = "PERFTAIL";

struct mmap_file {
	struct mmap_file_options	options;
	struct perf_data_file		*file;
	struct mmap_window		*window;
	const void			*trailer;
	size_t				trailer_bytes;
	u64				reserve_bytes;
	u64				start;

	/* The writer's. */
	u64				committed;
	u64				pos;
	u32				held_type;
	u64				aux_bytes_due;
	bool				partial;
	int				error;

	/* Shared with the window's helper. */
	struct mutex			lock;
	u64				allocated;
	u64				trailer_offset;
	/* How much is left of a truncated file, or -1. */
	s64				surviving_bytes;
};

static int pwrite_all(int fd, const void *buf, size_t size, u64 offset)
{
	while (size) {
		ssize_t done = pwrite(fd, buf, size, offset);

		if (done < 0 && errno == EINTR)
			continue;
		if (done <= 0)
			return done ? -errno : -ENOSPC;
		buf += done;
		size -= done;
		offset += done;
	}
	return 0;
}

static bool mmap_file__has_trailer_at(const struct mmap_file *mapped, u64 offset)
{
	char magic[sizeof(bare_trailer)];

	return pread(mapped->file->fd, magic, sizeof(magic), offset) == sizeof(magic) &&
	       !memcmp(magic, mapped->trailer, sizeof(magic));
}

static int mmap_file__check_length(struct mmap_file *mapped)
{
	struct stat st;

	if (mapped->surviving_bytes < 0 && mapped->trailer_offset) {
		if (fstat(mapped->file->fd, &st))
			return -errno;
		if ((u64)st.st_size < mapped->trailer_offset + mapped->trailer_bytes)
			mapped->surviving_bytes = st.st_size;
	}
	return mapped->surviving_bytes < 0 ? 0 : -MMAP_FILE_TRUNCATED;
}

/* Catches a truncation that the file has grown back from. Where it struck is unknown. */
static int mmap_file__check_trailer(struct mmap_file *mapped)
{
	if (mapped->surviving_bytes < 0 && mapped->trailer_offset &&
	    !mmap_file__has_trailer_at(mapped, mapped->trailer_offset))
		mapped->surviving_bytes = 0;
	return mapped->surviving_bytes < 0 ? 0 : -MMAP_FILE_TRUNCATED;
}

/* Moves the trailer to @lowest or beyond. */
static int mmap_file__move_trailer(struct mmap_file *mapped, u64 lowest)
{
	struct perf_file_section to = {
		.offset	= lowest + max_t(u64, lowest / 4, TRAILER_STEP_BYTES),
		.size	= mapped->trailer_bytes,
	};
	int fd = mapped->file->fd;
	struct rlimit limit;
	int err;

	if (!getrlimit(RLIMIT_FSIZE, &limit) && to.offset + to.size > limit.rlim_cur) {
		lowest = max(lowest, mapped->trailer_offset + to.size);
		if (lowest + to.size > limit.rlim_cur)
			return -EFBIG;
		to.offset = limit.rlim_cur - to.size;
	}

	err = pwrite_all(fd, mapped->trailer, to.size, to.offset) ?:
	      mmap_file__check_trailer(mapped);
	if (!err && mapped->options.description)
		err = pwrite_all(fd, &to, sizeof(to),
				 offsetof(struct perf_file_header, event_types));
	if (!err)
		mapped->trailer_offset = to.offset;
	return err;
}

static int mmap_file__allocate(struct mmap_file *mapped, u64 end)
{
	int err;

	if (end <= mapped->allocated)
		return 0;
	do {
		err = fallocate(mapped->file->fd, FALLOC_FL_KEEP_SIZE, mapped->allocated,
				end - mapped->allocated) ? -errno : 0;
	} while (err == -EINTR);

	/* Without fallocate(), populating and pwrite() are what find the disk full. */
	if (err && err != -EOPNOTSUPP)
		return err;
	mapped->allocated = end;
	return 0;
}

/* Makes room for records up to @end. */
static int mmap_file__grow(void *arg, u64 end)
{
	struct mmap_file *mapped = arg;
	int err;

	end += mapped->reserve_bytes;
	mutex_lock(&mapped->lock);
	err = mmap_file__check_length(mapped);
	if (!err && end > mapped->trailer_offset)
		err = mmap_file__move_trailer(mapped, end);
	if (!err)
		err = mmap_file__allocate(mapped, end);
	mutex_unlock(&mapped->lock);
	return err;
}

/* Stores as much as fits, and moves @offset past it. */
static int mmap_file__store(struct mmap_file *mapped, u64 *offset, const void *buf, size_t size)
{
	size_t piece = size;

	if (mmap_window__store(mapped->window, *offset, buf, size)) {
		*offset += size;
		return 0;
	}

	while (size) {
		int err;

		piece = min(piece, size);
		err = mmap_file__grow(mapped, *offset + piece) ?:
		      pwrite_all(mapped->file->fd, buf, piece, *offset);
		if (err && piece == 1)
			return err;
		if (err) {
			piece /= 2;
			continue;
		}
		*offset += piece;
		buf += piece;
		size -= piece;
	}
	return 0;
}

/* Shows readers the batch, as far as @end. */
static int mmap_file__commit(struct mmap_file *mapped, u64 end)
{
	static const u32 no_type;
	u64 after = end, first = mapped->committed;
	int err = mmap_file__store(mapped, &after, &no_type, sizeof(no_type));

	if (err)
		return err;
	/* Readers are other processes, whose pread() of the type precedes their use of the rest. */
	smp_wmb();
	err = mmap_file__store(mapped, &first, &mapped->held_type, sizeof(mapped->held_type));
	if (!err)
		mapped->committed = end;
	return err;
}

/* Commits the whole records of a batch that only partly fitted. */
static void mmap_file__salvage(struct mmap_file *mapped)
{
	u64 limit = mapped->pos - sizeof(mapped->held_type), first_end;
	char first[UNFINISHED_PEEK_BYTES];
	int fd = mapped->file->fd;
	s64 end;

	if (mapped->pos == mapped->committed ||
	    pread(fd, first, sizeof(first), mapped->committed) != sizeof(first))
		return;
	memcpy(first, &mapped->held_type, sizeof(mapped->held_type));
	first_end = mapped->committed + unfinished__record_size(first, sizeof(first), false);
	if (first_end == mapped->committed || first_end > limit)
		return;
	end = unfinished__records_end(fd, first_end, limit, /*needs_swap=*/false);
	if (end > 0)
		mmap_file__commit(mapped, end);
}

static void mmap_file__fail(struct mmap_file *mapped, int err)
{
	if (mapped->error)
		return;
	mapped->error = err;
	mapped->options.failed(mapped->options.arg, mapped->file->path, err);
}

static int mmap_file__append(struct mmap_file *mapped, const void *buf, size_t size)
{
	size_t skip = 0;
	int err;

	if (mapped->pos == mapped->committed) {
		if (size < sizeof(struct perf_event_header))
			return -EINVAL;
		skip = sizeof(mapped->held_type);
		memcpy(&mapped->held_type, buf, skip);
		mapped->pos += skip;
		if (mapped->held_type == PERF_RECORD_AUXTRACE)
			mapped->aux_bytes_due = unfinished__record_size(buf, size, false);
	}
	mapped->aux_bytes_due -= min_t(u64, mapped->aux_bytes_due, size);

	err = mmap_file__store(mapped, &mapped->pos, buf + skip, size - skip);
	if (err || mapped->partial || mapped->aux_bytes_due)
		return err;
	return mmap_file__commit(mapped, mapped->pos);
}

void mmap_file__set_partial(struct perf_data_file *file, bool partial)
{
	if (file->mapped)
		file->mapped->partial = partial;
}

ssize_t mmap_file__write(struct perf_data_file *file, const void *buf, size_t size)
{
	struct mmap_file *mapped = file->mapped;
	int err;

	if (!size || mapped->error)
		return size;

	err = mmap_file__append(mapped, buf, size);
	if (err) {
		mmap_file__salvage(mapped);
		mmap_file__fail(mapped, err);
	} else {
		mmap_window__advance(mapped->window, mapped->committed);
	}
	return size;
}

off_t mmap_file__tell(struct perf_data_file *file)
{
	return file->mapped ? (off_t)file->mapped->pos : lseek(file->fd, 0, SEEK_CUR);
}

int mmap_file__open(struct perf_data_file *file, const struct mmap_file_options *options)
{
	struct mmap_file *mapped = zalloc(sizeof(*mapped));
	u64 start = mmap_file__tell(file);
	int err;

	if (!mapped)
		return -ENOMEM;
	mapped->options = *options;
	mapped->file = file;
	mapped->trailer = options->description ?: bare_trailer;
	mapped->trailer_bytes = options->description_bytes ?: sizeof(bare_trailer);
	mapped->reserve_bytes = mapped->trailer_bytes;
	if (options->description)
		mapped->reserve_bytes += LATE_FEATURES_BYTES;
	mapped->start = start;
	mapped->committed = start;
	mapped->pos = start;
	mapped->allocated = start;
	mapped->surviving_bytes = -1;
	mutex_init(&mapped->lock);
	file->mapped = mapped;

	err = mmap_file__grow(mapped, start);
	if (!err) {
		mapped->window = mmap_window__new(file->fd, start, &options->window,
						  mmap_file__grow, mapped);
		err = mapped->window ? 0 : -errno;
	}
	if (err)
		mmap_file__close(file, start);
	return err;
}

u64 mmap_file__stop(struct perf_data_file *file)
{
	struct mmap_file *mapped = file->mapped;
	u64 clear = mapped->committed + TRAILER_STEP_BYTES / 2;
	int err;

	mmap_window__delete(mapped->window);
	mapped->window = NULL;

	err = mmap_file__check_length(mapped) ?: mmap_file__check_trailer(mapped);
	if (err)
		mmap_file__fail(mapped, err);

	if (mapped->surviving_bytes >= 0) {
		s64 end = unfinished__records_end(file->fd, mapped->start,
						  min_t(u64, mapped->committed,
							mapped->surviving_bytes),
						  /*needs_swap=*/false);

		mapped->committed = max_t(s64, end, mapped->start);
	} else if (mapped->options.description && mapped->trailer_offset < clear) {
		/* If it can, out of the way of the feature sections, however long they turn out. */
		mmap_file__move_trailer(mapped, clear);
	}
	lseek(file->fd, mapped->committed, SEEK_SET);
	return mapped->committed;
}

int mmap_file__close(struct perf_data_file *file, u64 size)
{
	int err = ftruncate(file->fd, size) ? -errno : 0;

	mutex_destroy(&file->mapped->lock);
	zfree(&file->mapped);
	return err;
}
