// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <linux/kernel.h>
#include "util/compress.h"
#include "lib/check.h"
#include "lib/random.h"

#define BATCH_BYTES	(1 << 20)
#define RECORD_BYTES	65000

/* No headers: the records then form one stream. */
static size_t frame(void *record __maybe_unused, size_t payload_bytes)
{
	return payload_bytes;
}

static int check_batches(struct zstd_data *zstd, char *batch, char *packed, char *unpacked)
{
	struct random random = random__new(1);

	for (int i = 0; i < 10; i++) {
		size_t size = 1 + random__below(&random, BATCH_BYTES);
		ssize_t packed_size;

		/* Shrinks to a third or so: the last block often straddles two records. */
		for (size_t at = 0; at < size; at++)
			batch[at] = random__below(&random, 6);
		packed_size = zstd_compress_stream_to_records(zstd, packed, BATCH_BYTES, batch,
							      size,
							      RECORD_BYTES, frame);
		CHECK(packed_size > 0);
		CHECK_EQUAL(zstd_decompress_stream(zstd, packed, packed_size, unpacked,
						   BATCH_BYTES),
			    size);
	}
	return TEST_OK;
}

static int test__flushed(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	char *buffers = malloc(3 * BATCH_BYTES);
	struct zstd_data zstd;
	int result;

	CHECK(buffers);
	zstd_init(&zstd, 1);
	result = check_batches(&zstd, buffers, buffers + BATCH_BYTES, buffers + 2 * BATCH_BYTES);
	zstd_fini(&zstd);
	free(buffers);
	return result;
}

static struct test_case cases[] = {
	TEST_CASE("Nothing that left a ring stays in the compressor", flushed),
	{ .name = NULL, }
};

struct test_suite suite__mmap_output_zstd = {
	.desc = "mmap-output: compression",
	.test_cases = cases,
};
