// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "proc.h"

/* PROC_PID_INIT_INO and PROC_TIME_INIT_INO, which the kernel never changes. */
#define INITIAL_PID_NAMESPACE	0xEFFFFFFCU
#define INITIAL_TIME_NAMESPACE	0xEFFFFFFAU
/* /proc gives priorities less this, MAX_RT_PRIO. */
#define PROC_PRIO_OFFSET	100

static int visit_ids(const char *path, proc_visit_t visit, void *arg)
{
	DIR *dir = opendir(path);
	struct dirent *entry;
	int err = 0;

	if (!dir)
		return 0;
	while (!err && (entry = readdir(dir))) {
		long id = strtol(entry->d_name, NULL, 10);

		if (id > 0 && id < SCHED_TID_LIMIT)
			err = visit(id, arg);
	}
	closedir(dir);
	return err;
}

int proc__visit_processes(proc_visit_t visit, void *arg)
{
	return visit_ids("/proc", visit, arg);
}

int proc__visit_threads(pid_t pid, proc_visit_t visit, void *arg)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return visit_ids(path, visit, arg);
}

bool proc_stat__parse(struct proc_stat *stat, const char *line)
{
	/* A name may hold anything, parentheses too; no later field has one. */
	const char *name = strchr(line, '(');
	const char *end = strrchr(line, ')');

	if (!name || !end || end < name)
		return false;
	name++;
	memset(stat->comm, 0, sizeof(stat->comm));
	memcpy(stat->comm, name, min((size_t)(end - name), sizeof(stat->comm) - 1));
	if (sscanf(end, ") %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %4d",
		   &stat->state, &stat->ppid, &stat->prio) != 3)
		return false;
	stat->prio += PROC_PRIO_OFFSET;
	return stat->ppid >= 0 && stat->ppid < SCHED_TID_LIMIT;
}

bool proc_stat__read(struct proc_stat *stat, pid_t pid, pid_t tid)
{
	char path[48], line[512];
	ssize_t length;
	int fd;

	/* Not /proc/PID/stat, which adds up all the threads of the process. */
	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", pid, tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, line, sizeof(line) - 1);
	close(fd);
	if (length <= 0)
		return false;
	line[length] = '\0';
	return proc_stat__parse(stat, line);
}

bool proc__in_namespace(const char *kind, u32 initial_inode)
{
	char path[32];
	struct stat st;

	snprintf(path, sizeof(path), "/proc/self/ns/%s", kind);
	return !stat(path, &st) && st.st_ino != initial_inode;
}

bool proc__in_pid_namespace(void)
{
	return proc__in_namespace("pid", INITIAL_PID_NAMESPACE);
}

bool proc__is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 && atoi(self) == getpid();
}

s64 proc__monotonic_offset_ns(void)
{
	long long seconds = 0, ns = 0;
	FILE *file;

	/* The offsets are our children's. Before Linux 6.2, an exec does not make them ours. */
	if (!proc__in_namespace("time", INITIAL_TIME_NAMESPACE))
		return 0;
	file = fopen("/proc/self/timens_offsets", "re");
	if (!file)
		return 0;
	if (fscanf(file, "monotonic %lld %lld", &seconds, &ns) != 2)
		seconds = 0;
	fclose(file);
	return seconds * NSEC_PER_SEC + ns;
}
