#!/bin/bash
# schedmon: under faults
# SPDX-License-Identifier: GPL-2.0
#
# A full --dir is among the cases of incidents, and kills among those of survival.

# shellcheck source=lib/sched.sh
. "$(dirname "$0")/lib/sched.sh"
# shellcheck source=lib/schedmon.sh
. "$(dirname "$0")/lib/schedmon.sh"

ping_pong() {
	taskset -c 0 perf bench sched pipe -l "$1" >/dev/null
}

# Until the recorder has given up all its pages, the filler takes each that it frees.
crowd_out() {
	cat /dev/zero >>"$filler" || true
	ping_pong 5000
	schedmon_above unstored 0
}

test_full_runtime_directory() {
	local name=b$BASHPID filler holder

	need_root
	need_tracepoints
	unshare -m true 2>/dev/null || skip "cannot make a mount namespace"
	mkdir small
	spawn unshare -m sh -c 'mount -t tmpfs -o size=1M none small && : >mounted && exec sleep 1h'
	holder=$!
	wait_for test -e mounted
	filler=/proc/$holder/root$PWD/small/filler
	schedmon_private
	PERF_SCHEDMON_DIR=${filler%/*}/run
	schedmon_start --keep 10s --after 0
	at_exit kill -KILL "$schedmon_pid"

	wait_for eval 'crowd_out && (expect_status 4)'
	expect_match "losing history: the file system of .* is full" shown
	perf schedmon dump -o full.data 2>/dev/null
	perf schedmon dump --reason full
	wait_for schedmon_is incidents_saved 1

	rm "$filler"
	wait_for perf schedmon status
	wait_for eval "brood $name 1; [ \$(exits_of $name) -gt 0 ]"
}

test_file_size_limit() {
	need_tracepoints
	schedmon_start
	prlimit --pid "$schedmon_pid" --fsize=16384
	wait_for eval 'ping_pong 5000; schedmon_above unstored 0'
	expect_equal "the recorder's pid" "$(schedmon_stat pid)" "$schedmon_pid"
	kill -0 "$schedmon_pid"
}

test_stopped_and_continued() {
	local name=b$BASHPID lost

	need_tracepoints
	schedmon_start --keep 1h -m 16 --on 'delay>1h'
	lost=$(schedmon_stat lost)
	freeze "$schedmon_pid"
	ping_pong 20000
	PERF_SCHEDMON_TIMEOUT=100ms expect_status 2
	kill -CONT "$schedmon_pid"

	# Each round trip is two switches or more.
	expect_status 0
	perf schedmon dump -o dump.data 2>/dev/null
	schedmon_above lost "$lost" || fail "nothing was lost"
	[ $(($(perf script -i dump.data 2>/dev/null | grep -c 'prev_comm=sched-pipe') +
		$(schedmon_stat lost) - lost)) -ge 40000 ] || fail "events are unaccounted for"
	schedmon_above window_lost 0 || fail "the window does not tell of the loss"

	lost=$(schedmon_stat lost)
	brood "$name" 10
	wait_for accounts_for 10 "$lost" "$name"
}

ends_on() {
	[ "$(perf schedmon dump -o - | perf script -F tod -i - | awk 'END { print $1 }')" = "$1" ]
}

test_wall_clock_step() {
	local name=b$BASHPID saved=0 day

	need_guest
	export TZ=UTC
	at_exit date -s "@$EPOCHSECONDS"
	schedmon_start --keep 1h --after 0 --max-age 0 --max-incidents 2
	for day in 2031-05-06 2011-02-03 2021-08-09; do
		brood "$name" 5
		date -s "$day 12:00" >/dev/null
		kill -USR2 "$schedmon_pid"
		wait_for schedmon_is incidents_saved $((++saved))
		expect_match "^time: ${day}T12:" "$(echo incidents/incident-"${day//-/}"T*/info)"
		ends_on "$day" || fail "a dump does not end on $day"
	done

	# Neither the window nor the counts go by that clock.
	expect_status 0
	wait_for accounts_for 15 0 "$name"

	# It notices by itself, as it must before a kill: stopped, it serves no request.
	date -s "2025-01-01 12:00" >/dev/null
	wait_for eval "kill -CONT $schedmon_pid; sleep 0.6; freeze $schedmon_pid;
		PERF_SCHEDMON_TIMEOUT=1ms ends_on 2025-01-01"
}

# The rings, 24 MiB, and 1 KiB for each of that many threads.
expect_memory_for() {
	local limit=$(($(schedmon_stat pinned_bytes) + (24 << 20) + ($1 << 10)))

	perf schedmon status
	is_sanitized || ! schedmon_above resident_bytes $limit || fail "it takes too much memory"
}

# With SCHED_TEST_LONG=1, 50,000; a guest needs 4 GiB for them.
test_many_threads() {
	local threads=2000 lost crowd

	need_tracepoints
	if [ -n "${SCHED_TEST_LONG:-}" ]; then
		need_guest
		threads=50000
		echo 200000 | tee /proc/sys/kernel/{pid_max,threads-max} >/dev/null
		ulimit -u 100000
	fi
	mkfifo input
	exec 5<>input
	schedmon_start --keep 1h --on 'delay>1h,blocked>1h' 5>&-
	perf test -w schedmon_peer crowd $threads <input >said 5>&- &
	crowd=$!
	at_exit kill -KILL $crowd
	wait_for grep -q ready said

	# The first saw them born. The second finds them in /proc.
	expect_memory_for $threads
	schedmon_kill
	schedmon_start --keep 1h --on 'delay>1h,blocked>1h' 5>&-
	expect_memory_for $threads
	lost=$(schedmon_stat lost)
	exec 5>&-
	wait $crowd
	wait_for accounts_for $threads "$lost" crowd -p $crowd
	perf schedmon why >/dev/null
	expect_memory_for $threads
}

# `scripts/guest --cpus 64` makes it a large machine.
test_every_cpu() {
	local name=b$BASHPID cpu cpus=() lost

	need_tracepoints
	schedmon_start --keep 1h --after 0 --on 'delay>1h'
	perf schedmon event add exits sched:sched_process_exit
	lost=$(schedmon_stat lost)
	for cpu in $(seq 0 $(($(getconf _NPROCESSORS_CONF) - 1))); do
		! taskset -c "$cpu" sh -c "printf $name >/proc/self/comm" 2>/dev/null ||
			cpus+=("$cpu")
	done
	wait_for accounts_for ${#cpus[@]} "$lost" "$name"
	expect_equal "the CPUs of the samples" "$(perf schedmon event read exits |
		sed -n "s/.*\[0*\([0-9][0-9]*\)\].* comm=$name .*/\1/p" | xargs)" "${cpus[*]}"
	expect_equal CPUs "$(schedmon_stat cpus)" "$(getconf _NPROCESSORS_ONLN)"
	perf schedmon dump --reason test
	wait_for schedmon_is incidents_saved 1
	perf schedmon status
}

run_cases
