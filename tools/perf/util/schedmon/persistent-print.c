// SPDX-License-Identifier: GPL-2.0
/*
 * To print samples as perf script does, be its input, and escape its output.
 *
 * Its output is unbuffered, so each of its calls to stdio comes as one write. It
 * ends a line with a call of its own, which tells that newline from one in a name.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include "util/debug.h"
#include "util/strbuf.h"
#include "util/timehist/atomic-file.h"
#include "util/timehist/escape.h"
#include "persistent-output.h"

struct escaper {
	FILE		*out;
	bool		follow;
	/* What has come since the last tab or newline; it may end in part of a character. */
	struct strbuf	text;
	struct strbuf	escaped;
};

static bool escaper__put(struct escaper *escaper, char separator)
{
	struct strbuf *text = &escaper->text;
	size_t len;

	if (strbuf_grow(&escaper->escaped, ESCAPE_SIZE(text->len)))
		return false;
	len = escape__write(escaper->escaped.buf, ESCAPE__TERMINAL, text->buf, text->len);
	escaper->escaped.buf[len++] = separator;
	text->len = 0;
	return fwrite(escaper->escaped.buf, 1, len, escaper->out) == len;
}

static ssize_t escaper__write(void *cookie, const char *buf, size_t size)
{
	struct escaper *escaper = cookie;
	bool ends_line = size == 1 && *buf == '\n';
	size_t start = 0;

	for (size_t i = 0; i < size; i++) {
		if (!ends_line && buf[i] != '\t')
			continue;
		if (strbuf_add(&escaper->text, buf + start, i - start) ||
		    !escaper__put(escaper, buf[i]))
			return 0;
		start = i + 1;
	}
	return strbuf_add(&escaper->text, buf + start, size - start) ||
	       (ends_line && escaper->follow && fflush(escaper->out)) ? 0 : size;
}

static int run_script(int (*script)(int argc, const char **argv), bool follow)
{
	static struct escaper escaper = { .text = STRBUF_INIT, .escaped = STRBUF_INIT };
	FILE *escaping = fopencookie(&escaper, "w",
				     (cookie_io_functions_t) { .write = escaper__write });
	int err;

	if (!escaping) {
		pr_err("Not enough memory to print the samples.\n");
		return -ENOMEM;
	}
	escaper.out = stdout;
	escaper.follow = follow;
	stdout = escaping;
	setbuf(stdout, NULL);
	if (follow)
		setenv("PERF_PAGER", "cat", 1);
	err = script(3, (const char *[]) { "script", "-i", "-", NULL });
	if (!fflush(escaper.out) && !ferror(escaper.out) && !ferror(stdout))
		return err;
	pr_err("Cannot write the samples to standard output.\n");
	return -EIO;
}

int persistent_output__print(struct persistent_reader *reader, bool follow,
			     int (*script)(int argc, const char **argv))
{
	struct atomic_file file = { .name = "perf script", .is_stream = true };
	int fds[2], status;
	long long result;
	pid_t child = pipe(fds) ? -1 : fork();

	if (child < 0) {
		result = -errno;
		pr_err("Cannot run perf script: %s.\n", strerror(-result));
		return result;
	}
	if (!child) {
		dup2(fds[0], STDIN_FILENO);
		close(fds[0]);
		close(fds[1]);
		exit(!!run_script(script, follow));
	}

	close(fds[0]);
	file.fd = fds[1];
	result = persistent_output__write(reader, &file, follow);
	close(fds[1]);
	waitpid(child, &status, 0);
	if (result >= 0 && status && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE))
		result = -EIO;
	return result < 0 ? result : 0;
}
