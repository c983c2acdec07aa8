// SPDX-License-Identifier: GPL-2.0
/*
 * perf test -w live_brood
 *
 * For each number on standard input, forks that many children called "kid" and
 * prints how many there are in all. They end with the input, and so does it.
 */
#include <stdio.h>
#include <unistd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <linux/compiler.h>
#include "tests/tests.h"

static void __noreturn be_a_kid(const int leash[2])
{
	char byte;

	close(leash[1]);
	prctl(PR_SET_NAME, "kid");
	_exit(read(leash[0], &byte, 1) != 0);
}

static int live_brood(int argc __maybe_unused, const char **argv __maybe_unused)
{
	int leash[2], count, total = 0;

	if (pipe(leash))
		return 1;
	while (scanf("%d", &count) == 1) {
		for (; count > 0; count--, total++) {
			pid_t pid = fork();

			if (pid < 0)
				return 1;
			if (!pid)
				be_a_kid(leash);
		}
		printf("%d\n", total);
		fflush(stdout);
	}
	close(leash[1]);
	while (wait(NULL) > 0)
		total--;
	return total != 0;
}

DEFINE_WORKLOAD(live_brood);
