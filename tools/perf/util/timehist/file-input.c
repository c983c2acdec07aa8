// SPDX-License-Identifier: GPL-2.0
/* By itself, perf takes '-' for a stream and any other name for a file, whatever they are. */
#include <byteswap.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <linux/err.h>
#include "util/data.h"
#include "util/debug.h"
#include "util/header.h"
#include "util/path.h"
#include "util/session.h"
#include "file-input.h"

static bool stdin_is_file_format(void)
{
	struct perf_pipe_file_header header;

	return pread(STDIN_FILENO, &header, sizeof(header), 0) == sizeof(header) &&
	       header.size != sizeof(header) && bswap_64(header.size) != sizeof(header);
}

/* Somebody else's is left to perf, which says why it is refused. */
static bool is_own_fifo(const struct perf_data *data)
{
	struct stat st;

	return !stat(data->path, &st) && S_ISFIFO(st.st_mode) &&
	       (data->force || !st.st_uid || st.st_uid == geteuid());
}

static int perf_data__route(struct perf_data *data)
{
	if (!strcmp(data->path, "-")) {
		if (stdin_is_file_format())
			data->path = "/dev/stdin";
	} else if (is_own_fifo(data)) {
		data->file.fd = open(data->path, O_RDONLY | O_CLOEXEC);
		if (data->file.fd < 0) {
			int err = -errno;

			pr_err("Cannot open %s: %m\n", data->path);
			return err;
		}
		data->file.path = strdup(data->path);
		data->path = "-";
	}
	return 0;
}

static bool dir_has(const char *dir, const char *name)
{
	char path[PATH_MAX];

	path__join(path, sizeof(path), dir, name);
	return !access(path, F_OK) || errno != ENOENT;
}

/* An incident is a directory with a perf.data in it, whose path goes to @inside. */
static int perf_data__enter_dir(struct perf_data *data, char inside[PATH_MAX])
{
	if (dir_has(data->path, "perf.data")) {
		path__join(inside, PATH_MAX, data->path, "perf.data");
		data->path = inside;
	} else if (!dir_has(data->path, "data")) {
		pr_err("%s is a directory with no recording in it: an incident has a 'perf.data', and\n"
		       "the output of 'perf record --threads' a 'data'.\n", data->path);
		return -ENOENT;
	}
	return 0;
}

static struct perf_session *perf_data__new_session(struct perf_data *data, struct perf_tool *tool)
{
	struct perf_session *session = perf_session__new(data, tool);

	if (IS_ERR(session)) {
		if (perf_data__is_pipe(data))
			pr_err("A pipe must carry the output of 'perf record -o -'. Name a file with -i.\n");
		else if (perf_data__is_dir(data) && data->dir.version &&
			 !dir_has(data->path, "data.0"))
			pr_err("%s lacks its events, which are in 'data.0' and on.\n", data->path);
		return session;
	}
	if (!perf_header__has_feat(&session->header, HEADER_DIR_FORMAT) || perf_data__is_dir(data))
		return session;
	pr_err("%s is only a part of a recording. Name its directory with -i.\n", data->path);
	perf_session__delete(session);
	return ERR_PTR(-EINVAL);
}

struct perf_session *file_input__open(struct perf_data *data, struct perf_tool *tool)
{
	struct perf_session *session;
	char inside[PATH_MAX];
	struct stat st;
	int err = 0;

	if (data->path && strcmp(data->path, "-") && !stat(data->path, &st) && S_ISDIR(st.st_mode))
		err = perf_data__enter_dir(data, inside);
	else if (data->path)
		err = perf_data__route(data);
	if (err)
		return ERR_PTR(err);
	session = perf_data__new_session(data, tool);
	if (data->path == inside)
		data->path = data->file.path;
	return session;
}
