// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/mman.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <perf/event.h>
#include "util/debug.h"
#include "util/event.h"
#include "util/timehist/file.h"
#include "util/timehist/source.h"
#include "check.h"
#include "recording.h"

struct transcript {
	struct sched_sink	sink;
	FILE			*out;
};

/* "comm[tid/tgid]:prio", less what is unknown; "-" if all is. */
static void print_actor(FILE *out, const struct sched_actor *actor)
{
	if (actor->tid == SCHED_ID_UNKNOWN) {
		fputs(" -", out);
		return;
	}
	fprintf(out, " %.16s[%d", actor->comm ?: "", actor->tid);
	if (actor->tgid != SCHED_ID_UNKNOWN)
		fprintf(out, "/%d", actor->tgid);
	fputc(']', out);
	if (actor->prio != SCHED_PRIO_UNKNOWN)
		fprintf(out, ":%d", actor->prio);
}

static void print_details(FILE *out, const struct sched_event *event)
{
	switch (event->type) {
	case SCHED_EVENT__SWITCH:
		fprintf(out, " %c%s", event->sw.state, event->sw.preempted ? "+" : "");
		break;
	case SCHED_EVENT__WAKEUP:
	case SCHED_EVENT__WAKEUP_NEW:
		fprintf(out, " to %d", event->wakeup.target_cpu);
		break;
	case SCHED_EVENT__MIGRATE:
		fprintf(out, " %u to %u", event->migrate.orig_cpu, event->migrate.dest_cpu);
		break;
	case SCHED_EVENT__RENAME:
		fputs(event->rename.exec ? " exec" : "", out);
		break;
	case SCHED_EVENT__CRASH:
		fprintf(out, " signal %d", event->crash.signal);
		break;
	case SCHED_EVENT__TASK:
		fprintf(out, " parent %d", event->facts.ppid);
		break;
	case SCHED_EVENT__CGROUP:
		fprintf(out, " %s", event->cgroup_path);
		break;
	case SCHED_EVENT__MAP:
		fprintf(out, " %#" PRIx64 " %s", (u64)event->map->start, event->map->filename);
		break;
	case SCHED_EVENT__LOST:
		fprintf(out, " %" PRIu64, event->lost.count);
		break;
	default:
		break;
	}
}

static int transcript__event(struct sched_sink *sink, const struct sched_event *event)
{
	static const char * const names[SCHED_EVENT__NR_TYPES] = {
		"switch", "wakeup", "new", "migrate", "fork", "rename", "exit", "crash", "task",
		"cgroup", "map", "running", "lost", "off", "on",
	};
	static const char * const contexts[] = { "", " softirq", " hardirq" };
	FILE *out = container_of(sink, struct transcript, sink)->out;

	fprintf(out, "%" PRIu64 "@%u %s", event->time_ns, event->cpu, names[event->type]);
	print_actor(out, &event->curr);
	print_actor(out, &event->task);
	print_details(out, event);
	fputs(contexts[event->context], out);
	if (event->cgroup)
		fprintf(out, " cgroup %" PRIu64, event->cgroup);
	if (event->callchain)
		fprintf(out, " at %#" PRIx64, event->callchain->ips[event->callchain->nr - 1]);
	fputc('\n', out);
	return 0;
}

/* A fixed descriptor, so that the file has one name in every message. */
#define INPUT_FD	99

static int read_input(struct transcript *transcript)
{
	struct sched_source *source;
	int err = sched_file__open("/dev/fd/99", /*force=*/true, &source);

	err = err ?: source->read(source, &transcript->sink);
	sched_source__delete(source);
	return err;
}

char *recording__transcript(const char *bytes, size_t size)
{
	struct transcript transcript = { .sink.event = transcript__event };
	int fd = memfd_create("recording", 0), was_verbose = verbose, err;
	char *text = NULL;
	size_t text_size;

	transcript.out = open_memstream(&text, &text_size);
	REQUIRE(transcript.out && writen(fd, bytes, size) == (ssize_t)size);
	REQUIRE(dup2(fd, INPUT_FD) >= 0);
	close(fd);

	verbose = 0;
	debug_set_file(transcript.out);
	err = read_input(&transcript);
	debug_set_file(stderr);
	verbose = was_verbose;

	close(INPUT_FD);
	fprintf(transcript.out, "= %d\n", err);
	fclose(transcript.out);
	return text;
}
