// SPDX-License-Identifier: GPL-2.0
/*
 * Opens an event one CPU at a time, which an evlist cannot do for a CPU that was
 * offline when it was made. The evsels of one CPU share a ring.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include "perf-sys.h"
#include "util/debug.h"
#include "util/evsel.h"
#include "util/live/budget.h"
#include "util/pmus.h"
#include "util/rlimit.h"
#include "util/live/perf-events.h"
#include "persistent-internal.h"

/* A ring only bridges the time between drains; the history is in the store. */
#define RING_BYTES		(256 << 10)

/* By edge: since Linux 6.15, a pinned event that has lost its counter is always ready. */
#define RING_EVENTS		(EPOLLIN | EPOLLET)
#define MAX_ECHOES		4

#define SPARE_DESCRIPTORS	16

/* How long a request waits for descriptors to close, in steps. */
#define CLOSE_STEP_NS		(2 * NSEC_PER_MSEC)
#define CLOSE_STEPS		250

static int out_of_descriptors(const struct persistent_event *event, int err)
{
	return persistent_event__refuse(event, err,
		"the recorder is out of descriptors; it needs one for each event on each CPU. Raise 'ulimit -n' and start it again");
}

int persistent__check_descriptors(const struct persistent *persistent,
				  const struct persistent_event *event)
{
	enum rlimit_action action = NO_CHANGE;
	int fds[SPARE_DESCRIPTORS], nr = 0, err = 0;

	/* To the hard limit, and no further. */
	rlimit__increase_nofile(&action);
	while (!err && nr < SPARE_DESCRIPTORS) {
		fds[nr] = fcntl(persistent->epoll_fd, F_DUPFD_CLOEXEC, 0);
		if (fds[nr] < 0)
			err = -errno;
		else
			nr++;
	}
	while (nr)
		close(fds[--nr]);
	return err ? out_of_descriptors(event, err) : 0;
}

static int explain_open_error(const struct persistent_event *event, struct evsel *evsel, u32 cpu,
			      int err)
{
	const char *name = evsel__name(evsel);

	switch (-err) {
	case EMFILE:
	case ENFILE:
		return out_of_descriptors(event, err);
	case EACCES:
	case EPERM:
		return persistent_event__refuse(event, err,
			"not permitted to record %s on every CPU; that takes %s, or kernel.perf_event_paranoid %s",
			name, perf_events__privilege(),
			evsel->core.attr.type == PERF_TYPE_TRACEPOINT ? "-1" : "0 or less");
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return persistent_event__refuse(event, -ENOENT,
						"no such event on CPU %u of this machine: %s",
						cpu, name);
	case EOPNOTSUPP:
	case EINVAL:
		return persistent_event__refuse(event, -EOPNOTSUPP,
						"the kernel cannot sample %s with these settings",
						name);
	case ENOSPC:
	case EBUSY:
		return persistent_event__refuse(event, err,
						"the hardware for %s is all in use on CPU %u",
						name, cpu);
	default:
		return persistent_event__refuse(event, err, "cannot open %s on CPU %u: %s", name,
						cpu,
						strerror(-err));
	}
}

/* An uncore PMU counts on one CPU of a package, and a hybrid's on those of its kind. */
static bool counts_on(const struct evsel *evsel, u32 cpu)
{
	u32 type = evsel->core.attr.type;

	if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT ||
	    type == PERF_TYPE_BREAKPOINT || !evsel->core.own_cpus ||
	    (evsel->core.is_pmu_core && perf_pmus__num_core_pmus() == 1))
		return true;
	return perf_cpu_map__has(evsel->core.own_cpus, (struct perf_cpu) { cpu });
}

static int open_evsel(struct evsel *evsel, u32 cpu, int group_fd)
{
	struct perf_event_attr *attr = &evsel->core.attr;

	for (;;) {
		int fd = sys_perf_event_open(attr, -1, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
		int err = errno;

		if (fd >= 0)
			return fd;
		if (err == EINVAL && attr->read_format & PERF_FORMAT_LOST)
			attr->read_format &= ~PERF_FORMAT_LOST;		/* before Linux 6.0 */
		else if (!evsel__precise_ip_fallback(evsel))
			return -err;
	}
}

static int set_filter(const struct persistent_event *event, struct evsel *evsel, int fd)
{
	if (!*event->spec.filter || !ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->spec.filter))
		return 0;
	if (errno != EINVAL)
		return persistent_event__refuse(event, -errno, "cannot set the filter: %m");
	return persistent_event__refuse(event, -EINVAL,
		"invalid filter for %s; its fields are in its 'format' file under tracefs",
		evsel__name(evsel));
}

static int map_ring(struct persistent *persistent, struct persistent_event *event, u32 cpu, int fd)
{
	struct epoll_event readable = { .events = RING_EVENTS };
	int err = live_ring__map(&event->cpus[cpu].ring, fd, event->ring_pages,
				 live_session__budget(persistent->session));

	if (err == -EPERM)
		return persistent_event__refuse(event, -ENOMEM,
			"its ring on CPU %u is over the budget of pinned memory; raise 'ulimit -l' or kernel.perf_event_mlock_kb",
			cpu);
	if (!err && epoll_ctl(persistent->epoll_fd, EPOLL_CTL_ADD, fd, &readable))
		err = -errno;
	return err ? persistent_event__refuse(event, err, "cannot map its ring on CPU %u: %s", cpu,
					      strerror(-err)) : 0;
}

/*
 * Storing samples makes system calls, allocates and locks, and any of that may be
 * what is sampled. A ring that the daemon keeps filling by emptying it would keep
 * it running for ever, at real-time priority. So such a ring no longer wakes it,
 * and waits for the drains that have another cause.
 */
void persistent__note_echo(struct persistent *persistent, struct persistent_event *event, u32 cpu,
			   size_t own_bytes)
{
	struct persistent_cpu *state = &event->cpus[cpu];
	bool was_muted = state->nr_echoes == MAX_ECHOES;

	if (own_bytes < event->evsels[0]->core.attr.wakeup_watermark / 4)
		state->nr_echoes = 0;
	else if (!was_muted)
		state->nr_echoes++;
	if (was_muted != (state->nr_echoes == MAX_ECHOES))
		epoll_ctl(persistent->epoll_fd, EPOLL_CTL_MOD, state->ring_fd,
			  &(struct epoll_event) { .events = was_muted ? RING_EVENTS : EPOLLET });
}

static int open_one(struct persistent *persistent, struct persistent_event *event, u32 cpu,
		    u32 index)
{
	int *ring_fd = &event->cpus[cpu].ring_fd;
	struct evsel *evsel = event->evsels[index], *leader = evsel__leader(evsel);
	struct persistent_fd *fds = event->cpus[cpu].fds;
	int fd = open_evsel(evsel, cpu, leader == evsel ? -1 : fds[leader->core.idx].fd);
	int err;

	if (fd < 0)
		return explain_open_error(event, evsel, cpu, fd);
	fds[index].fd = fd;
	err = persistent->step(persistent) ?: set_filter(event, evsel, fd);
	if (err)
		return err;
	if (ioctl(fd, PERF_EVENT_IOC_ID, &fds[index].id) ||
	    (*ring_fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, *ring_fd)))
		return persistent_event__refuse(event, -errno,
						"%s cannot share a ring with the others: %m",
						evsel__name(evsel));
	if (*ring_fd >= 0)
		return 0;
	*ring_fd = fd;
	return map_ring(persistent, event, cpu, fd) ?: persistent->step(persistent);
}

static int open_cpu(struct persistent *persistent, struct persistent_event *event, u32 cpu)
{
	struct persistent_fd *fds = calloc(event->nr_evsels, sizeof(*fds));
	int err = 0;

	if (!fds)
		return persistent_event__refuse(event, -ENOMEM, "not enough memory");
	event->cpus[cpu] = (struct persistent_cpu) { .ring_fd = -1, .fds = fds };
	for (u32 i = 0; i < event->nr_evsels; i++) {
		fds[i] = (struct persistent_fd) { .fd = -1, .id = i ? fds[i - 1].id : 0 };
		if (!err && counts_on(event->evsels[i], cpu))
			err = open_one(persistent, event, cpu, i);
	}
	return err;
}

static int plan_rings(struct persistent *persistent, struct persistent_event *event)
{
	u32 record_bytes = persistent_event__record_bytes(event);
	u64 size_bytes = min_t(u64, event->spec.cpu_bytes, RING_BYTES);
	struct live_ring_plan plan = {
		.nr_rings = persistent__nr_online(persistent),
		.pages = 1,
		.option = "--size",
		.record_bytes = record_bytes,
	};
	char why[512];
	int err;

	while ((u64)plan.pages * page_size < max_t(u64, size_bytes, 16 * record_bytes))
		plan.pages *= 2;
	err = live_budget__plan(live_session__budget(persistent->session), &plan, why, sizeof(why));
	if (err)
		return persistent_event__refuse(event, err, "over the budget of pinned memory: %s",
						why);
	event->ring_pages = plan.pages;
	for (u32 i = 0; i < event->nr_evsels; i++)
		live_ring__set_wakeup(&event->evsels[i]->core.attr, plan.pages);
	return 0;
}

int persistent__open_cpus(struct persistent *persistent, struct persistent_event *event)
{
	int err = plan_rings(persistent, event);

	if (err)
		return err;
	event->cpus = calloc(persistent->nr_cpus, sizeof(*event->cpus));
	if (!event->cpus)
		return persistent_event__refuse(event, -ENOMEM, "not enough memory");
	for (u32 cpu = 0; !err && cpu < persistent->nr_cpus; cpu++) {
		if (live_session__cpu_online(persistent->session, cpu))
			err = open_cpu(persistent, event, cpu);
	}
	return err;
}

static void enable_cpu(const struct persistent_event *event, u32 cpu, bool enable)
{
	const struct persistent_fd *fds = event->cpus[cpu].fds;

	for (u32 i = 0; fds && i < event->nr_evsels; i++) {
		if (fds[i].fd >= 0 && evsel__is_group_leader(event->evsels[i]))
			ioctl(fds[i].fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			      0);
	}
}

void persistent__enable(const struct persistent *persistent, struct persistent_event *event,
			bool enable)
{
	for (u32 cpu = 0; cpu < persistent->nr_cpus; cpu++)
		enable_cpu(event, cpu, enable);
}

/* Descriptors to close, ended by -1. Without memory for the list they are closed at once. */
struct closing {
	int	*fds;
	size_t	nr;
};

static void release_cpu(struct persistent *persistent, struct persistent_event *event, u32 cpu,
			struct closing *closing)
{
	struct persistent_cpu *state = &event->cpus[cpu];

	live_ring__unmap(&state->ring);
	for (u32 i = 0; state->fds && i < event->nr_evsels; i++) {
		int fd = state->fds[i].fd;

		if (fd < 0)
			continue;
		/* A forked child may still hold it, and closing would then leave it in the set. */
		epoll_ctl(persistent->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
		if (closing->fds)
			closing->fds[closing->nr++] = fd;
		else
			close(fd);
	}
	zfree(&state->fds);
}

static void *close_all(void *arg)
{
	for (int *fd = arg; *fd >= 0; fd++)
		close(*fd);
	free(arg);
	return NULL;
}

/*
 * The last close of each tracepoint waits for an RCU grace period, which is
 * longer than the scheduler's rings last under load. So a thread does it.
 */
static void close_aside(struct persistent *persistent, int *fds)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, close_all, fds)) {
		close_all(fds);
		return;
	}
	for (int i = 0; i < CLOSE_STEPS; i++) {
		nanosleep(&(struct timespec) { .tv_nsec = CLOSE_STEP_NS }, NULL);
		if (!pthread_tryjoin_np(thread, NULL))
			return;
		persistent->step(persistent);
	}
	pthread_detach(thread);
}

void persistent__close_cpus(struct persistent *persistent, struct persistent_event *event)
{
	struct closing closing = {};

	if (!event->cpus)
		return;
	closing.fds = calloc((size_t)persistent->nr_cpus * event->nr_evsels + 1, sizeof(int));
	for (u32 cpu = 0; cpu < persistent->nr_cpus; cpu++)
		release_cpu(persistent, event, cpu, &closing);
	zfree(&event->cpus);
	if (closing.fds) {
		closing.fds[closing.nr] = -1;
		close_aside(persistent, closing.fds);
	}
}

void persistent__reopen_cpus(struct persistent *persistent, struct persistent_event *event)
{
	for (u32 cpu = 0; cpu < persistent->nr_cpus; cpu++) {
		if (!event->cpus[cpu].stale)
			continue;
		event->cpus[cpu].stale = false;
		release_cpu(persistent, event, cpu, &(struct closing) {});
		if (!live_session__cpu_online(persistent->session, cpu))
			continue;
		if (open_cpu(persistent, event, cpu))
			release_cpu(persistent, event, cpu, &(struct closing) {});
		enable_cpu(event, cpu, true);
	}
}
