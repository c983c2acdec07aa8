// SPDX-License-Identifier: GPL-2.0
/*
 * perf test -w sched_fuzz -- TARGET [-FLAG...] CORPUS|INPUT...
 *
 * Hands a target to libFuzzer, with the arguments that follow. If the last is a
 * directory, the target's seeds are added to it first.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include "tests/sched/fuzz/fuzz.h"
#include "util/symbol.h"

/* Only the instrumented build has it. */
int LLVMFuzzerRunDriver(int *argc, const char ***argv, int (*run)(const u8 *, size_t));
#pragma weak LLVMFuzzerRunDriver

static const struct fuzz_target *target;
static int corpus_fd;

void fuzz__seed(const void *data, size_t size)
{
	static int nr;
	char name[32];
	int fd;

	snprintf(name, sizeof(name), "seed-%02d", nr++);
	fd = openat(corpus_fd, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	REQUIRE(writen(fd, data, size) == (ssize_t)size && !close(fd));
}

static int run_one(const u8 *data, size_t size)
{
	target->run(data, size);
	return 0;
}

static int sched_fuzz(int argc, const char **argv)
{
	static const struct fuzz_target *const targets[] = {
		&fuzz_decoder, &fuzz_window, &fuzz_control, &fuzz_trigger, &fuzz_units,
	};

	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(targets); i++) {
		if (!strcmp(argv[0], targets[i]->name))
			target = targets[i];
	}
	if (!target || !LLVMFuzzerRunDriver) {
		pr_err("This needs a target, a corpus and a build with libFuzzer; see 'make fuzz'\n");
		return 1;
	}
	/* Stacks find no symbols, in files or the running kernel, so all machines are alike. */
	symbol_conf.symfs = "no-symbols";
	REQUIRE(!symbol__init(NULL));
	symbol_conf.kptr_restrict = true;

	corpus_fd = open(argv[argc - 1], O_PATH | O_DIRECTORY);
	if (corpus_fd >= 0)
		target->seed();
	return LLVMFuzzerRunDriver(&argc, &argv, run_one);
}

DEFINE_WORKLOAD(sched_fuzz);
