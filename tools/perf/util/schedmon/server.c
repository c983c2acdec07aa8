// SPDX-License-Identifier: GPL-2.0
#include "server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "control.h"
#include "instance.h"

#define DOOR_SLOTS	32
/* Requests between one drain and the next. Each may take a millisecond. */
#define SERVE_BATCH	4
/* Connections of the group for each tick. */
#define GROUP_QUOTA	100

/* The owner and the group each have their own slots, so neither can crowd the other out. */
enum { DOOR_OWNER, DOOR_GROUP, NR_DOORS };

struct door {
	int		listen_fd;
	/* Clients whose request has not come yet, or -1; @next is the one to give up. */
	int		slots[DOOR_SLOTS];
	unsigned int	next;
};

struct control_server {
	struct door		doors[NR_DOORS];
	int			epoll_fd;
	/* A file in memory that stands in for standard error during a request. */
	int			text_fd;
	/* Holds the real one meanwhile. Reserved, since a request may use up all descriptors. */
	int			spare_fd;
	unsigned int		nr_group_accepts;
	control_handler_fn	handler;
	void			*ctx;
};

static void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* The slot DOOR_SLOTS stands for the listening socket. */
static int control_server__watch(struct control_server *server, int fd, u32 door, u32 slot)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u64 = (u64)door << 32 | slot };

	return epoll_ctl(server->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

/* Closing alone would leave it in the set, if a child that was just forked has a copy. */
static void control_server__hang_up(struct control_server *server, int *fd)
{
	if (*fd >= 0)
		epoll_ctl(server->epoll_fd, EPOLL_CTL_DEL, *fd, NULL);
	close_fd(fd);
}

static int control_server__listen(struct control_server *server, u32 door, int dir_fd,
				  const char *name, gid_t group)
{
	const struct sockaddr_un address = control__address(dir_fd, name);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	server->doors[door].listen_fd = fd;
	/* Nobody can connect before listen(), by when the owner and mode are right. */
	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) ||
	    fchownat(dir_fd, name, -1, group, 0) ||
	    fchmodat(dir_fd, name, door == DOOR_GROUP ? 0660 : 0600, 0) ||
	    listen(fd, SOMAXCONN) || control_server__watch(server, fd, door, DOOR_SLOTS))
		return -errno;
	return 0;
}

static int control_server__open(struct control_server *server,
				const struct schedmon_instance *instance, gid_t group)
{
	char group_socket[SCHEDMON_NAME_MAX + sizeof("../" CONTROL_GROUP_SUFFIX)];
	int dir_fd = instance->dir_fd;
	int err;

	snprintf(group_socket, sizeof(group_socket), "../%s" CONTROL_GROUP_SUFFIX, instance->name);
	unlinkat(dir_fd, group_socket, 0);
	unlinkat(dir_fd, CONTROL_SOCKET, 0);

	server->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	server->text_fd = memfd_create("reply", MFD_CLOEXEC);
	server->spare_fd = fcntl(server->text_fd, F_DUPFD_CLOEXEC, 0);
	if (server->epoll_fd < 0 || server->spare_fd < 0)
		err = -errno;
	else
		err = control_server__listen(server, DOOR_OWNER, dir_fd, CONTROL_SOCKET,
					     CONTROL_NO_GROUP);
	if (err) {
		pr_err("Cannot make the control socket in %s: %s\n", instance->path,
		       strerror(-err));
		return err;
	}
	if (group == CONTROL_NO_GROUP)
		return 0;

	err = control_server__listen(server, DOOR_GROUP, dir_fd, group_socket, group);
	if (err)
		pr_err("--group: cannot make a socket for group %u: %s%s\n", group, strerror(-err),
		       err == -EPERM ? "; the recorder must be in that group, or have CAP_CHOWN" :
		       "");
	return err;
}

int control_server__new(const struct schedmon_instance *instance, gid_t group,
			control_handler_fn handler, void *ctx, struct control_server **serverp)
{
	struct control_server *server = zalloc(sizeof(*server));
	int err;

	if (!server)
		return -ENOMEM;
	server->handler = handler;
	server->ctx = ctx;
	for (int i = 0; i < NR_DOORS; i++) {
		server->doors[i].listen_fd = -1;
		memset(server->doors[i].slots, -1, sizeof(server->doors[i].slots));
	}

	err = control_server__open(server, instance, group);
	if (err)
		control_server__delete(server);
	else
		*serverp = server;
	return err;
}

void control_server__delete(struct control_server *server)
{
	if (!server)
		return;
	for (int i = 0; i < NR_DOORS; i++) {
		close_fd(&server->doors[i].listen_fd);
		for (int slot = 0; slot < DOOR_SLOTS; slot++)
			close_fd(&server->doors[i].slots[slot]);
	}
	close_fd(&server->epoll_fd);
	close_fd(&server->text_fd);
	close_fd(&server->spare_fd);
	free(server);
}

int control_server__fd(const struct control_server *server)
{
	return server->epoll_fd;
}

static int control_server__handle(struct control_server *server, const char *packet, size_t size,
				  bool owner)
{
	struct control_request request;
	int err = control_request__parse(&request, packet, size);

	if (!err)
		return server->handler(server->ctx, &request, owner);
	if (err == -EPROTO)
		pr_err("The recorder was started by another version of perf; restart it\n");
	else
		pr_err("The recorder did not understand the request\n");
	return err;
}

static void control_server__answer(struct control_server *server, int fd, bool owner)
{
	char packet[CONTROL_MAX_BYTES];
	struct control_reply reply;
	/* With MSG_TRUNC, the size is the packet's own, so one that is too long is known. */
	ssize_t size = recv(fd, packet, sizeof(packet), MSG_TRUNC);

	if (size <= 0)
		return;

	dup3(STDERR_FILENO, server->spare_fd, O_CLOEXEC);
	dup2(server->text_fd, STDERR_FILENO);
	reply.status = control_server__handle(server, packet, size, owner);
	dup2(server->spare_fd, STDERR_FILENO);
	dup3(server->text_fd, server->spare_fd, O_CLOEXEC);

	size = min_t(off_t, lseek(server->text_fd, 0, SEEK_CUR), sizeof(reply.text) - 1);
	size = pread(server->text_fd, reply.text, size, 0);
	lseek(server->text_fd, 0, SEEK_SET);
	send(fd, &reply, sizeof(reply.status) + max_t(ssize_t, size, 0), MSG_NOSIGNAL);
}

/* A free slot if there is one, else the next in turn. */
static u32 door__choose_slot(struct door *door)
{
	for (u32 slot = 0; slot < DOOR_SLOTS; slot++) {
		if (door->slots[slot] < 0)
			return slot;
	}
	return door->next++ % DOOR_SLOTS;
}

static void control_server__accept(struct control_server *server, u32 index)
{
	struct door *door = &server->doors[index];
	u32 slot = door__choose_slot(door);
	int *fd = &door->slots[slot];

	if (index == DOOR_GROUP && ++server->nr_group_accepts == GROUP_QUOTA)
		epoll_ctl(server->epoll_fd, EPOLL_CTL_DEL, door->listen_fd, NULL);

	control_server__hang_up(server, fd);
	*fd = accept4(door->listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (*fd >= 0) {
		if (control_server__watch(server, *fd, index, slot))
			close_fd(fd);
	} else if (errno != EAGAIN) {
		/* Out of descriptors. The socket stays readable, and we may be real-time. */
		control_server__hang_up(server, &door->slots[door->next++ % DOOR_SLOTS]);
		usleep(1000);
	}
}

void control_server__tick(struct control_server *server)
{
	int fd = server->doors[DOOR_GROUP].listen_fd;

	if (server->nr_group_accepts < GROUP_QUOTA ||
	    !control_server__watch(server, fd, DOOR_GROUP, DOOR_SLOTS))
		server->nr_group_accepts = 0;
}

void control_server__serve(struct control_server *server)
{
	struct epoll_event event;

	for (int i = 0; i < SERVE_BATCH && epoll_wait(server->epoll_fd, &event, 1, 0) == 1; i++) {
		u32 door = event.data.u64 >> 32, slot = (u32)event.data.u64;
		int *fd;

		if (slot == DOOR_SLOTS) {
			control_server__accept(server, door);
			continue;
		}
		fd = &server->doors[door].slots[slot];
		/* A client that gave up waiting has told its user that nothing was done. */
		if (!(event.events & EPOLLHUP))
			control_server__answer(server, *fd, door == DOOR_OWNER);
		control_server__hang_up(server, fd);
	}
}
