// SPDX-License-Identifier: GPL-2.0
/* The window as a source: a snapshot of its records, decoded on demand. */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "util/timehist/stacks.h"
#include "decoder.h"
#include "window-internal.h"

struct window_reader {
	struct sched_source	source;
	struct window_note	note;
	struct window_stats	stats;
	struct store_snapshot	snapshot;
	/* Where its records should end. */
	u64			head;
	/* With stacks, events go through this on their way to @next. */
	struct sched_stacks	*stacks;
	struct sched_sink	sink;
	struct sched_sink	*next;
	/* Whether the decoder is in a chunk that is whole so far. */
	bool			in_chunk;
	bool			in_damage;
	u64			decoded_ns;
	struct decoder		decoder;
};

void window_note__read(struct window_note *note, const struct store *store)
{
	memcpy(note, store->state.note, sizeof(*note));
	note->hostname[sizeof(note->hostname) - 1] = '\0';
	note->release[sizeof(note->release) - 1] = '\0';
	note->boot_id[sizeof(note->boot_id) - 1] = '\0';
	note->nr_cpus = min_t(u32, note->nr_cpus, SCHED_CPU_LIMIT);
	note->nr_cpus_online = min(note->nr_cpus_online, note->nr_cpus);
}

static u64 before(u64 time_ns, u64 span_ns)
{
	return time_ns > span_ns ? time_ns - span_ns : 0;
}

u64 window_note__horizon(const struct window_note *note, u64 end_ns)
{
	u64 horizon_ns = before(end_ns, note->limits.keep_ns);

	return end_ns < note->held_until_ns ? min(horizon_ns, note->held_from_ns) : horizon_ns;
}

/* As store__seek(), but in @snapshot if there is one: the writer may have moved on. */
static void seek(const struct store *store, const struct store_snapshot *snapshot, u64 time_ns,
		 struct store_record *record)
{
	for (size_t i = 0; snapshot && i < snapshot->nr; i++) {
		*record = snapshot->copies[i].record;
		if (record->end_ns >= time_ns)
			return;
	}
	store__seek(store, snapshot ? store->state.head : store->state.tail, time_ns, record);
}

void window__count(const struct store *store, const struct store_snapshot *snapshot, u64 start_ns,
		   struct window_stats *stats)
{
	const struct store_state *state = &store->state;
	struct store_record oldest, first;
	struct window_note note;

	window_note__read(&note, store);
	seek(store, snapshot, 0, &oldest);
	start_ns = max(start_ns, oldest.start_ns);
	start_ns = max(start_ns, window_note__horizon(&note, state->end_ns));
	seek(store, snapshot, start_ns, &first);
	*stats = (struct window_stats) {
		.events		= state->total_events - first.events_before,
		.bytes		= state->head - state->tail,
		.start_ns	= min(start_ns, state->end_ns),
		.end_ns		= state->end_ns,
		.lost		= state->total_lost - first.lost_before,
		.total_events	= state->total_events,
		.total_bytes	= state->head,
		.total_lost	= state->total_lost,
		.total_unstored	= note.total_unstored,
		.limits		= note.limits,
	};
	stats->down_ns = before(min(note.resumed_ns, stats->end_ns), stats->start_ns);
	stats->down_ns = min(stats->down_ns, note.down_ns);
}

static int report(const struct store *store, int err)
{
	char buf[128];

	if (err && err != -ENOENT)
		pr_err("Cannot read the window: %s.\n",
		       store__strerror(store, err, buf, sizeof(buf)));
	return err;
}

int window__stats(int dir_fd, struct window_stats *stats)
{
	struct store store;
	int err = store__open(&store, dir_fd, WINDOW_FILE, false);

	if (err)
		return report(&store, err);
	window__count(&store, NULL, 0, stats);
	stats->recorder_down = !store__has_writer(&store);
	store__close(&store);
	return 0;
}

/* What follows the last record decoded is unknown, until the next chunk. */
static int begin_gap(struct window_reader *reader)
{
	struct decoder *decoder = &reader->decoder;
	int err = 0;

	if (reader->in_chunk && reader->decoded_ns > decoder->start_ns)
		err = decoder__cover(decoder);
	reader->in_chunk = false;
	return err ?: decoder__uncover(decoder, reader->note.nr_cpus, reader->decoded_ns);
}

static int begin_damage(struct window_reader *reader)
{
	if (reader->in_damage)
		return 0;
	reader->in_damage = true;
	reader->stats.damaged_chunks++;
	return begin_gap(reader);
}

static int read_record(struct window_reader *reader, const struct store_copy *copy)
{
	const struct store_record *record = &copy->record;
	struct decoder *decoder = &reader->decoder;
	int err = 0;

	if (record->flags & STORE_RECORD__FIRST) {
		if (record->flags & STORE_RECORD__AFTER_GAP && reader->in_chunk)
			err = begin_gap(reader);
		else if (reader->in_chunk && record->start_ns > decoder->start_ns)
			err = decoder__cover(decoder);
		if (!decoder->covering)
			decoder->start_ns = max(decoder->start_ns, record->start_ns);
		decoder__start_chunk(decoder, record->start_ns);
		reader->in_chunk = true;
		reader->in_damage = false;
	}
	if (err)
		return err;
	if (!reader->in_chunk || !copy->payload)
		return begin_damage(reader);

	err = decoder__segment(decoder, copy->payload, record->payload_bytes);
	if (err == -EBADMSG && !decoder->sink_failed)
		return begin_damage(reader);
	reader->decoded_ns = record->end_ns;
	return err;
}

static int read_records(struct window_reader *reader)
{
	const struct store_snapshot *snapshot = &reader->snapshot;
	u64 position = snapshot->position;
	int err = 0;

	for (size_t i = 0; !err && i < snapshot->nr; i++) {
		const struct store_copy *copy = &snapshot->copies[i];

		if (copy->record.position != position)
			err = begin_damage(reader);
		position = store_record__end(&copy->record);
		if (copy->record.start_ns > reader->decoder.end_ns) {
			position = reader->head;
			break;
		}
		err = err ?: read_record(reader, copy);
	}
	if (!err && position != reader->head)
		err = begin_damage(reader);
	return err ?: reader->in_chunk ? decoder__cover(&reader->decoder) : 0;
}

static int follow_spaces(struct sched_sink *sink, const struct sched_event *event)
{
	struct window_reader *reader = container_of(sink, struct window_reader, sink);

	if (sched_stacks__event(reader->stacks, event)) {
		pr_err("Not enough memory for the mappings of the window's tasks.\n");
		return -ENOMEM;
	}
	return reader->next->event(reader->next, event);
}

static int window_reader__read(struct sched_source *source, struct sched_sink *sink)
{
	struct window_reader *reader = container_of(source, struct window_reader, source);
	struct decoder *decoder = &reader->decoder;
	int err = sched_sink__begin(sink, source);

	if (err)
		return err;
	reader->next = sink;
	reader->sink.event = follow_spaces;
	decoder->sink = reader->stacks ? &reader->sink : sink;
	decoder->start_ns = reader->stats.start_ns;
	decoder->end_ns = reader->stats.end_ns;

	err = read_records(reader);
	if (err && !decoder->sink_failed)
		pr_err("Cannot read the window: %s.\n", strerror(-err));
	if (err || !reader->stats.damaged_chunks)
		return err;
	pr_err("The window has %" PRIu64
	       " damaged chunk%s. The rest was read; the time of what was skipped is unknown.\n",
	       reader->stats.damaged_chunks, reader->stats.damaged_chunks == 1 ? "" : "s");
	return -EBADMSG;
}

static const struct sched_stack *window_reader__stack(struct sched_source *source,
						      const struct sched_event *event,
						      u32 max_frames)
{
	struct window_reader *reader = container_of(source, struct window_reader, source);

	return reader->stacks ? sched_stacks__resolve(reader->stacks, event, max_frames) : NULL;
}

static void window_reader__delete(struct sched_source *source)
{
	struct window_reader *reader = container_of(source, struct window_reader, source);

	store_snapshot__exit(&reader->snapshot);
	decoder__exit(&reader->decoder);
	if (reader->stacks)
		sched_stacks__delete(reader->stacks);
	free(reader);
}

static u64 end_of(const struct store *store, const struct window_range *range)
{
	return min(store->state.end_ns, range->end_ns ?: (u64)-1);
}

static u64 start_of(const struct store *store, const struct window_range *range)
{
	return max(range->start_ns,
		   range->last_ns ? before(end_of(store, range), range->last_ns) : 0);
}

static int take_snapshot(struct window_reader *reader, struct store *store,
			 const struct window_range *range)
{
	struct store_snapshot *snapshot = &reader->snapshot;
	struct window_stats *stats = &reader->stats;
	int err = store__snapshot(store, 0, before(start_of(store, range), 1), snapshot);

	if (err)
		return err;
	window_note__read(&reader->note, store);
	window__count(store, snapshot, start_of(store, range), stats);
	stats->recorder_down = !store__has_writer(store);
	stats->end_ns = end_of(store, range);
	stats->start_ns = min(stats->start_ns, stats->end_ns);
	reader->head = store->state.head;
	return 0;
}

static int init_source(struct window_reader *reader)
{
	const struct window_note *note = &reader->note;
	u32 features = note->features;

	if (note->stacks_until_ns > reader->stats.start_ns)
		features |= SCHED_FEATURE__STACKS;
	reader->source.info = (struct sched_source_info) {
		.features	= features,
		.nr_cpus	= note->nr_cpus,
		.nr_cpus_online	= note->nr_cpus_online,
		.start_ns	= reader->stats.start_ns,
		.end_ns		= reader->stats.end_ns,
		.clock_ns	= note->clock_ns,
		.wall_ns	= note->wall_ns,
		.hostname	= note->hostname[0] ? note->hostname : NULL,
		.release	= note->release[0] ? note->release : NULL,
		.boot_id	= note->boot_id[0] ? note->boot_id : NULL,
	};
	reader->source.read = window_reader__read;
	reader->source.stack = window_reader__stack;
	reader->source.delete = window_reader__delete;
	if (!(features & SCHED_FEATURE__STACKS))
		return 0;
	reader->stacks = sched_stacks__new();
	return reader->stacks ? 0 : -ENOMEM;
}

int window_reader__open(int dir_fd, const struct window_range *range,
			struct window_reader **readerp)
{
	struct window_reader *reader;
	struct store store;
	int err = store__open(&store, dir_fd, WINDOW_FILE, false);

	if (err)
		return report(&store, err);
	reader = zalloc(sizeof(*reader));
	err = reader ? take_snapshot(reader, &store, range ?: &(struct window_range) {}) : -ENOMEM;
	err = err ?: init_source(reader);
	store__close(&store);
	if (!err)
		*readerp = reader;
	else if (reader)
		window_reader__delete(&reader->source);
	return report(&store, err);
}

struct sched_source *window_reader__source(struct window_reader *reader)
{
	return &reader->source;
}

void window_reader__stats(const struct window_reader *reader, struct window_stats *stats)
{
	*stats = reader->stats;
}
