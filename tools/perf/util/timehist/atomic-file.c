// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "atomic-file.h"

/* Files with a temporary name, for the signal handler to remove. */
static LIST_HEAD(unfinished);

static void remove_unfinished(int sig)
{
	struct atomic_file *file;

	list_for_each_entry(file, &unfinished, node)
		unlink(file->temp_path);
	signal(sig, SIG_DFL);
	raise(sig);
}

/* A signal that the command handles itself leads to atomic_file__close() anyway. */
static void catch_fatal_signals(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction old;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		if (!sigaction(signals[i], NULL, &old) && old.sa_handler == SIG_DFL)
			signal(signals[i], remove_unfinished);
	}
	/* RLIMIT_FSIZE then fails the write, as a full disk does. */
	signal(SIGXFSZ, SIG_IGN);
}

static int atomic_file__create(struct atomic_file *file, bool exists)
{
	const char *slash;
	int dir_len;

	/* Replace the file that a symbolic link names, not the link. */
	file->path = exists ? realpath(file->name, NULL) : strdup(file->name);
	if (!file->path)
		return -1;

	slash = strrchr(file->path, '/');
	dir_len = slash ? (int)(slash + 1 - file->path) : 0;
	if (asprintf(&file->temp_path, "%.*s.perf-XXXXXX", dir_len, file->path) < 0) {
		file->temp_path = NULL;
		return -1;
	}

	catch_fatal_signals();
	return mkostemp(file->temp_path, O_CLOEXEC);
}

int atomic_file__open(struct atomic_file *file, const char *path)
{
	struct stat st;
	int err;

	*file = (struct atomic_file) { .fd = -1, .name = path };
	if (!strcmp(path, "-")) {
		file->name = "standard output";
		file->is_stream = true;
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (stat(path, &st)) {
		if (errno == ENOENT && *path)
			file->fd = atomic_file__create(file, false);
	} else if (S_ISREG(st.st_mode)) {
		file->fd = atomic_file__create(file, true);
	} else {
		file->is_stream = true;
		/* O_CREAT, for fs.protected_fifos to refuse another user's FIFO in /tmp. */
		file->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
	}

	if (file->fd < 0) {
		err = -errno;
		pr_err("Cannot create '%s': %m\n", file->name);
		zfree(&file->path);
		zfree(&file->temp_path);
		return err;
	}
	if (file->temp_path)
		list_add(&file->node, &unfinished);
	return 0;
}

/* Fails with EEXIST if @to exists, however many processes try at once. */
static int rename_noreplace(const char *from, const char *to)
{
	if (!renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE))
		return 0;
	/* Network file systems have no RENAME_NOREPLACE. */
	if (errno != EINVAL)
		return -1;
	return link(from, to) ?: unlink(from);
}

static int move_aside(const char *path)
{
	char backup[PATH_MAX + 16];
	struct stat st;

	/* An empty file is a reserved name, as mktemp(1) leaves. */
	if (!lstat(path, &st) && S_ISREG(st.st_mode) && !st.st_size)
		return unlink(path);

	snprintf(backup, sizeof(backup), "%s.old", path);
	for (unsigned int n = 1; rename_noreplace(path, backup); n++) {
		if (errno != EEXIST)
			return -1;
		snprintf(backup, sizeof(backup), "%s.old.%u", path, n);
	}
	return 0;
}

static int put_in_place(const char *temp_path, const char *path)
{
	while (rename_noreplace(temp_path, path)) {
		/* ENOENT: another writer of this name moved it aside first. */
		if (errno != EEXIST || (move_aside(path) && errno != ENOENT))
			return -1;
	}
	return 0;
}

int atomic_file__commit(struct atomic_file *file)
{
	int err;

	if (!file->temp_path)
		return 0;

	/* A network file system tells of a full disk only when a descriptor is closed. */
	if (close(dup(file->fd)) || put_in_place(file->temp_path, file->path)) {
		err = -errno;
		pr_err("Cannot write '%s': %m\n", file->name);
		return err;
	}
	list_del(&file->node);
	zfree(&file->temp_path);
	return 0;
}

void atomic_file__close(struct atomic_file *file)
{
	if (file->temp_path) {
		unlink(file->temp_path);
		list_del(&file->node);
	}
	zfree(&file->temp_path);
	zfree(&file->path);
	close(file->fd);
	file->fd = -1;
}
