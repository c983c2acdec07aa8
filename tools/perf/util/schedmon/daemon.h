/* SPDX-License-Identifier: GPL-2.0 */
/* The recorder itself. */
#ifndef __PERF_SCHEDMON_DAEMON_H
#define __PERF_SCHEDMON_DAEMON_H

struct schedmon_settings;

/*
 * Records until told to stop, or until what it watches has ended, and leaves the
 * window for readers. Unless @settings says foreground, that happens in a child,
 * and the caller returns as soon as recording has begun.
 *
 * Returns 0, the watched command's exit code, or a reported negative errno.
 */
int schedmon_daemon__run(struct schedmon_settings *settings);

#endif /* __PERF_SCHEDMON_DAEMON_H */
