/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The daemon's end of the control sockets. It never waits for a client: one
 * that connects and says nothing holds a slot until a newer one needs it.
 *
 * The daemon is real-time, and the group must not be able to spend that. Only so
 * many of its connections are taken between ticks; the rest wait in the backlog.
 */
#ifndef __PERF_SCHEDMON_SERVER_H
#define __PERF_SCHEDMON_SERVER_H

#include <stdbool.h>
#include <sys/types.h>

struct control_request;
struct control_server;
struct schedmon_instance;

#define CONTROL_NO_GROUP	((gid_t)-1)

/* Returns the reply's status. What it prints to standard error is the reply's text. */
typedef int (*control_handler_fn)(void *ctx, const struct control_request *request, bool owner);

/*
 * Listens for the owner of the claimed @instance and, on a second socket, for
 * @group. Sockets that a dead daemon left are replaced. Failures are reported.
 */
int control_server__new(const struct schedmon_instance *instance, gid_t group,
			control_handler_fn handler, void *ctx, struct control_server **serverp);
/* Takes NULL. */
void control_server__delete(struct control_server *server);

/* Serve whenever this is readable. */
int control_server__fd(const struct control_server *server);
void control_server__serve(struct control_server *server);
/* Once a second. */
void control_server__tick(struct control_server *server);

#endif /* __PERF_SCHEDMON_SERVER_H */
