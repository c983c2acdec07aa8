/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The watched tree: some processes with all their threads and descendants. It is
 * read from /proc once, and then follows FORK events. A task stays in it when its
 * parent exits, and its tid leaves when a task born outside takes it.
 */
#ifndef __PERF_LIVE_SCOPE_H
#define __PERF_LIVE_SCOPE_H

#include <stdbool.h>
#include <sys/types.h>
#include <linux/types.h>
#include "proc.h"

struct live_scope;

/* NULL without memory. It has no root, and contains nothing. */
struct live_scope *live_scope__new(void);
void live_scope__delete(struct live_scope *scope);

/* These report a failure. The end of a root makes @epoll_fd readable, once. */
int live_scope__add_root(struct live_scope *scope, pid_t pid, int epoll_fd);
int live_scope__add_roots(struct live_scope *scope, const char *pids, int epoll_fd);
bool live_scope__is_root(const struct live_scope *scope, pid_t pid);
/* Whether there were roots, and all of them have exited. */
bool live_scope__ended(struct live_scope *scope);

/* Visits the threads that are in the tree now, by /proc, parents first. */
int live_scope__walk(struct live_scope *scope, proc_visit_t visit, void *arg);

/*
 * Takes in the tree as /proc has it. Call it once events are being captured, so
 * that no birth falls between the two. With @foreign_ids, events count tasks
 * otherwise than we do, and each task joins when it is identified.
 */
int live_scope__scan(struct live_scope *scope, bool foreign_ids);
bool live_scope__in_namespace(const struct live_scope *scope);
void live_scope__identify(struct live_scope *scope, pid_t local_tid, s32 tid);

void live_scope__fork(struct live_scope *scope, s32 parent_tid, s32 child_tid);
bool live_scope__contains(const struct live_scope *scope, s32 tid);
/* The thread that called live_scope__scan(), or SCHED_ID_UNKNOWN. */
s32 live_scope__own_tid(const struct live_scope *scope);

#endif /* __PERF_LIVE_SCOPE_H */
