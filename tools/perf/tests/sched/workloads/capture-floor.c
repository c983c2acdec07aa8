// SPDX-License-Identifier: GPL-2.0
/*
 * perf test -w capture_floor empty|clock
 *
 * The least that BPF capture can cost: on each switch and wakeup, a program that
 * does nothing, or only reads the clock. Prints "attached", and waits for a signal.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include "tests/tests.h"

#ifdef HAVE_LIBBPF_SUPPORT
#include <bpf/bpf.h>

static int attach(const char *tracepoint, bool reads_clock)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_ns },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", code + !reads_clock,
			       ARRAY_SIZE(code) - !reads_clock, NULL);

	return fd < 0 ? fd : min(bpf_raw_tracepoint_open(tracepoint, fd), 0);
}
#else
static int attach(const char *tracepoint __maybe_unused, bool reads_clock __maybe_unused)
{
	return -EOPNOTSUPP;
}
#endif

static int capture_floor(int argc, const char **argv)
{
	bool reads_clock = argc == 1 && !strcmp(argv[0], "clock");
	int err;

	if (argc != 1 || (!reads_clock && strcmp(argv[0], "empty"))) {
		fprintf(stderr, "usage: perf test -w %s empty|clock\n", __func__);
		return 1;
	}
	err = attach("sched_switch", reads_clock) ?: attach("sched_waking", reads_clock);
	if (err) {
		fprintf(stderr, "Cannot attach a BPF program: %s\n", strerror(-err));
		return 1;
	}
	puts("attached");
	fflush(stdout);
	pause();
	return 0;
}

DEFINE_WORKLOAD(capture_floor);
