#!/bin/bash
# mmap-output: the recorder does not record itself without end
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/mmap_output.sh
. "$(dirname "$0")/lib/mmap_output.sh"

count=8000

need_populate() {
	need_faults
	uname -r | awk -F. '{ exit $1 * 100 + $2 < 514 }' ||
		skip "needs MADV_POPULATE_WRITE (Linux 5.14)"
}

need_writeback() {
	[ "$(stat -f -c %T .)" != tmpfs ] || skip "tmpfs has no writeback; set TMPDIR"
}

# record_self CTL ACK: the recorder, as $pid, copies stacks at its own faults and
# at those of a load that pings through these pipes. It must end by itself.
record_self() {
	local loader

	mkfifo go over
	spawn sh -c "read -r _ <go; exec perf test -w numbered_faults $count 16 $1 $2 >load 3>over"
	loader=$!
	spawn sh -c "exec perf record --mmap-output -o perf.data -p \$\$,$loader \"\$@\"" - \
		--max-size 400M -D -1 --control fifo:ctl,ack "${faults[@]}" \
		--call-graph dwarf,8192 -- sh -c 'echo >go; cat over' 2>said
	pid=$!
	wait $pid || fail "the recorder ended with status $?: $(cat said)"
	expect_no_match 'size limit' said
}

own_samples() {
	perf script -i perf.data -G -F pid |
		awk -v pid="$pid" '$1 == pid { n++ } END { print n + 0 }'
}

test_system_calls() {
	local own

	need_tracepoints
	# shellcheck disable=SC2016
	sh -c 'echo $$ >pid; exec perf record --mmap-output --max-size 20M -o perf.data -p $$ "$@"'\
		- -e 'raw_syscalls:*' sleep 0.3
	pid=$(cat pid)
	own=$(own_samples)
	# Starting and stopping take a few calls for each CPU and event.
	((own > 0 && own <= 300 + 20 * $(getconf _NPROCESSORS_ONLN))) ||
		fail "$own of its own system calls were recorded"
}

# A plain mapping would fault twice for each of the load's samples.
expect_own_under_one_percent() {
	local own all

	own=$(own_samples)
	all=$(perf script -i perf.data -G -F pid | wc -l)
	((100 * own < all)) || fail "$own of the $all faults recorded are its own"
}

test_page_faults_with_stack_copies() {
	need_no_shadow
	need_stack_copies
	need_populate
	mkfifo ctl ack
	record_self ctl ack
	expect_own_under_one_percent
}

# Passes the load's commands on, and holds it for a sync after every 128 faults.
# So there are as many syncs, at the same places, however slow the machine.
relay_with_syncs() {
	local command bursts=0

	while read -r command <&5; do
		echo "$command" >&3
		read -r _ <&4
		if ((++bursts % 8 == 0)); then
			# Between two answers, the rings are drained.
			echo ping >&3
			read -r _ <&4
			sync perf.data
			sleep 0.01
		fi
		printf 'ack\n\0' >&6
	done
}

test_page_faults_with_writeback_between_drains() {
	need_no_shadow
	need_stack_copies
	need_populate
	need_writeback
	mkfifo ctl ack load.ctl load.ack
	spawn relay_with_syncs 3<>ctl 4<>ack 5<>load.ctl 6<>load.ack
	record_self load.ctl load.ack
	expect_own_under_one_percent
}

# A sync that meets a copy costs a few faults, and how often that happens depends on the machine.
test_page_faults_under_constant_writeback_come_to_an_end() {
	need_stack_copies
	need_populate
	need_writeback
	mkfifo ctl ack
	spawn sh -c 'while :; do sync perf.data 2>/dev/null; done'
	record_self ctl ack
}

test_page_faults_machine_wide() {
	need_guest
	spawn sh -c 'while sleep 0.1; do sync; done'
	record_lossless 4000 16 --mmap-output -a --call-graph dwarf,8192 \
		--max-size 400M -o perf.data 2>said
	expect_no_match 'size limit' said
	expect_finished perf.data
}

run_cases
