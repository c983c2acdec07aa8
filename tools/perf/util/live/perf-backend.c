// SPDX-License-Identifier: GPL-2.0
/*
 * Capture through perf rings, one for each CPU, in one of two ways.
 *
 * With privilege, tracepoints are opened on each CPU. They die with their CPU,
 * and are opened again when it returns.
 *
 * Without, each thread of the watched tree gets an event for each CPU, which its
 * children inherit along with the ring: a birth costs us no descriptor and no
 * pinned page. These events outlive hotplug. The rings belong to idle events of
 * our own, since a ring that belonged to a thread would hang up when it exits.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <internal/lib.h>
#include <perf/cpumap.h>
#include "perf-sys.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/rlimit.h"
#include "util/timehist/decode.h"
#include "backend.h"
#include "budget.h"
#include "perf-events.h"
#include "perf-namespace.h"
#include "perf-stream.h"
#include "scope.h"
#include "session.h"
#include "tid-set.h"

/* A CPU that does nothing but switch fills this in about 40 ms. */
#define RING_BYTES		(4 * 1024 * 1024)
/* Walks of a tree that is growing while we attach to it. */
#define ATTACH_ROUNDS		4

struct perf_cpu_capture {
	struct perf_stream	stream;
	struct perf_backend	*perf;
	/* The header and ids of the last context-switch record. */
	u64			last_switch[2];
};

struct perf_backend {
	struct live_backend	backend;
	struct live_host	*host;
	struct evlist		*evlist;
	struct sched_decoder	*decoder;
	struct live_ring_plan	plan;
	bool			tree_only;
	bool			enabled;
	enum rlimit_action	nofile;
	struct perf_cpu_capture	cpus[];
};

static struct perf_backend *to_perf(struct live_backend *backend)
{
	return container_of(backend, struct perf_backend, backend);
}

static struct perf_cpu_capture *to_capture(struct live_stream *stream)
{
	return container_of(stream, struct perf_cpu_capture, stream.records);
}

static int deliver(struct live_stream *stream, const void *record, u64 time_ns)
{
	struct perf_cpu_capture *capture = to_capture(stream);
	struct sched_sink *sink = capture->perf->host->sink;
	int err = sched_decoder__decode(capture->perf->decoder, record, capture->stream.cpu, sink);

	/* One record that makes no sense is a loss, and no reason to stop. */
	if (unlikely(err == -EBADMSG)) {
		struct sched_event loss = live__loss(capture->stream.cpu, 1, time_ns);

		return sink->event(sink, &loss);
	}
	return err;
}

static int deliver_in_namespace(struct live_stream *stream, const void *record, u64 time_ns)
{
	struct live_host *host = to_capture(stream)->perf->host;

	perf_namespace__identify(host->scope, record, host->options->stacks);
	return deliver(stream, record, time_ns);
}

static int perf_backend__add_local_fact(struct live_backend *backend,
					const struct sched_event *fact)
{
	struct perf_backend *perf = to_perf(backend);

	return perf_namespace__add_fact(perf->decoder, fact, perf->host->sink);
}

/* A task that was born while we attached may have two events, and tell each switch twice. */
static int deliver_of_tree(struct live_stream *stream, const void *record, u64 time_ns)
{
	struct perf_cpu_capture *capture = to_capture(stream);
	const struct perf_event_header *header = record;

	if (header->type == PERF_RECORD_SWITCH) {
		if (!memcmp(capture->last_switch, record, sizeof(capture->last_switch)))
			return 0;
		memcpy(capture->last_switch, record, sizeof(capture->last_switch));
	}
	return deliver(stream, record, time_ns);
}

/* Returns -ENOBUFS if the kernel will not pin the ring. */
static int perf_backend__open(struct perf_backend *perf, struct perf_event_attr *attr, pid_t tid,
			      u32 cpu)
{
	struct perf_stream *stream = &perf->cpus[cpu].stream;
	struct epoll_event readable = { .events = EPOLLIN };
	int fd, err;

	live_ring__set_wakeup(attr, perf->plan.pages);
	do {
		fd = sys_perf_event_open(attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	} while (fd < 0 && errno == EMFILE && rlimit__increase_nofile(&perf->nofile));
	if (fd < 0)
		return -errno;

	err = perf_stream__add_fd(stream, fd, perf->plan.pages, perf->host->budget);
	if (stream->nr_fds > 1)
		return err;
	if (err)
		return err == -EPERM || err == -ENOMEM ? -ENOBUFS : err;
	return epoll_ctl(perf->host->epoll_fd, EPOLL_CTL_ADD, fd, &readable) ? -errno : 0;
}

static int perf_backend__explain(struct perf_backend *perf, int err, const char *what)
{
	if (err != -ENOBUFS)
		return perf_events__explain(perf->host, err, what);
	return live_host__fail(perf->host, err,
		"the kernel will not pin %u rings of %u pages; other programs hold this user's share\n"
		"Use a smaller -m, raise ulimit -l, or grant CAP_IPC_LOCK.",
		perf->plan.nr_rings, perf->plan.pages);
}

static int perf_backend__add_cpu(struct live_backend *backend, u32 cpu)
{
	struct perf_backend *perf = to_perf(backend);
	struct perf_stream *stream = &perf->cpus[cpu].stream;
	struct evsel *evsel;
	int err = 0;

	if (stream->nr_fds)
		return 0;
	evlist__for_each_entry(perf->evlist, evsel)
		err = err ?: perf_backend__open(perf, &evsel->core.attr, -1, cpu);
	if (!err && perf->enabled) {
		stream->newest_ns = live__now_ns();
		err = perf_stream__enable(stream);
	}
	if (!err)
		return 0;
	perf_stream__close(stream);
	return perf_backend__explain(perf, err, "the whole machine");
}

static u64 perf_backend__remove_cpu(struct live_backend *backend, u32 cpu)
{
	struct perf_backend *perf = to_perf(backend);
	struct perf_stream *stream = &perf->cpus[cpu].stream;
	u64 now_ns = live__now_ns();

	/* A child between fork and exec would keep the event, and its hang-up, in the set. */
	if (stream->nr_fds)
		epoll_ctl(perf->host->epoll_fd, EPOLL_CTL_DEL, stream->fds[0], NULL);
	perf_stream__close(stream);
	return stream->newest_ns ?: now_ns;
}

static int perf_backend__open_ring(struct perf_backend *perf, u32 cpu)
{
	struct perf_event_attr owner;
	int err;

	if (!perf->tree_only) {
		err = perf_backend__add_cpu(&perf->backend, cpu);
		return err == -ENODEV ? 0 : err;
	}
	perf_events__ring_owner(&owner);
	err = perf_backend__open(perf, &owner, 0, cpu);
	return err ? perf_backend__explain(perf, err, "even your own processes") : 0;
}

static void perf_backend__close_rings(struct perf_backend *perf)
{
	for (u32 cpu = 0; cpu < perf->host->nr_cpus; cpu++)
		perf_stream__close(&perf->cpus[cpu].stream);
}

static int perf_backend__open_rings(struct perf_backend *perf)
{
	struct perf_cpu cpu;
	int idx, err = 0;

	perf_cpu_map__for_each_cpu(cpu, idx, perf->host->present)
		err = err ?: perf_backend__open_ring(perf, cpu.cpu);
	if (err)
		perf_backend__close_rings(perf);
	return err;
}

static int perf_backend__make_rings(struct perf_backend *perf)
{
	struct live_host *host = perf->host;
	struct live_ring_plan *plan = &perf->plan;
	u32 nr_rings = perf_cpu_map__nr(host->present);
	int err;

	*plan = (struct live_ring_plan) {
		.nr_rings = nr_rings,
		.pages = host->options->ring_pages ?: live_budget__pages(RING_BYTES, nr_rings),
		.exact = host->options->ring_pages,
		.option = "-m",
		.record_bytes = perf_events__record_bytes(perf->evlist),
	};
	err = live_budget__plan(host->budget, plan, host->why, sizeof(host->why));
	if (err)
		return err;

	/* The planner cannot see every holder: io_uring is one, and so is another container. */
	while ((err = perf_backend__open_rings(perf)) == -ENOBUFS && !plan->exact &&
	       (u64)plan->pages / 2 * page_size > plan->record_bytes)
		plan->pages /= 2;
	perf->backend.ring_bytes = (u64)plan->pages * page_size;
	return err;
}

struct attachment {
	struct perf_backend	*perf;
	bool			grew;
	struct tid_set		done;
};

static int attach_thread(pid_t tid, void *arg)
{
	struct attachment *attachment = arg;
	struct perf_backend *perf = attachment->perf;
	struct perf_event_attr *attr = &evlist__first(perf->evlist)->core.attr;
	struct perf_cpu cpu;
	int idx, err = 0;

	if (tid_set__has(&attachment->done, tid) || tid == getpid())
		return 0;
	tid_set__put(&attachment->done, tid, true);
	perf_cpu_map__for_each_cpu(cpu, idx, perf->host->present)
		err = err ?: perf_backend__open(perf, attr, tid, cpu.cpu);
	attachment->grew |= !err;

	if (err == -EACCES || err == -EPERM) {
		/* A descendant that changed its user, as under sudo, is no reason to give up. */
		if (!live_scope__is_root(perf->host->scope, tid))
			return 0;
		return live_host__fail(perf->host, err,
			"no permission to trace process %d\n"
			"It is another user's, or not dumpable. Run as root, or with CAP_PERFMON.",
				       tid);
	}
	return err && err != -ESRCH ? perf_events__explain(perf->host, err, "every thread") : 0;
}

static int perf_backend__attach(struct perf_backend *perf)
{
	struct attachment *attachment = calloc(1, sizeof(*attachment));
	int round = 0, err;

	if (!attachment)
		return -ENOMEM;
	attachment->perf = perf;
	do {
		attachment->grew = false;
		err = live_scope__walk(perf->host->scope, attach_thread, attachment);
	} while (!err && attachment->grew && ++round < ATTACH_ROUNDS);
	free(attachment);
	return err;
}

static int perf_backend__enable(struct live_backend *backend)
{
	struct perf_backend *perf = to_perf(backend);
	int err = 0;

	for (u32 cpu = 0; !err && cpu < perf->host->nr_cpus; cpu++)
		err = perf_stream__enable(&perf->cpus[cpu].stream);
	if (err)
		pr_err("Cannot enable the scheduler events: %s\n", strerror(-err));
	perf->enabled = true;
	return err;
}

static int perf_backend__drain(struct live_backend *backend)
{
	struct perf_backend *perf = to_perf(backend);
	int err = 0;

	for (u32 cpu = 0; !err && cpu < perf->host->nr_cpus; cpu++)
		err = perf_stream__drain(&perf->cpus[cpu].stream, perf->host->queue);
	return err;
}

static void perf_backend__delete(struct live_backend *backend)
{
	struct perf_backend *perf = to_perf(backend);

	perf_backend__close_rings(perf);
	sched_decoder__delete(perf->decoder);
	evlist__delete(perf->evlist);
	free(perf);
}

static int perf_backend__init(struct perf_backend *perf)
{
	struct live_host *host = perf->host;
	struct live_stream records = { .deliver = deliver };
	int err;

	if (perf->tree_only) {
		records.deliver = deliver_of_tree;
		perf->backend.blind_to =
			"other tasks, wakeups, stacks, crashes, or why a task sleeps";
		err = perf_events__add_switch_records(perf->evlist, host);
	} else {
		if (live_scope__in_namespace(host->scope))
			records.deliver = deliver_in_namespace;
		perf->backend.features = SCHED_FEATURE__ALL_TASKS;
		perf->backend.add_local_fact = perf_backend__add_local_fact;
		perf->backend.add_cpu = perf_backend__add_cpu;
		perf->backend.remove_cpu = perf_backend__remove_cpu;
		err = perf_events__add_tracepoints(perf->evlist, host);
	}
	if (err)
		return err;
	err = sched_decoder__new(perf->evlist, false, &perf->decoder);
	if (err)
		return live_host__fail(host, err, "this kernel's events cannot be decoded");
	perf->backend.features |= sched_decoder__features(perf->decoder);

	for (u32 cpu = 0; cpu < host->nr_cpus; cpu++) {
		perf->cpus[cpu].perf = perf;
		perf->cpus[cpu].stream = (struct perf_stream) {
			.records = records,
			.cpu = cpu,
			.record_bytes = perf_events__record_bytes(perf->evlist),
			.time_offset = perf_events__time_offset(perf->evlist),
		};
	}
	err = perf_backend__make_rings(perf);
	return !err && perf->tree_only ? perf_backend__attach(perf) : err;
}

static int perf_backend__create(struct live_host *host, bool tree_only,
				struct live_backend **backendp)
{
	struct perf_backend *perf = calloc(1, sizeof(*perf) + host->nr_cpus * sizeof(*perf->cpus));
	int err = live_host__fail(host, -ENOMEM, "out of memory");

	if (!perf)
		return err;
	perf->backend = (struct live_backend) {
		.name = "perf",
		.enable = perf_backend__enable,
		.drain = perf_backend__drain,
		.delete = perf_backend__delete,
	};
	perf->host = host;
	perf->tree_only = tree_only;
	perf->evlist = evlist__new();
	if (perf->evlist)
		err = perf_backend__init(perf);
	if (err)
		perf_backend__delete(&perf->backend);
	else
		*backendp = &perf->backend;
	return err;
}

int perf_backend__new(struct live_host *host, struct live_backend **backendp)
{
	return perf_backend__create(host, false, backendp);
}

int perf_backend__new_tree(struct live_host *host, struct live_backend **backendp)
{
	return perf_backend__create(host, true, backendp);
}
