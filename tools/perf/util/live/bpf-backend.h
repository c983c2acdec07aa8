/* SPDX-License-Identifier: GPL-2.0 */
/* Capture by the BPF programs of util/bpf_skel/sched_capture.bpf.c. */
#ifndef __PERF_LIVE_BPF_BACKEND_H
#define __PERF_LIVE_BPF_BACKEND_H

#include <errno.h>
#include "backend.h"

#ifdef HAVE_BPF_SKEL
int bpf_backend__new(struct live_host *host, struct live_backend **backendp);
#else
static inline int bpf_backend__new(struct live_host *host,
				   struct live_backend **backendp __maybe_unused)
{
	return live_host__fail(host, -EOPNOTSUPP,
			       "this perf was built without BPF programs\n"
			       "Build it with clang installed, or use --capture perf.");
}
#endif

#endif /* __PERF_LIVE_BPF_BACKEND_H */
