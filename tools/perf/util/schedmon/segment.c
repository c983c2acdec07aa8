// SPDX-License-Identifier: GPL-2.0
/*
 * A segment is its plain size, and then zstd frames that add up to
 *
 *	the length of each column | ops | each column's low bytes, then its high | streams
 *
 * Each part that is large enough is a frame, to have a Huffman table of its own.
 */
/* For ZSTD_c_literalCompressionMode. */
#define ZSTD_STATIC_LINKING_ONLY
#include <errno.h>
#include <linux/kernel.h>
#include "segment.h"

#define PLAIN_LIMIT		(16 << 20)

/* A smaller part would not repay a frame's header and table. */
#define MIN_FRAME_BYTES		256

/*
 * Columns are noise or, under a steady load, one long repetition. Searching at
 * every byte costs several times what Huffman coding does and finds little in
 * either, so these levels look at every few hundredth and every few dozenth.
 */
#define LEVEL_NOISE		(-1000)
#define LEVEL_PATTERN		(-64)
#define LEVEL_TEXT		1

struct packer {
	struct segment_writer	*writer;
	/* Of the plain bytes. */
	size_t			done;
};

static void pack_frame(struct packer *packer, int level)
{
	struct segment_writer *writer = packer->writer;
	size_t size = writer->plain.size - packer->done, bound = ZSTD_compressBound(size);
	u8 *to = varint_writer__reserve(&writer->packed, bound);

	if (!to || !size)
		return;
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, level);
	size = ZSTD_compress2(writer->zstd, to, bound, writer->plain.data + packer->done, size);
	if (ZSTD_isError(size))
		writer->packed.failed = true;
	else
		writer->packed.size += size;
	packer->done = writer->plain.size;
}

static void end_part(struct packer *packer, int level)
{
	if (packer->writer->plain.size - packer->done >= MIN_FRAME_BYTES)
		pack_frame(packer, level);
}

static void pack_column(struct packer *packer, enum segment_column column)
{
	struct segment_writer *writer = packer->writer;
	const u16 *words = writer->columns.words[column];
	size_t nr = writer->columns.nr[column];
	u8 *to = varint_writer__reserve(&writer->plain, 2 * nr);

	if (!to)
		return;
	for (size_t i = 0; i < nr; i++) {
		to[i] = words[i];
		to[nr + i] = words[i] >> 8;
	}
	writer->plain.size += nr;
	end_part(packer, column == SEGMENT_COLUMN__TIME ? LEVEL_NOISE : LEVEL_PATTERN);
	writer->plain.size += nr;
	end_part(packer, column == SEGMENT_COLUMN__TIME ? LEVEL_NOISE : LEVEL_PATTERN);
}

static size_t put_lengths(struct segment_writer *writer)
{
	const struct segment_columns *columns = &writer->columns;
	size_t size = columns->nr_ops;

	varint_writer__put(&writer->plain, columns->nr_ops);
	for (int i = 0; i < SEGMENT_COLUMN__NR; i++) {
		varint_writer__put(&writer->plain, columns->nr[i]);
		size += 2 * columns->nr[i];
	}
	for (int i = 0; i < SEGMENT_STREAM__NR; i++) {
		varint_writer__put(&writer->plain, writer->streams[i].size);
		size += writer->streams[i].size;
	}
	return writer->plain.size + size;
}

static void pack_parts(struct segment_writer *writer)
{
	struct packer packer = { .writer = writer };

	varint_writer__put(&writer->packed, put_lengths(writer));
	varint_writer__bytes(&writer->plain, writer->columns.ops, writer->columns.nr_ops);
	end_part(&packer, LEVEL_PATTERN);
	for (int i = 0; i < SEGMENT_COLUMN__NR; i++)
		pack_column(&packer, i);
	for (int i = 0; i < SEGMENT_STREAM__NR; i++) {
		varint_writer__bytes(&writer->plain, writer->streams[i].data,
				     writer->streams[i].size);
		end_part(&packer, i == SEGMENT_STREAM__WIDE ? LEVEL_NOISE : LEVEL_TEXT);
	}
	pack_frame(&packer, LEVEL_TEXT);
}

/* Returns whether it had failed. */
static bool rewind_stream(struct varint_writer *stream)
{
	bool failed = stream->failed;

	stream->size = 0;
	stream->failed = false;
	return failed;
}

int segment_writer__pack(struct segment_writer *writer)
{
	bool failed;

	if (!writer->zstd) {
		writer->zstd = ZSTD_createCCtx();
		/* Negative levels leave out Huffman coding unless they are told. */
		if (writer->zstd)
			ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_literalCompressionMode, 1);
	}
	rewind_stream(&writer->packed);
	if (writer->zstd)
		pack_parts(writer);

	failed = !writer->zstd || writer->packed.failed || writer->plain.size > PLAIN_LIMIT;
	failed |= rewind_stream(&writer->plain);
	for (int i = 0; i < SEGMENT_STREAM__NR; i++)
		failed |= rewind_stream(&writer->streams[i]);
	writer->columns.nr_ops = 0;
	memset(writer->columns.nr, 0, sizeof(writer->columns.nr));
	return failed ? -ENOMEM : 0;
}

void segment_writer__exit(struct segment_writer *writer)
{
	for (int i = 0; i < SEGMENT_STREAM__NR; i++)
		free(writer->streams[i].data);
	free(writer->plain.data);
	free(writer->packed.data);
	ZSTD_freeCCtx(writer->zstd);
}

static void unpack_column(struct varint_reader *plain, u16 *restrict words, size_t nr)
{
	const u8 *restrict from = varint_reader__bytes(plain, 2 * nr);

	if (!from)
		return;
	for (size_t i = 0; i < nr; i++)
		words[i] = from[i] | from[nr + i] << 8;
}

static int unpack_parts(struct segment_reader *reader, struct varint_reader *plain)
{
	struct segment_columns *columns = &reader->columns;
	size_t sizes[SEGMENT_STREAM__NR];
	const u8 *ops;

	columns->nr_ops = varint_reader__below(plain, SEGMENT_MAX_OPS + 1);
	for (int i = 0; i < SEGMENT_COLUMN__NR; i++)
		columns->nr[i] = varint_reader__below(plain, 2 * columns->nr_ops + 1);
	for (int i = 0; i < SEGMENT_STREAM__NR; i++)
		sizes[i] = varint_reader__below(plain, PLAIN_LIMIT);

	ops = varint_reader__bytes(plain, columns->nr_ops);
	if (ops)
		memcpy(columns->ops, ops, columns->nr_ops);
	for (int i = 0; i < SEGMENT_COLUMN__NR; i++)
		unpack_column(plain, columns->words[i], columns->nr[i]);
	for (int i = 0; i < SEGMENT_STREAM__NR; i++) {
		reader->streams[i] = (struct varint_reader) { .at = plain->at };
		varint_reader__bytes(plain, sizes[i]);
		reader->streams[i].end = plain->at;
	}
	return plain->failed || plain->at != plain->end ? -EBADMSG : 0;
}

int segment_reader__unpack(struct segment_reader *reader, const void *packed, size_t size)
{
	struct varint_reader in = { .at = packed, .end = packed + size };
	size_t plain_size = varint_reader__below(&in, PLAIN_LIMIT + 1);
	u8 *plain = varint_writer__reserve(&reader->plain, plain_size);

	if (!reader->zstd)
		reader->zstd = ZSTD_createDCtx();
	if (!plain || !reader->zstd)
		return -ENOMEM;
	if (in.failed ||
	    ZSTD_decompressDCtx(reader->zstd, plain, plain_size, in.at,
				in.end - in.at) != plain_size)
		return -EBADMSG;
	return unpack_parts(reader,
			    &(struct varint_reader) { .at = plain, .end = plain + plain_size });
}

void segment_reader__exit(struct segment_reader *reader)
{
	free(reader->plain.data);
	ZSTD_freeDCtx(reader->zstd);
}
