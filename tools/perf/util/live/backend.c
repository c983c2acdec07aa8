// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include "util/debug.h"
#include "backend.h"
#include "bpf-backend.h"
#include "session.h"

int live_host__fail(struct live_host *host, int err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(host->why, sizeof(host->why), fmt, args);
	va_end(args);
	return err;
}

/* The cause in @why, without the remedy that follows on later lines. */
static char *cause(const char *why)
{
	return strndup(why, strcspn(why, "\n"));
}

static int choose_rings(struct live_host *host, struct live_backend **backendp, char **reason)
{
	const struct live_options *options = host->options;
	int err = perf_backend__new(host, backendp);

	if (err != -EACCES || options->cgroup || !(options->pids || options->command))
		return err;
	free(*reason);
	*reason = cause(host->why);
	return perf_backend__new_tree(host, backendp);
}

int live_backend__choose(struct live_host *host, struct live_backend **backendp, char **reason)
{
	enum live_capture capture = host->options->capture;
	int err = 0;

	if (capture != LIVE_CAPTURE__PERF)
		err = bpf_backend__new(host, backendp);

	if (capture != LIVE_CAPTURE__AUTO)
		*reason = strdup("asked for with --capture");
	else
		*reason = err ? cause(host->why) : strdup("it costs the workload least");

	if (capture == LIVE_CAPTURE__PERF || (capture == LIVE_CAPTURE__AUTO && err))
		err = choose_rings(host, backendp, reason);
	if (err) {
		pr_err("Cannot capture scheduler events: %s\n", host->why);
		return err;
	}
	return *reason ? 0 : -ENOMEM;
}
