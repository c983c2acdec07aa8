// SPDX-License-Identifier: GPL-2.0
/*
 * perf test -w sched_stall KIND [LENGTH [LEAD]]
 *
 * A loop called "service" wakes every 2 ms. After LEAD (100ms) it is stalled
 * once, for about LENGTH (40ms), and it ends LEAD after that. KIND is:
 *
 *	hog	the SCHED_FIFO 50 process "hog" takes its CPU, then exits
 *	mutex	"hog" preempts the thread "holder", which has the loop's mutex
 *	fsync	it syncs a large file in the working directory, however long that takes
 *	burst	"spawner" starts 200 short-lived processes called "job" on its CPU
 *	crash	as hog, and then it dies of SIGSEGV, leaving no core file
 *	none	nothing
 *
 * Everything runs on the last CPU allowed. The culprits are real-time tasks, so
 * that other load cannot change the story; all but fsync and none need root.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "tests/tests.h"
#include "util/debug.h"
#include "util/time-utils.h"
#include "util/timehist/units.h"

#define PERIOD_NS	(2 * NSEC_PER_MSEC)
/* The hogs are real-time tasks: keep them well inside the kernel's own throttle. */
#define MAX_LENGTH_NS	(800 * NSEC_PER_MSEC)
#define NR_JOBS		200
#define FILE_BYTES	(64 << 20)

enum { PRIO_HOLDER = 10, PRIO_HOG = 50, PRIO_SERVICE = 60 };

struct stall {
	u64		length_ns;
	u64		lead_ns;
	/* A byte in the pipe lets the culprit go. */
	int		go[2];
	pid_t		culprit;
	int		file;
	pthread_mutex_t	mutex;
};

static void spin(u64 length_ns)
{
	u64 end_ns = rdclock() + length_ns;

	while (rdclock() < end_ns)
		;
}

static int set_fifo(pid_t tid, int priority)
{
	struct sched_param param = { .sched_priority = priority };

	return sched_setscheduler(tid, SCHED_FIFO, &param);
}

static int pin_to_last_cpu(void)
{
	int cpu = CPU_SETSIZE - 1;
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return -1;
	while (!CPU_ISSET(cpu, &cpus))
		cpu--;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	return sched_setaffinity(0, sizeof(cpus), &cpus);
}

static void run_hog(struct stall *stall)
{
	spin(stall->length_ns);
}

static void run_spawner(struct stall *stall)
{
	for (int i = 0; i < NR_JOBS; i++) {
		if (!fork()) {
			prctl(PR_SET_NAME, "job");
			spin(stall->length_ns / NR_JOBS);
			_exit(0);
		}
		/* The job runs now, so that any part of a slow burst has jobs in it. */
		sched_yield();
	}
	while (wait(NULL) > 0)
		;
}

static int start_culprit(struct stall *stall, const char *name, void (*run)(struct stall *))
{
	char byte;

	if (pipe(stall->go))
		return -1;
	stall->culprit = fork();
	if (stall->culprit)
		return stall->culprit < 0 ? -1 : set_fifo(stall->culprit, PRIO_HOG);

	prctl(PR_SET_NAME, name);
	close(stall->go[1]);
	if (read(stall->go[0], &byte, 1) == 1)
		run(stall);
	_exit(0);
}

static int prepare_hog(struct stall *stall)
{
	return start_culprit(stall, "hog", run_hog);
}

static int prepare_burst(struct stall *stall)
{
	return start_culprit(stall, "spawner", run_spawner);
}

/* The loop outranks the hog, so it gets as far as the mutex even with one CPU. */
static int prepare_mutex(struct stall *stall)
{
	return prepare_hog(stall) ?: set_fifo(0, PRIO_SERVICE);
}

static int prepare_fsync(struct stall *stall)
{
	static char block[1 << 16];
	char name[] = "sched-stall.XXXXXX";

	stall->file = mkstemp(name);
	if (stall->file < 0 || unlink(name))
		return -1;
	memset(block, 'x', sizeof(block));
	for (size_t size = 0; size < FILE_BYTES; size += sizeof(block)) {
		if (write(stall->file, block, sizeof(block)) < 0)
			return -1;
	}
	return 0;
}

static int release_culprit(struct stall *stall)
{
	return write(stall->go[1], "", 1) == 1 ? 0 : -1;
}

static void *run_holder(void *arg)
{
	struct stall *stall = arg;

	prctl(PR_SET_NAME, "holder");
	set_fifo(0, PRIO_HOLDER);
	pthread_mutex_lock(&stall->mutex);
	release_culprit(stall);
	pthread_mutex_unlock(&stall->mutex);
	return NULL;
}

static int plant_mutex(struct stall *stall)
{
	pthread_t holder;

	errno = pthread_create(&holder, NULL, run_holder, stall) ?: pthread_detach(holder);
	return errno ? -1 : 0;
}

static int plant_fsync(struct stall *stall)
{
	return fsync(stall->file);
}

static int plant_crash(struct stall *stall)
{
	if (release_culprit(stall))
		return -1;
	waitpid(stall->culprit, NULL, 0);
	prctl(PR_SET_DUMPABLE, 0);
	signal(SIGSEGV, SIG_DFL);
	return raise(SIGSEGV);
}

static int do_nothing(struct stall *stall __maybe_unused)
{
	return 0;
}

static const struct kind {
	const char	*name;
	int		(*prepare)(struct stall *stall);
	int		(*plant)(struct stall *stall);
} kinds[] = {
	{ "hog",	prepare_hog,	release_culprit },
	{ "mutex",	prepare_mutex,	plant_mutex },
	{ "fsync",	prepare_fsync,	plant_fsync },
	{ "burst",	prepare_burst,	release_culprit },
	{ "crash",	prepare_hog,	plant_crash },
	{ "none",	do_nothing,	do_nothing },
};

static void serve(struct stall *stall)
{
	const struct timespec period = { .tv_nsec = PERIOD_NS };

	for (u64 i = 0; i <= stall->lead_ns / PERIOD_NS; i++) {
		nanosleep(&period, NULL);
		pthread_mutex_lock(&stall->mutex);
		pthread_mutex_unlock(&stall->mutex);
	}
}

static int run(struct stall *stall, const struct kind *kind)
{
	if (pin_to_last_cpu() || kind->prepare(stall))
		return -1;
	prctl(PR_SET_NAME, "service");
	serve(stall);
	if (kind->plant(stall))
		return -1;
	/* The kernel lets the loop in now and then, even under a real-time culprit. */
	do {
		serve(stall);
	} while (stall->culprit && !waitpid(stall->culprit, NULL, WNOHANG));
	return 0;
}

static int sched_stall(int argc, const char **argv)
{
	/* The detached holder may outlive this function. */
	static struct stall stall = {
		.length_ns = 40 * NSEC_PER_MSEC,
		.lead_ns = 100 * NSEC_PER_MSEC,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
	};

	if ((argc > 1 && units__read_time("LENGTH", argv[1], &stall.length_ns)) ||
	    (argc > 2 && units__read_time("LEAD", argv[2], &stall.lead_ns)))
		return 1;
	if (stall.length_ns > MAX_LENGTH_NS) {
		pr_err("LENGTH is at most %s\n", units__time(MAX_LENGTH_NS).text);
		return 1;
	}
	for (size_t i = 0; argc && i < ARRAY_SIZE(kinds); i++) {
		if (strcmp(argv[0], kinds[i].name))
			continue;
		if (!run(&stall, &kinds[i]))
			return 0;
		pr_err("Cannot plant the stall '%s': %m%s\n", argv[0],
		       errno == EPERM ? "; SCHED_FIFO needs CAP_SYS_NICE" : "");
		return 1;
	}
	pr_err("Usage: perf test -w %s hog|mutex|fsync|burst|crash|none [LENGTH [LEAD]]\n",
	       __func__);
	return 1;
}

DEFINE_WORKLOAD(sched_stall);
