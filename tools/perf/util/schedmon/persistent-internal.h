/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The daemon's side of persistent events.
 *
 *	persistent.c		the set: adding, deleting, taking back
 *	persistent-spec.c	a spec as evsels, and as a store's description
 *	persistent-cpus.c	an event's descriptors and ring on each CPU
 *	persistent-drain.c	rings to stores
 *
 * While there is any event, one more, the tracker, records forks, names and
 * mappings. A drain merges all rings by time, so that each sample is stored with
 * the name that its task had, and needs no record that may be evicted before it.
 */
#ifndef __PERF_SCHEDMON_PERSISTENT_INTERNAL_H
#define __PERF_SCHEDMON_PERSISTENT_INTERNAL_H

#include <linux/list.h>
#include "util/live/ring.h"
#include "util/live/session.h"
#include "util/timehist/tasks.h"
#include "persistent-format.h"
#include "varint.h"

struct evlist;
struct evsel;

struct persistent_fd {
	/* -1 if the evsel does not count on this CPU. */
	int	fd;
	/* Ascending on each CPU: without a descriptor, that of the one before. */
	u64	id;
};

struct persistent_cpu {
	struct live_ring	ring;
	int			ring_fd;
	/* One for each evsel, or NULL while the CPU has none. */
	struct persistent_fd	*fds;
	/* Samples dropped: as LOST records have told, and as the store has been told. */
	u64			lost_by_records;
	u64			lost_stored;
	/* Drains in a row that found much of the daemon's own making. */
	u32			nr_echoes;
	/* The ring was full enough at the last drain to have dropped some. */
	bool			crowded;
	/* The CPU has gone or come since these were opened. */
	bool			stale;
};

struct persistent_event {
	struct list_head	node;
	struct persistent_spec	spec;
	struct evlist		*evlist;
	struct evsel		**evsels;
	u32			nr_evsels;
	bool			has_symbols;
	u32			ring_pages;
	struct persistent_cpu	*cpus;

	/* The tracker has none of the rest. */
	struct store		store;
	/* The record being filled, and a number that no other record has had. */
	struct store_record	record;
	struct varint_writer	payload;
	u32			record_serial;
};

struct persistent {
	int			dir_fd;
	int			epoll_fd;
	pid_t			pid;
	struct live_session	*session;
	struct live_cpu_listener listener;
	u32			nr_cpus;
	bool			cpus_changed;
	persistent_fired_fn	fired;
	void			*ctx;
	/* Called after each step of a slow request. If it fails, an add is undone. */
	int			(*step)(struct persistent *persistent);
	/* Whether a step may drain: the session has started, and no ring is half made. */
	bool			keeping_up;

	struct list_head	events;
	struct persistent_event	*adding;
	struct persistent_event	*tracker;
	/* Of struct space_task. With @has_maps, their mappings were read from /proc too. */
	struct sched_tasks	tasks;
	struct sched_sink	sink;
	bool			has_maps;
	u64			relearn_ns;
	u32			record_serial;

	/* One drain's records, and their order. */
	struct varint_writer	batch;
	struct drained		*drained;
	size_t			nr_drained;
	size_t			allocated_drained;
};

/* Reports why @event cannot be recorded, and returns @err. */
int __printf(3, 4) persistent_event__refuse(const struct persistent_event *event, int err,
					    const char *format, ...);

/* Sets the evsels from the spec; an empty one gives the tracker's. */
int persistent_event__parse(struct persistent_event *event);
/* The largest record that its rings must hold. */
u32 persistent_event__record_bytes(const struct persistent_event *event);
int persistent_event__describe(const struct persistent_event *event,
			       struct varint_writer *description);

u32 persistent__nr_online(const struct persistent *persistent);
/* Fails unless the daemon could still open a few files and serve its clients. */
int persistent__check_descriptors(const struct persistent *persistent,
				  const struct persistent_event *event);
/* Plans the rings, and opens each online CPU. Close them after a failure too. */
int persistent__open_cpus(struct persistent *persistent, struct persistent_event *event);
void persistent__close_cpus(struct persistent *persistent, struct persistent_event *event);
void persistent__enable(const struct persistent *persistent, struct persistent_event *event,
			bool enable);
/* A drain found @own_bytes of samples in a CPU's ring that were taken in the daemon. */
void persistent__note_echo(struct persistent *persistent, struct persistent_event *event, u32 cpu,
			   size_t own_bytes);
/* Closes the stale CPUs, which must have been drained, and opens those that are online. */
void persistent__reopen_cpus(struct persistent *persistent, struct persistent_event *event);

/* Reads the tasks that exist from /proc, once the tracker runs. */
int persistent__learn_tasks(struct persistent *persistent, bool maps);
/* Does so again if the tracker has lost records: only /proc then knows who has each tid. */
void persistent__relearn_tasks(struct persistent *persistent);
void persistent__forget_tasks(struct persistent *persistent);
void persistent__drain_rings(struct persistent *persistent);

#endif /* __PERF_SCHEDMON_PERSISTENT_INTERNAL_H */
