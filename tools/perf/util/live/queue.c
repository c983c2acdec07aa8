// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <linux/kernel.h>
#include "util/timehist/source.h"
#include "queue.h"

static int deliver_to_stream(struct ordered_events *events __maybe_unused,
			     struct ordered_event *entry)
{
	struct live_stream *stream = live_queue__stream_of(entry);

	return stream->deliver(stream, entry->event, entry->timestamp);
}

static int deliver_decoded(struct live_stream *stream, const void *event,
			   u64 time_ns __maybe_unused)
{
	struct sched_sink *sink = container_of(stream, struct live_queue, decoded)->sink;

	return sink->event(sink, event);
}

void live_queue__init(struct live_queue *queue, struct sched_sink *sink)
{
	*queue = (struct live_queue) { .decoded.deliver = deliver_decoded, .sink = sink };
	ordered_events__init(&queue->events, deliver_to_stream, NULL);
}

void live_queue__exit(struct live_queue *queue)
{
	ordered_events__free(&queue->events);
}

int live_queue__add_event(struct live_queue *queue, const struct sched_event *event)
{
	void *copy;
	int err = live_queue__reserve(queue, &queue->decoded, event->time_ns, sizeof(*event),
				      &copy);

	if (!err)
		memcpy(copy, event, sizeof(*event));
	return err;
}
