// SPDX-License-Identifier: GPL-2.0
/*
 * perf test -w pipe_across ROUND_TRIPS
 *
 * perf bench sched pipe, with one process on CPU 0 and the other on CPU 1 from the
 * first trip on. Prints the microseconds that a round trip took.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <sys/wait.h>
#include <linux/time64.h>
#include "tests/sched/lib/capture.h"
#include "tests/tests.h"
#include "util/timehist/clock.h"

static bool round_trip(int out, int in)
{
	char byte = 0;

	return write(out, &byte, 1) == 1 && read(in, &byte, 1) == 1;
}

static int pipe_across(int argc, const char **argv)
{
	int trips = argc == 1 ? atoi(argv[0]) : 0, done = 0, there[2], back[2];
	u64 start_ns, took_ns;
	pid_t pid;
	char byte;

	if (trips < 1) {
		fprintf(stderr, "usage: perf test -w %s ROUND_TRIPS\n", __func__);
		return 1;
	}
	pid = pipe(there) || pipe(back) ? -1 : fork();
	if (pid < 0)
		return 1;
	capture__pin(!pid);
	close(pid ? back[1] : there[1]);
	if (!pid) {
		while (round_trip(back[1], there[0]))
			continue;
		_exit(0);
	}
	/* The child speaks first, once it is in its place. */
	if (read(back[0], &byte, 1) != 1)
		return 1;
	start_ns = clock__read_ns(CLOCK_MONOTONIC);
	while (done < trips && round_trip(there[1], back[0]))
		done++;
	took_ns = clock__read_ns(CLOCK_MONOTONIC) - start_ns;
	close(there[1]);
	waitpid(pid, NULL, 0);
	printf("%.3f\n", (double)took_ns / NSEC_PER_USEC / trips);
	return done != trips;
}

DEFINE_WORKLOAD(pipe_across);
