// SPDX-License-Identifier: GPL-2.0
/*
 * perf test -w schedmon_peer ROLE [PATH]: those that a recorder has to live with.
 *
 *	hang PATH	holds 100 silent connections to the socket, says "held", and waits
 *	send PATH	sends its standard input as one packet, and prints the reply
 *	manager PATH	prints the datagrams that come to a new socket, as systemd gets them
 *	block		as "blocker", sleeps uninterruptibly until its standard input ends
 */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <linux/compiler.h>
#include <linux/string.h>
#include "tests/tests.h"
#include "util/schedmon/control.h"

static int open_socket(const char *path, int type)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const struct sockaddr *any = (const struct sockaddr *)&address;
	int fd = socket(AF_UNIX, type, 0);

	strlcpy(address.sun_path, path, sizeof(address.sun_path));
	if (!(type == SOCK_DGRAM ? bind(fd, any, sizeof(address)) :
	      connect(fd, any, sizeof(address))))
		return fd;
	perror(path);
	close(fd);
	return -1;
}

static int hang(const char *path)
{
	for (int i = 0; i < 100; i++) {
		if (open_socket(path, SOCK_SEQPACKET) < 0)
			return 1;
	}
	dprintf(STDOUT_FILENO, "held\n");
	return pause();
}

static int send_input(const char *path)
{
	char packet[4 * CONTROL_MAX_BYTES];
	size_t size = fread(packet, 1, sizeof(packet), stdin);
	int fd = open_socket(path, SOCK_SEQPACKET);
	struct control_reply reply = {};

	if (fd < 0 || write(fd, packet, size) < 0 || read(fd, &reply, sizeof(reply) - 1) <= 0)
		return 1;
	fputs(reply.text, stdout);
	return reply.status ? 1 : 0;
}

static int manager(const char *path)
{
	int fd = open_socket(path, SOCK_DGRAM);
	char message[256];
	ssize_t size;

	while ((size = read(fd, message, sizeof(message))) > 0)
		dprintf(STDOUT_FILENO, "%.*s\n", (int)size, message);
	return 1;
}

static int wait_for_end(void *arg __maybe_unused)
{
	while (getchar() != EOF)
		continue;
	return 0;
}

/* The parent of a vfork() waits in the state D. */
static int block(void)
{
	static char stack[64 << 10] __aligned(16);

	prctl(PR_SET_NAME, "blocker");
	return clone(wait_for_end, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, NULL) < 0;
}

static int schedmon_peer(int argc, const char **argv)
{
	if (argc == 2 && !strcmp(argv[0], "hang"))
		return hang(argv[1]);
	if (argc == 2 && !strcmp(argv[0], "send"))
		return send_input(argv[1]);
	if (argc == 2 && !strcmp(argv[0], "manager"))
		return manager(argv[1]);
	if (argc == 1 && !strcmp(argv[0], "block"))
		return block();
	fprintf(stderr, "Usage: perf test -w %s {hang|send|manager} PATH | block\n", __func__);
	return 1;
}

DEFINE_WORKLOAD(schedmon_peer);
