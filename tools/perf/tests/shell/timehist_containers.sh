#!/bin/bash
# timehist: stacks name the functions of a program in another mount namespace
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/sched.sh
. "$(dirname "$0")/lib/sched.sh"

# Starts a busy perf, as $contained, whose file nobody else can see. It ends with the case.
contain() {
	need_tracepoints
	need_command unshare
	mkdir private
	unshare -m mount -t tmpfs none private 2>/dev/null || skip "cannot mount a private tmpfs"
	# shellcheck disable=SC2016
	spawn unshare -m sh -c 'mount -t tmpfs none private && cp "$0" private/perf &&
		exec private/perf test -w live_naps 10000000 50us' "$(command -v perf)"
	contained=$!
	wait_for grep -qx napper /proc/$contained/comm
}

is_long() {
	[ "$(stat -c %s perf.data)" -gt 2500000 ]
}

test_in_a_file_long_enough_for_a_second_thread() {
	local recorder

	contain
	spawn perf record -q -B -g -e sched:sched_switch -p $contained -o perf.data
	recorder=$!
	wait_for is_long
	kill -TERM $recorder
	wait $recorder || true
	perf sched timehist -i perf.data --max-stack 40 >rows
	[ "$(wc -l <rows)" -gt 4096 ] || fail "too few switches"
	expect_match ' <- main <- ' rows
}

test_live() {
	contain
	spawn perf sched timehist live -g --max-stack 40 -p $contained >rows
	wait_for grep -q ' <- main <- ' rows
}

run_cases
