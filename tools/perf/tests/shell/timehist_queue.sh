#!/bin/bash
# ordered-events: other commands behave as stock's do
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/sched.sh
. "$(dirname "$0")/lib/sched.sh"

synth() {
	perf test -w sched_synth -- --cpus 48 --tasks 300 --events 30000 --churn "$@"
}

# as_stock ARGUMENT...: both print the same, and that is not nothing.
as_stock() {
	perf "$@" >ours 2>/dev/null
	stock "$@" >theirs 2>/dev/null
	cmp ours theirs
	[ "$(grep -cv '^#' ours)" -ge 3 ] || fail "too little from: $*"
}

test_script_and_latency() {
	need_stock
	synth -o file.data
	synth -o packed.data -z
	synth -o - >pipe.data
	for input in file packed pipe; do
		as_stock script --ns --show-task-events -i $input.data
	done
	as_stock sched latency -i file.data
}

test_report_with_a_small_queue() {
	need_stock
	synth -o - >pipe.data
	as_stock report --stdio --sort comm,cpu -i pipe.data

	# Names depend on the order of events, which a full queue gives up. Counts do not.
	printf '[report]\nqueue-size = 200000\n' >config
	PERF_CONFIG=$PWD/config as_stock report --stdio -n --sort cpu -i pipe.data
}

test_script_of_a_real_recording() {
	need_stock
	need_tracepoints
	perf sched record -q -o perf.data -- perf bench sched messaging -g 1 -l 20 >/dev/null
	as_stock script --ns --show-task-events --show-mmap-events
}

test_top_sees_a_busy_process() {
	need_root
	spawn perf test -w noploop $((2 * PATIENCE))
	# It takes keys from standard input, so keep that open and silent.
	mkfifo keys
	exec 3<>keys
	perf top --stdio -e cpu-clock:u -d 1 -p $! --sort comm <&3 >out 2>&1 &
	at_exit kill -KILL $!
	wait_for grep -aE '100\.00% +perf' out
}

test_trace_sorts_events() {
	local command=(trace --sort-events --no-syscalls -e sched:sched_process_exec
		-- sh -c '/bin/true; /bin/false; /bin/echo; exit 0')

	need_tracepoints
	perf "${command[@]}" 2>out >/dev/null
	expect_equal "the order" "$(grep -oE '/bin/(true|false|echo)' out | xargs)" \
		"/bin/true /bin/false /bin/echo"
	grep sched_process_exec out | sort -c -s -g -k 1,1
}

run_cases
