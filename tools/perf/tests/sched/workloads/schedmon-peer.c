// SPDX-License-Identifier: GPL-2.0
/*
 * perf test -w schedmon_peer ROLE [PATH]: those that a recorder has to live with.
 *
 *	hang PATH	holds 100 silent connections to the socket, says "held", and waits
 *	send PATH	sends its standard input as one packet, and prints the reply
 *	flood PATH	asks the socket for 250 incidents, and prints how many it promised
 *	manager PATH	prints the datagrams that come to a new socket, as systemd gets them
 *	block		as "blocker", sleeps uninterruptibly until its standard input ends
 *	crowd NUMBER	starts that many threads, says "ready", and at the end of its standard
 *			input has each take the name "crowd" and exit
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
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

static int flood(const char *path)
{
	static const char *const words[] = { "incident", "flood", NULL };
	int root_fd = open("/", O_PATH), promised = 0;
	struct control_reply reply;

	for (int i = 0; i < 250; i++)
		promised += !control__exchange(root_fd, path, words, &reply) && !reply.status;
	printf("%d\n", promised);
	return close(root_fd);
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

struct member {
	pthread_t	thread;
	sem_t		leave;
};

static void *be_a_member(void *leave)
{
	while (sem_wait(leave))
		continue;
	prctl(PR_SET_NAME, "crowd");
	return NULL;
}

/* They leave one by one: a stampede would measure the kernel's locks. */
static int crowd(int count)
{
	struct member *members = calloc(count, sizeof(*members));
	int started = 0, err = members ? 0 : ENOMEM;
	pthread_attr_t attr;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	/* With no guard pages the stacks merge, and stay below vm.max_map_count. */
	pthread_attr_setguardsize(&attr, 0);
	while (!err && started < count) {
		struct member *member = &members[started];

		sem_init(&member->leave, 0, 0);
		err = pthread_create(&member->thread, &attr, be_a_member, &member->leave);
		started += !err;
	}
	if (err) {
		fprintf(stderr, "Only %d threads started: %s\n", started, strerror(err));
	} else {
		dprintf(STDOUT_FILENO, "ready\n");
		wait_for_end(NULL);
	}
	for (int i = 0; i < started; i++) {
		sem_post(&members[i].leave);
		pthread_join(members[i].thread, NULL);
	}
	pthread_attr_destroy(&attr);
	free(members);
	return !!err;
}

static int schedmon_peer(int argc, const char **argv)
{
	if (argc == 2 && !strcmp(argv[0], "hang"))
		return hang(argv[1]);
	if (argc == 2 && !strcmp(argv[0], "send"))
		return send_input(argv[1]);
	if (argc == 2 && !strcmp(argv[0], "flood"))
		return flood(argv[1]);
	if (argc == 2 && !strcmp(argv[0], "crowd"))
		return crowd(atoi(argv[1]));
	if (argc == 2 && !strcmp(argv[0], "manager"))
		return manager(argv[1]);
	if (argc == 1 && !strcmp(argv[0], "block"))
		return block();
	fprintf(stderr, "Usage: perf test -w %s {hang|send|flood|manager} PATH | block | crowd N\n",
		__func__);
	return 1;
}

DEFINE_WORKLOAD(schedmon_peer);
