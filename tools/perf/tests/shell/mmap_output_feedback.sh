#!/bin/bash
# mmap-output: the recorder does not record itself without end
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/mmap_output.sh
. "$(dirname "$0")/lib/mmap_output.sh"

# The recorder traces itself, as $pid, and a load that makes COUNT faults.
# record_self COUNT OPTION...
record_self() {
	local loader

	uname -r | awk -F. '{ exit $1 * 100 + $2 < 514 }' || skip "needs MADV_POPULATE_WRITE (Linux 5.14)"
	mkfifo go over ctl ack
	spawn sh -c "read -r _ <go; exec perf test -w numbered_faults $1 16 ctl ack >load 3>over"
	loader=$!
	spawn sh -c "exec perf record --mmap-output -o perf.data -p \$\$,$loader \"\$@\"" - \
		--max-size 400M -D -1 --control fifo:ctl,ack "${@:2}" -- sh -c 'echo >go; cat over' 2>said
	pid=$!
	wait $pid
	expect_no_match 'size limit' said
}

own_samples() {
	perf script -i perf.data -G -F pid | awk -v pid="$pid" '$1 == pid { n++ } END { print n + 0 }'
}

test_system_calls() {
	local own

	need_tracepoints
	# shellcheck disable=SC2016
	sh -c 'echo $$ >pid; exec perf record --mmap-output --max-size 20M -o perf.data -p $$ "$@"' - \
		-e 'raw_syscalls:*' sleep 0.3
	pid=$(cat pid)
	own=$(own_samples)
	# Starting and stopping take a few calls for each CPU and event.
	((own > 0 && own <= 300 + 20 * $(getconf _NPROCESSORS_ONLN))) ||
		fail "$own of its own system calls were recorded"
}

test_page_faults_with_stack_copies() {
	local own

	need_faults
	record_self 8000 "${faults[@]}" --call-graph dwarf,8192
	own=$(own_samples)
	# A plain mapping would fault twice for each of the load's samples.
	[ "$own" -le 800 ] || fail "$own of its own faults were recorded"
}

test_page_faults_under_writeback() {
	local own

	need_faults
	spawn sh -c 'while sleep 0.01; do sync perf.data 2>/dev/null; done'
	record_self 8000 "${faults[@]}" --call-graph dwarf,8192
	own=$(own_samples)
	# A few per sync get through, and a slow machine fits in more syncs. Unchecked, it never ends.
	[ "$own" -le 8000 ] || fail "$own of its own faults were recorded"
}

test_page_faults_machine_wide() {
	need_guest
	spawn sh -c 'while sleep 0.1; do sync; done'
	record_lossless 4000 16 --mmap-output -a --call-graph dwarf,8192 --max-size 400M -o perf.data 2>said
	expect_no_match 'size limit' said
	expect_finished perf.data
}

run_cases
