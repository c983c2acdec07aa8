// SPDX-License-Identifier: GPL-2.0
/* The input is a packet, which a server of this process gets over its socket. */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/kernel.h>
#include "util/schedmon/control.h"
#include "util/schedmon/instance.h"
#include "util/schedmon/server.h"
#include "util/timehist/escape.h"
#include "util/timehist/units.h"
#include "fuzz.h"

#define HANDLED	12345

static struct schedmon_instance instance = { .name = "fuzz", .path = "fuzz" };

static void seed(void)
{
	static const char *const requests[][7] = {
		{ "sync" },
		{ "incident", "a \"slow\" <request>,\n\xe2\x80\xae \xf0\x9f\x90\x8c" },
		{ "event", "add", "oom", "oom:mark_victim", "512K", "pid > 1" },
		{ "event", "del", "oom" },
	};
	char packet[CONTROL_MAX_BYTES];

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		fuzz__seed(packet, control__pack(requests[i], packet));
}

/* A word may become the name of a file, a size, or a reason in any kind of output. */
static void use_word(const char *word)
{
	u64 size_bytes;

	if (schedmon__check_name("event", word))
		REQUIRE(*word && *word != '.' && !strchr(word, '/'));
	units__parse_size(word, &size_bytes);
	for (int style = ESCAPE__TERMINAL; style <= ESCAPE__PROMETHEUS; style++) {
		char *text = escape__strdup(style, word);

		REQUIRE(text && !strpbrk(text, "\r\n\033"));
		free(text);
	}
}

/* Words that were accepted must pack to the very bytes that were sent. */
static int handle(void *sent, const struct control_request *request, bool owner __maybe_unused)
{
	char packet[CONTROL_MAX_BYTES];
	int size = control__pack(request->argv, packet);

	REQUIRE(size > 0 && !memcmp(packet, *(const u8 **)sent, size));
	for (int i = 0; i < request->argc; i++)
		use_word(request->argv[i]);
	return HANDLED;
}

static void run(const u8 *data, size_t size)
{
	static struct control_server *server;
	static const u8 *sent;
	struct control_request request;
	struct control_reply reply;
	struct sockaddr_un address;
	int err = control_request__parse(&request, (const char *)data, size);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);

	if (!server) {
		mkdir(instance.path, 0700);
		instance.dir_fd = open(instance.path, O_PATH);
		REQUIRE(!control_server__new(&instance, CONTROL_NO_GROUP, handle, &sent, &server));
	}
	sent = data;
	address = control__address(instance.dir_fd, CONTROL_SOCKET);
	REQUIRE(!connect(fd, (const struct sockaddr *)&address, sizeof(address)));
	REQUIRE(send(fd, data, size, 0) == (ssize_t)size);
	control_server__serve(server);
	if (size)
		REQUIRE(recv(fd, &reply, sizeof(reply), 0) > 0 && reply.status == (err ?: HANDLED));
	close(fd);
}

const struct fuzz_target fuzz_control = { "control", seed, run };
