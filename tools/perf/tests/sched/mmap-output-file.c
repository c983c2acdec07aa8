// SPDX-License-Identifier: GPL-2.0
#include <byteswap.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <asm/barrier.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include "util/data.h"
#include "util/event.h"
#include "util/mmap-output-file.h"
#include "util/session-unfinished.h"
#include "lib/check.h"
#include "lib/random.h"

#define STREAM_BYTES	(2 << 20)
#define MAX_RECORDS	4096

/* Records of any size and alignment, some with AUX data, and no zero byte in their bodies. */
struct stream {
	char	bytes[STREAM_BYTES];
	/* Record i is from starts[i] to starts[i + 1]. */
	u32	starts[MAX_RECORDS + 1];
	u32	nr;
	/* The end of the last whole batch written. Shared with a forked writer. */
	u64	written;
	int	error;
	int	nr_errors;
};

static u32 stream__add(struct stream *stream, u32 at, struct random *random)
{
	struct perf_record_auxtrace record = {
		.header = { PERF_RECORD_SAMPLE, 0, 8 + random__below(random, 2000) },
	};
	size_t known = sizeof(record.header);

	if (!random__below(random, 50)) {
		record.header = (struct perf_event_header) { PERF_RECORD_AUXTRACE, 0,
							     sizeof(record) };
		record.size = random__below(random, 100000);
		known = sizeof(record);
	}
	if (at + record.header.size + record.size > STREAM_BYTES)
		return 0;
	memset(stream->bytes + at, 1 + stream->nr % 255, record.header.size + record.size);
	memcpy(stream->bytes + at, &record, known);
	return at + record.header.size + record.size;
}

static void stream__fill(struct stream *stream, struct random *random)
{
	u32 end = 0;

	stream->nr = 0;
	while (stream->nr < MAX_RECORDS && (end = stream__add(stream, end, random)))
		stream->starts[++stream->nr] = end;
}

static bool stream__is_aux(const struct stream *stream, u32 i)
{
	u32 type;

	memcpy(&type, stream->bytes + stream->starts[i], sizeof(type));
	return type == PERF_RECORD_AUXTRACE;
}

/* The end of the last record that ends by @limit. */
static u64 stream__floor(const struct stream *stream, u64 limit)
{
	u32 i = stream->nr;

	while (stream->starts[i] > limit)
		i--;
	return stream->starts[i];
}

static s64 readable_bytes(const struct perf_data_file *file)
{
	return unfinished__records_end(file->fd, 0, INT64_MAX, /*needs_swap=*/false);
}

/* In two pieces, as from a ring that wraps or an AUX area. Returns the next record. */
static u32 stream__write_batch(struct stream *stream, u32 first, struct perf_data_file *file,
			       struct random *random, s64 *readable_midway)
{
	bool aux = stream__is_aux(stream, first);
	u32 last = first + 1, from = stream->starts[first], cut, to;

	while (!aux && last < stream->nr && !stream__is_aux(stream, last) &&
	       random__below(random, 30))
		last++;
	to = stream->starts[last];
	cut = from + (aux ? sizeof(struct perf_record_auxtrace) :
			    8 + random__below(random, to - from - 7));

	mmap_file__set_partial(file, !aux && cut < to);
	perf_data_file__write(file, stream->bytes + from, cut - from);
	if (readable_midway)
		*readable_midway = cut < to ? readable_bytes(file) : from;
	mmap_file__set_partial(file, false);
	perf_data_file__write(file, stream->bytes + cut, to - cut);
	WRITE_ONCE(stream->written, to);
	return last;
}

static void stream__write(struct stream *stream, struct perf_data_file *file, struct random *random)
{
	for (u32 i = 0; i < stream->nr;)
		i = stream__write_batch(stream, i, file, random, NULL);
}

static void stream__failed(void *arg, const char *path __maybe_unused, int err)
{
	struct stream *stream = arg;

	stream->error = err;
	stream->nr_errors++;
}

static int stream__open(struct stream *stream, struct perf_data_file *file, struct random *random)
{
	struct mmap_file_options options = {
		.window.size_bytes	= 1 << (13 + random__below(random, 10)),
		.window.recheck_bytes	= random__below(random, 2) * page_size,
		.failed			= stream__failed,
		.arg			= stream,
	};

	return mmap_file__open(file, &options);
}

static bool stream__is_in(const struct stream *stream, const struct perf_data_file *file, u64 size)
{
	char *found = malloc(size + 1);
	bool same = found && pread(file->fd, found, size, 0) == (ssize_t)size &&
		    !memcmp(found, stream->bytes, size);

	free(found);
	return same;
}

typedef int (*trial_t)(struct stream *stream, struct perf_data_file *file, struct random *random);

static int run_trials(trial_t trial, u32 nr_seeds)
{
	struct stream *stream = mmap(NULL, sizeof(*stream), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int result = TEST_OK;

	CHECK(stream != MAP_FAILED);
	for (u32 seed = 1; seed <= nr_seeds && result == TEST_OK; seed++) {
		struct random random = random__new(seed);
		FILE *scratch = tmpfile();
		struct perf_data_file file = { .fd = scratch ? fileno(scratch) : -1 };

		stream__fill(stream, &random);
		stream->written = 0;
		stream->nr_errors = 0;
		result = scratch ? trial(stream, &file, &random) : TEST_FAIL;
		if (result != TEST_OK)
			pr_debug("with seed %u\n", seed);
		if (scratch)
			fclose(scratch);
	}
	munmap(stream, sizeof(*stream));
	return result;
}

static int trial__whole(struct stream *stream, struct perf_data_file *file, struct random *random)
{
	u64 size = stream->starts[stream->nr];

	CHECK_EQUAL(stream__open(stream, file, random), 0);
	for (u32 i = 0; i < stream->nr;) {
		u32 from = stream->starts[i];
		s64 midway;

		i = stream__write_batch(stream, i, file, random, &midway);
		CHECK_EQUAL(midway, from);
		CHECK_EQUAL(readable_bytes(file), stream->starts[i]);
		CHECK_EQUAL(mmap_file__tell(file), stream->starts[i]);
	}
	CHECK_EQUAL(mmap_file__stop(file), size);
	CHECK_EQUAL(mmap_file__close(file, size), 0);
	CHECK_EQUAL(lseek(file->fd, 0, SEEK_END), size);
	CHECK_EQUAL(stream->nr_errors, 0);
	CHECK(stream__is_in(stream, file, size));
	return TEST_OK;
}

static int trial__kill(struct stream *stream, struct perf_data_file *file, struct random *random)
{
	u64 goal = random__below(random, stream->starts[stream->nr]);
	pid_t writer = fork();
	s64 readable;

	CHECK(writer >= 0);
	if (!writer) {
		if (!stream__open(stream, file, random))
			stream__write(stream, file, random);
		WRITE_ONCE(stream->written, stream->starts[stream->nr]);
		_exit(0);
	}
	while (READ_ONCE(stream->written) < goal && !waitpid(writer, NULL, WNOHANG))
		usleep(10);
	if (!waitpid(writer, NULL, WNOHANG)) {
		kill(writer, SIGKILL);
		waitpid(writer, NULL, 0);
	}

	readable = readable_bytes(file);
	CHECK(readable >= (s64)stream->written);
	CHECK_EQUAL(readable, stream__floor(stream, readable));
	CHECK(stream__is_in(stream, file, readable));
	return TEST_OK;
}

static int trial__limit(struct stream *stream, struct perf_data_file *file, struct random *random)
{
	struct rlimit old, limit;
	u64 kept = 0;

	getrlimit(RLIMIT_FSIZE, &old);
	limit = (struct rlimit) { 100 + random__below(random, stream->starts[stream->nr] - 100),
				  old.rlim_max };
	CHECK_EQUAL(setrlimit(RLIMIT_FSIZE, &limit), 0);
	if (!stream__open(stream, file, random)) {
		stream__write(stream, file, random);
		kept = mmap_file__stop(file);
		mmap_file__close(file, kept);
	}
	setrlimit(RLIMIT_FSIZE, &old);

	CHECK_EQUAL(stream->nr_errors, 1);
	CHECK_EQUAL(stream->error, -EFBIG);
	/* Not for records: an 8-byte trailer, as much in reserve, and the 0 that ends them. */
	CHECK_EQUAL(kept, stream__floor(stream, limit.rlim_cur - 20));
	CHECK(stream__is_in(stream, file, kept));
	return TEST_OK;
}

static int trial__truncate(struct stream *stream, struct perf_data_file *file,
			   struct random *random)
{
	u64 left, kept;
	u32 i = 0;

	CHECK_EQUAL(stream__open(stream, file, random), 0);
	while (i < stream->nr / 2)
		i = stream__write_batch(stream, i, file, random, NULL);
	left = random__below(random, stream->starts[i]);
	CHECK_EQUAL(ftruncate(file->fd, left), 0);
	while (i < stream->nr)
		i = stream__write_batch(stream, i, file, random, NULL);
	kept = mmap_file__stop(file);
	mmap_file__close(file, kept);

	CHECK_EQUAL(stream->nr_errors, 1);
	CHECK_EQUAL(stream->error, -MMAP_FILE_TRUNCATED);
	CHECK_EQUAL(kept, stream__floor(stream, left));
	CHECK(stream__is_in(stream, file, kept));
	return TEST_OK;
}

static int test__whole(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	return run_trials(trial__whole, 5);
}

static int test__kill(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	return run_trials(trial__kill, getenv("SCHED_TEST_LONG") ? 2000 : 30);
}

static int test__limit(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	return run_trials(trial__limit, 8);
}

static int test__truncate(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	return run_trials(trial__truncate, 8);
}

static int test__record_size(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	static const struct {
		u32	type;
		u16	size;
		u64	aux_size;
		size_t	available;
		u64	want;
	} examples[] = {
		{ PERF_RECORD_SAMPLE, 40, 0, 8, 40 },
		{ PERF_RECORD_SAMPLE, 40, 0, 7, 0 },
		{ PERF_RECORD_SAMPLE, 7, 0, 16, 0 },
		{ 0, 40, 0, 16, 0 },
		{ PERF_RECORD_HEADER_MAX, 40, 0, 16, 0 },
		{ PERF_RECORD_AUXTRACE, 48, 1000, 16, 1048 },
		{ PERF_RECORD_AUXTRACE, 48, 1000, 15, 0 },
		{ PERF_RECORD_AUXTRACE, 8, 1000, 16, 0 },
		{ PERF_RECORD_AUXTRACE, 48, -40, 16, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		struct perf_record_auxtrace native = {
			.header = { examples[i].type, 0, examples[i].size },
			.size = examples[i].aux_size,
		}, swapped = {
			.header = { bswap_32(examples[i].type), 0, bswap_16(examples[i].size) },
			.size = bswap_64(examples[i].aux_size),
		};

		CHECK_EQUAL(unfinished__record_size(&native, examples[i].available, false),
			    examples[i].want);
		CHECK_EQUAL(unfinished__record_size(&swapped, examples[i].available, true),
			    examples[i].want);
	}
	return TEST_OK;
}

static struct test_case cases[] = {
	TEST_CASE("Readers see whole batches, and the file is what was written", whole),
	TEST_CASE("A kill leaves every batch that was written", kill),
	TEST_CASE("A size limit leaves every record that fits", limit),
	TEST_CASE("Truncation is reported, and leaves the records before it", truncate),
	TEST_CASE("Record sizes are checked, in either byte order", record_size),
	{ .name = NULL, }
};

struct test_suite suite__mmap_output_file = {
	.desc = "mmap-output: the mapped file",
	.test_cases = cases,
};
