#!/bin/bash
# schedmon: why, on planted stalls
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/sched.sh
. "$(dirname "$0")/lib/sched.sh"
# shellcheck source=lib/schedmon.sh
. "$(dirname "$0")/lib/schedmon.sh"

# Far longer than what other load does to the loop, even under emulation.
LENGTH=600ms
MS='[0-9]+\.[0-9] ms'
HOG='task 10 10 service; task 20 20 hog 49; '
HOG+='1 0 switch R 20; 2 0 irq 10; 42 0 switch Z 10; 43 0 switch S 0'

# plant KIND: sets $service to its pid.
plant() {
	perf test -w sched_stall "$1" $LENGTH 20ms &
	service=$!
	wait $service 2>/dev/null || [ "$1" = crash ]
}

need_real_time() {
	need_tracepoints
	chrt -f 1 true 2>/dev/null || skip "may not use SCHED_FIFO"
}

# why [OPTION...]: into ./why, with the lines joined.
why() {
	perf schedmon why "$@" >screen || return
	tr -s ' \n' ' ' <screen >why
}

# why_has REGEX OPTION...: one of the stalls on the screen is as REGEX says.
# Other load may stall the loop for longer than what was planted, above all as it starts.
why_has() {
	local time times

	why "${@:2}"
	mapfile -t times < <(sed -n 's/^  \([0-9][0-9:.]*\) .* service\[.*/\1/p' screen)
	for time in "${times[@]}"; do
		! grep -qE -- "$1" why || break
		why "${@:2}" --at "$time"
	done
	grep -qE -- "$1" why
}

why_finds() {
	why_has "$@" || expect_match "$1" why
}

test_hog_in_the_window() {
	need_real_time
	schedmon_start
	plant hog
	local runnable="It was runnable for $MS on CPU [0-9]+(, nice -?[0-9]+)?"
	why_finds "$runnable, behind: [0-9]+% $MS hog\[[0-9]+\], real-time priority 50" \
		-t "$service"
	local stalled="^service\[$service\] stalled for $MS"
	expect_match "$stalled, from [0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{3} to" why
	[ "$(wc -l <screen)" -le 24 ] || fail "more than a screen: $(cat screen)"
}

test_mutex_in_the_window() {
	need_real_time
	schedmon_start
	plant mutex
	local slept="slept for $MS until woken by holder\[[0-9]+/$service\]"
	why_finds "$slept\. holder[^ ]* itself was runnable for $MS [^:]*: [0-9]+% $MS hog" \
		-t "$service"
}

test_burst_in_the_window() {
	need_real_time
	schedmon_start --keep 10m
	plant burst
	local burst="% $MS a burst of [0-9]+ (short-lived|new) processes"
	why_finds "$burst started by spawner\[[0-9]+\], such as job" -t "$service"
}

# A quick disk, or another's sync, can leave the fsync shorter than the stalls of other load.
fsync_is_explained() {
	plant fsync &&
		why_has "It was blocked for $MS.* waited longest in .*(sync|writeback)" \
			-t "$service"
}

test_fsync_with_stacks() {
	need_tracepoints
	case $(stat -f -c %T .) in
	ext2/ext3 | xfs | btrfs) ;;
	*) skip "$PWD is not on a disk" ;;
	esac
	[ "${SCHED_TEST_CAPTURE:-}" != bpf ] || skip "stacks come from perf rings"
	schedmon_start -g
	wait_for fsync_is_explained
}

test_crash_in_the_window() {
	need_real_time
	schedmon_start
	plant crash
	why_finds "before the crash: .* hog\[" -t "$service"
	expect_match "^service\[$service\] crashed with SIGSEGV at " why
}

test_incident() {
	need_real_time
	schedmon_start --on 'delay>300ms' --comm service --after 10ms
	plant hog
	wait_for compgen -G 'incidents/incident-*/why.txt'
	set -- incidents/incident-*
	why -i "$1"
	expect_match "^Saved for: .* service\[[0-9]+\] stalled for " why
	cmp screen "$1/why.txt"
}

test_perf_sched_record() {
	need_real_time
	perf sched record -m 8M -o perf.data \
		perf test -w sched_stall hog $LENGTH 20ms >/dev/null 2>&1
	service=$(perf schedmon why -i perf.data --comm service --json |
		grep -o '"tid":[0-9]*' | sed -n '1s/.*://p')
	why_finds "behind: [0-9]+% $MS hog\[" -i perf.data -t "$service"
}

# spin_in GROUP SETTING VALUE: a process that spins on CPU 1 in a new cgroup, as $!.
spin_in() {
	local group=/sys/fs/cgroup/why-test.$1

	echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
	mkdir "$group"
	at_exit wait_for rmdir "$group"
	echo "$3" >"$group/$2"
	spawn taskset -c 1 sh -c "echo \$\$ >$group/cgroup.procs; while :; do :; done"
}

# says REGEX OPTION...: for wait_for.
says() {
	why "${@:2}" && grep -qE -- "$1" why
}

test_throttled_cgroup() {
	need_guest
	schedmon_start
	spin_in capped cpu.max '20000 400000'
	wait_for says \
		'the CPU was idle.* throttled by the CPU limit of its cgroup /why-test.capped' -t $!
}

test_throttled_cgroup_on_a_busy_cpu() {
	need_guest
	# The worst wait may be one whose turns the emulator upset, so soon forget each.
	schedmon_start --keep 2s
	spin_in free cpu.weight 100
	spin_in capped cpu.max '100000 500000'
	wait_for says 'passed over.* CPU limit of its cgroup /why-test.capped' -t $!
}

test_noisy_neighbour() {
	need_guest
	schedmon_start
	spin_in noisy cpu.weight 10000
	spin_in quiet cpu.weight 100
	wait_for says 'Noisy neighbour: cgroup /why-test.noisy held the CPU' -t $!
}

test_file_and_standard_input_agree() {
	perf test -w sched_story perf.data "$HOG"
	TZ=UTC why -i perf.data
	expect_match \
		"^service\[10\] stalled for 40.0 ms, from 12:00:00.002 .* 100% 40.0 ms hog\[20\]" \
		why
	perf test -w sched_story - "$HOG" | TZ=UTC perf schedmon why -i - | cmp - screen
}

test_json_parses() {
	need_command python3
	perf test -w sched_story perf.data "${HOG/hog/$'"\\\xff<'}"
	perf schedmon why -i perf.data --json | python3 -m json.tool >parsed
	expect_match '"held_ns": 40000000,' parsed
}

test_errors() {
	schedmon_private
	perf test -w sched_story perf.data "$HOG"
	expect_error 'outside the recording' perf schedmon why -i perf.data --at 5
	expect_error 'No thread' perf schedmon why -i perf.data --comm nobody
	expect_error 'soon' perf schedmon why -i perf.data --at soon
	expect_error 'missing' perf schedmon why -i missing
	expect_error 'a file goes after -i' perf schedmon why perf.data
	expect_error 'No space left' sh -c 'perf schedmon why -i perf.data >/dev/full'
	expect_error 'schedmon start' perf schedmon why
}

run_cases
