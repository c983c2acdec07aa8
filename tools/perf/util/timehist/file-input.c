// SPDX-License-Identifier: GPL-2.0
/* By itself, perf takes '-' for a stream and any other name for a file, whatever they are. */
#include <byteswap.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <linux/err.h>
#include "util/data.h"
#include "util/debug.h"
#include "util/header.h"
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

struct perf_session *file_input__open(struct perf_data *data, struct perf_tool *tool)
{
	struct perf_session *session;
	int err = data->path ? perf_data__route(data) : 0;

	if (err)
		return ERR_PTR(err);
	session = perf_session__new(data, tool);
	if (IS_ERR(session)) {
		if (perf_data__is_pipe(data))
			pr_err("A pipe must carry the output of 'perf record -o -'. Name a file with -i.\n");
	} else if (perf_header__has_feat(&session->header, HEADER_DIR_FORMAT) &&
		   !perf_data__is_dir(data)) {
		pr_err("%s is only a part of a recording. Name its directory with -i.\n",
		       data->path);
		perf_session__delete(session);
		return ERR_PTR(-EINVAL);
	}
	return session;
}
