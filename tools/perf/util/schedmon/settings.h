/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a recorder is to run. Each setting is an option of `perf schedmon start`
 * and a key of perf config; the later of these wins:
 *
 *	the default, [schedmon], [schedmon "<instance>"], the command line
 */
#ifndef __PERF_SCHEDMON_SETTINGS_H
#define __PERF_SCHEDMON_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>
#include "util/live/session.h"
#include "incident.h"
#include "instance.h"
#include "retention.h"
#include "window.h"

struct strlist;

struct schedmon_settings {
	struct schedmon_instance	instance;
	bool				foreground;
	struct live_options		live;
	struct window_limits		window;

	struct conditions		conditions;
	const char			*comm;
	struct incident_policy		policy;
	gid_t				group;

	/* As given, or NULL; and where that, or the default, is. */
	const char			*dir;
	char				dir_path[PATH_MAX];
	struct retention		retention;
	const char			*exec;

	/* Owns the strings that came from perf config. */
	struct strlist			*strings;
};

/*
 * Reads perf config and the command line of `start`, and checks the result.
 * Failures are reported; bad usage exits. Call schedmon_settings__exit() always.
 */
int schedmon_settings__read(struct schedmon_settings *settings, int argc, const char **argv);

/* The settings that `start --name @name` would have. */
int schedmon_settings__read_for(struct schedmon_settings *settings, const char *name);

void schedmon_settings__exit(struct schedmon_settings *settings);

/* Whether incidents are provided for, so that there is no start without their directory. */
bool schedmon_settings__need_dir(const struct schedmon_settings *settings);

#endif /* __PERF_SCHEDMON_SETTINGS_H */
