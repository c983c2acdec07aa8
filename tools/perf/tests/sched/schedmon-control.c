// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include "util/schedmon/control.h"
#include "lib/check.h"
#include "lib/random.h"

#define PARSE(request, literal) control_request__parse(request, literal, sizeof(literal) - 1)

static int test__round_trip(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	static const char *const words[] = { "event", "add", "", "two\nlines", NULL };
	char packet[CONTROL_MAX_BYTES];
	struct control_request request;
	int size = control__pack(words, packet);

	CHECK_EQUAL(size, 32);
	CHECK_EQUAL(control_request__parse(&request, packet, size), 0);
	CHECK_EQUAL(request.argc, 4);
	for (int i = 0; i < request.argc; i++)
		CHECK_STRING(request.argv[i], words[i]);
	CHECK(!request.argv[4]);
	return TEST_OK;
}

static int test__malformed(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	struct control_request request;

	CHECK_EQUAL(PARSE(&request, "schedmon/1\0sync\0"), 0);
	CHECK_EQUAL(PARSE(&request, ""), -EINVAL);
	CHECK_EQUAL(PARSE(&request, "\0"), -EINVAL);
	CHECK_EQUAL(PARSE(&request, "schedmon/1\0"), -EINVAL);
	CHECK_EQUAL(PARSE(&request, "schedmon/1\0sync"), -EINVAL);
	CHECK_EQUAL(PARSE(&request, "GET / HTTP/1.0\r\n\0"), -EINVAL);
	CHECK_EQUAL(PARSE(&request, "schedmon/2\0sync\0"), -EPROTO);
	return TEST_OK;
}

static int test__limits(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	const size_t tag_size = sizeof("schedmon/1"), room = CONTROL_MAX_BYTES - tag_size;
	char packet[CONTROL_MAX_BYTES + 1] = {}, word[CONTROL_MAX_BYTES] = {};
	const char *words[CONTROL_MAX_WORDS + 2] = { word };
	struct control_request request;

	memset(word, 'x', room - 1);
	CHECK_EQUAL(control__pack(words, packet), CONTROL_MAX_BYTES);
	CHECK_EQUAL(control_request__parse(&request, packet, CONTROL_MAX_BYTES), 0);
	CHECK_EQUAL(control_request__parse(&request, packet, CONTROL_MAX_BYTES + 1), -EINVAL);
	word[room - 1] = 'x';
	CHECK_EQUAL(control__pack(words, packet), -E2BIG);

	for (int i = 0; i <= CONTROL_MAX_WORDS; i++)
		words[i] = "";
	CHECK_EQUAL(control__pack(words, packet), -E2BIG);
	memset(packet + tag_size, 0, CONTROL_MAX_WORDS + 1);
	CHECK_EQUAL(control_request__parse(&request, packet, tag_size + CONTROL_MAX_WORDS), 0);
	CHECK_EQUAL(control_request__parse(&request, packet, tag_size + CONTROL_MAX_WORDS + 1),
		    -EINVAL);
	return TEST_OK;
}

static int test__damaged(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	static const char *const words[] = { "event", "add", "name", "sched:*", NULL };
	char packet[CONTROL_MAX_BYTES], again[CONTROL_MAX_BYTES];
	struct control_request request;
	int accepted = 0;
	struct random seed = random__new(1);

	for (int round = 0; round < 20000; round++) {
		int size = control__pack(words, packet);

		for (int i = 0; i < 2; i++)
			packet[random__below(&seed, size)] = random__below(&seed, 3) * 100;
		size -= random__below(&seed, 2);
		if (control_request__parse(&request, packet, size))
			continue;
		CHECK_EQUAL(control__pack(request.argv, again), size);
		CHECK(!memcmp(packet, again, size));
		accepted++;
	}
	CHECK(accepted > 1000);
	return TEST_OK;
}

static struct test_case cases[] = {
	TEST_CASE("Words arrive as they were sent", round_trip),
	TEST_CASE("Garbage and other versions are told apart", malformed),
	TEST_CASE("The limits on bytes and words are exact", limits),
	TEST_CASE("A damaged packet is refused or read as it stands", damaged),
	{ .name = NULL, }
};

struct test_suite suite__schedmon_control = {
	.desc = "schedmon: control messages",
	.test_cases = cases,
};
