// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "util/debug.h"
#include "util/timehist/array.h"
#include "scope.h"
#include "tid-set.h"

/* The tools' own unistd.h for x86 hides the system's, and lists only a few calls. */
#ifndef __NR_pidfd_open
#define __NR_pidfd_open	434
#endif

struct root {
	pid_t	pid;
	/* -1 once it has exited, when @pid may be someone else's. */
	int	pidfd;
};

struct live_scope {
	struct root	*roots;
	size_t		nr_roots;
	bool		in_namespace;
	pid_t		own_local_tid;
	s32		own_tid;
	struct tid_set	members;
	/* In our own ids: members whose id in the events is not known yet. */
	struct tid_set	unidentified;
};

struct process {
	pid_t	pid;
	pid_t	ppid;
};

struct process_table {
	struct process	*processes;
	size_t		nr;
	size_t		capacity;
	struct tid_set	in_tree;
};

struct live_scope *live_scope__new(void)
{
	struct live_scope *scope = calloc(1, sizeof(*scope));

	if (scope) {
		scope->in_namespace = proc__in_pid_namespace();
		scope->own_tid = SCHED_ID_UNKNOWN;
	}
	return scope;
}

void live_scope__delete(struct live_scope *scope)
{
	if (!scope)
		return;
	for (size_t i = 0; i < scope->nr_roots; i++) {
		if (scope->roots[i].pidfd >= 0)
			close(scope->roots[i].pidfd);
	}
	free(scope->roots);
	free(scope);
}

int live_scope__add_root(struct live_scope *scope, pid_t pid, int epoll_fd)
{
	struct root *roots = reallocarray(scope->roots, scope->nr_roots + 1, sizeof(*roots));
	struct epoll_event event = { .events = EPOLLIN | EPOLLONESHOT };
	int pidfd, err;

	if (!roots)
		return -ENOMEM;
	scope->roots = roots;
	pidfd = syscall(__NR_pidfd_open, pid, 0);
	if (pidfd >= 0) {
		roots[scope->nr_roots++] = (struct root) { .pid = pid, .pidfd = pidfd };
		if (!epoll_ctl(epoll_fd, EPOLL_CTL_ADD, pidfd, &event))
			return 0;
	}
	err = -errno;
	pr_err("Cannot watch process %d: %s\n", pid,
	       err == -EINVAL || err == -ENOENT ? "it is a thread; give the id of its process"
						: strerror(-err));
	return err;
}

int live_scope__add_roots(struct live_scope *scope, const char *pids, int epoll_fd)
{
	static const char separators[] = ", \t\n";
	const char *next = pids + strspn(pids, separators);

	if (!proc__is_ours()) {
		pr_err("Cannot find processes: /proc is not mounted for this PID namespace.\n");
		return -ENOENT;
	}
	do {
		char *end;
		long pid = strtol(next, &end, 10);
		int err;

		if (pid <= 0 || pid >= SCHED_TID_LIMIT || !strchr(separators, *end)) {
			pr_err("Invalid list of process ids '%s': expected as in 12,34.\n", pids);
			return -EINVAL;
		}
		err = live_scope__add_root(scope, pid, epoll_fd);
		if (err)
			return err;
		next = end + strspn(end, separators);
	} while (*next);
	return 0;
}

bool live_scope__is_root(const struct live_scope *scope, pid_t pid)
{
	for (size_t i = 0; i < scope->nr_roots; i++) {
		if (scope->roots[i].pid == pid)
			return true;
	}
	return false;
}

static bool root__ended(struct root *root)
{
	struct pollfd exited = { .fd = root->pidfd, .events = POLLIN };

	if (root->pidfd >= 0 && poll(&exited, 1, 0) > 0) {
		close(root->pidfd);
		root->pidfd = -1;
	}
	return root->pidfd < 0;
}

bool live_scope__ended(struct live_scope *scope)
{
	for (size_t i = 0; i < scope->nr_roots; i++) {
		if (!root__ended(&scope->roots[i]))
			return false;
	}
	return scope->nr_roots;
}

static int process_table__add(pid_t pid, void *arg)
{
	struct process_table *table = arg;
	struct proc_stat stat;

	if (!proc_stat__read(&stat, pid, pid))
		return 0;
	if (array__reach(table->processes, table->capacity, table->nr))
		return -ENOMEM;
	table->processes[table->nr++] = (struct process) { .pid = pid, .ppid = stat.ppid };
	return 0;
}

/* Children mostly come after their parents, so this takes two rounds unless ids have wrapped. */
static int process_table__descend(struct process_table *table, proc_visit_t visit, void *arg)
{
	bool grew;

	do {
		grew = false;
		for (size_t i = 0; i < table->nr; i++) {
			const struct process *process = &table->processes[i];
			int err;

			if (tid_set__has(&table->in_tree, process->pid) ||
			    !tid_set__has(&table->in_tree, process->ppid))
				continue;
			tid_set__put(&table->in_tree, process->pid, true);
			grew = true;
			err = proc__visit_threads(process->pid, visit, arg);
			if (err)
				return err;
		}
	} while (grew);
	return 0;
}

int live_scope__walk(struct live_scope *scope, proc_visit_t visit, void *arg)
{
	struct process_table *table;
	int err = 0;

	/* Only a command, which is one thread and childless, is watched without /proc. */
	if (!scope->nr_roots || !proc__is_ours())
		return scope->nr_roots ? visit(scope->roots[0].pid, arg) : 0;

	table = calloc(1, sizeof(*table));
	if (!table)
		return -ENOMEM;
	for (size_t i = 0; !err && i < scope->nr_roots; i++) {
		if (root__ended(&scope->roots[i]))
			continue;
		tid_set__put(&table->in_tree, scope->roots[i].pid, true);
		err = proc__visit_threads(scope->roots[i].pid, visit, arg);
	}
	err = err ?: proc__visit_processes(process_table__add, table);
	err = err ?: process_table__descend(table, visit, arg);
	free(table->processes);
	free(table);
	return err;
}

static int add_to_set(pid_t tid, void *set)
{
	tid_set__put(set, tid, true);
	return 0;
}

int live_scope__scan(struct live_scope *scope, bool foreign_ids)
{
	scope->own_local_tid = syscall(__NR_gettid);
	if (!foreign_ids)
		scope->own_tid = scope->own_local_tid;
	return live_scope__walk(scope, add_to_set,
				foreign_ids ? &scope->unidentified : &scope->members);
}

bool live_scope__in_namespace(const struct live_scope *scope)
{
	return scope->in_namespace;
}

void live_scope__identify(struct live_scope *scope, pid_t local_tid, s32 tid)
{
	if (local_tid == scope->own_local_tid)
		scope->own_tid = tid;
	if (tid_set__has(&scope->unidentified, local_tid)) {
		tid_set__put(&scope->unidentified, local_tid, false);
		tid_set__put(&scope->members, tid, true);
	}
}

void live_scope__fork(struct live_scope *scope, s32 parent_tid, s32 child_tid)
{
	tid_set__put(&scope->members, child_tid, tid_set__has(&scope->members, parent_tid));
}

bool live_scope__contains(const struct live_scope *scope, s32 tid)
{
	return tid_set__has(&scope->members, tid);
}

s32 live_scope__own_tid(const struct live_scope *scope)
{
	return scope->own_tid;
}
