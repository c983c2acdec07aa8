// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include "util/debug.h"
#include "util/timehist/stacks.h"
#include "scope.h"
#include "session-state.h"

#define DEFAULT_MAX_AGE_NS	(500 * NSEC_PER_MSEC)

static const struct sched_stack *live_source__stack(struct sched_source *source,
						    const struct sched_event *event, u32 max_frames)
{
	struct sched_stacks *stacks =
		container_of(source, struct live_session, source)->inlet.stacks;

	return stacks ? sched_stacks__resolve(stacks, event, max_frames) : NULL;
}

static void live_source__delete(struct sched_source *source)
{
	live_session__delete(container_of(source, struct live_session, source));
}

static void live_session__describe(struct live_session *session)
{
	size_t size;

	uname(&session->uts);
	if (!filename__read_str("/proc/sys/kernel/random/boot_id", &session->boot_id, &size))
		strim(session->boot_id);
	session->source = (struct sched_source) {
		.info = {
			.features = session->backend->features,
			.nr_cpus = session->cpus.nr,
			.nr_cpus_online = session->nr_online,
			.hostname = session->uts.nodename,
			.release = session->uts.release,
			.boot_id = session->boot_id,
		},
		.stack = live_source__stack,
		.delete = live_source__delete,
	};
}

static int live_session__open_poll(struct live_session *session)
{
	struct epoll_event readable = { .events = EPOLLIN };
	int err;

	session->host.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	session->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (session->host.epoll_fd >= 0 && session->timer_fd >= 0 &&
	    !epoll_ctl(session->host.epoll_fd, EPOLL_CTL_ADD, session->timer_fd, &readable))
		return 0;
	err = -errno;
	pr_err("Cannot set up to wait for events: %s\n", strerror(-err));
	return err;
}

/* The command is forked before anything is pinned or any limit is raised. */
static int live_session__open_scope(struct live_session *session)
{
	const struct live_options *options = &session->options;
	struct live_host *host = &session->host;
	int err = live_inlet__init(&session->inlet, options->cgroup);

	host->scope = session->inlet.scope;
	if (!err && options->pids)
		err = live_scope__add_roots(host->scope, options->pids, host->epoll_fd);
	if (err || !options->command)
		return err;
	return live_command__hold(&session->command, options->command, options->stdout_taken) ?:
	       live_scope__add_root(host->scope, session->command.pid, host->epoll_fd);
}

static int live_session__open_backend(struct live_session *session)
{
	struct live_host *host = &session->host;
	int err;

	live_budget__init(&session->budget);
	host->options = &session->options;
	host->budget = &session->budget;
	host->queue = &session->queue;
	host->sink = &session->inlet.sink;
	host->present = session->cpus.present;
	host->nr_cpus = session->cpus.nr;
	err = live_backend__choose(host, &session->backend, &session->reason);
	if (err)
		return err;
	if (session->options.cgroup && !(session->backend->features & SCHED_FEATURE__CGROUPS)) {
		pr_err("Cannot watch a cgroup: this kernel's events do not tell a task's cgroup.\n"
		       "Perf rings need a controller enabled in the root's cgroup.subtree_control.\n");
		return -EOPNOTSUPP;
	}
	if (session->backend->features & SCHED_FEATURE__STACKS) {
		session->inlet.stacks = sched_stacks__new();
		if (!session->inlet.stacks)
			return -ENOMEM;
		if (session->options.symbols)
			err = live_standby__new(host, session->backend, &session->standby);
	}
	return err ?: live_session__check_cpus(session);
}

int live_session__new(const struct live_options *options, struct live_session **sessionp)
{
	struct live_session *session = calloc(1, sizeof(*session));
	int err;

	if (!session)
		return -ENOMEM;
	session->options = *options;
	session->options.max_age_ns = options->max_age_ns ?: DEFAULT_MAX_AGE_NS;
	if (options->command && !options->command[0])
		session->options.command = NULL;
	session->host.epoll_fd = -1;
	session->timer_fd = -1;
	INIT_LIST_HEAD(&session->listeners);
	live_queue__init(&session->queue, &session->inlet.sink);

	err = live_cpus__init(&session->cpus);
	err = err ?: live_session__open_poll(session);
	err = err ?: live_session__open_scope(session);
	err = err ?: live_session__open_backend(session);
	if (err) {
		live_session__delete(session);
		return err;
	}
	live_session__describe(session);
	*sessionp = session;
	return 0;
}

void live_session__delete(struct live_session *session)
{
	if (!session)
		return;
	live_command__cancel(&session->command);
	live_standby__delete(session->standby);
	live_queue__exit(&session->queue);
	if (session->backend)
		session->backend->delete(session->backend);
	live_inlet__exit(&session->inlet);
	live_cpus__exit(&session->cpus);
	if (session->timer_fd >= 0)
		close(session->timer_fd);
	if (session->host.epoll_fd >= 0)
		close(session->host.epoll_fd);
	free(session->boot_id);
	free(session->reason);
	free(session);
}
