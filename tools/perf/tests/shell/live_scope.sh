#!/bin/bash
# live: process trees, privileges and pinned memory
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/sched.sh
. "$(dirname "$0")/lib/sched.sh"
# shellcheck source=lib/live.sh
. "$(dirname "$0")/lib/live.sh"

UNPRIVILEGED=()

# A tree with a grandchild that exists before live mode does, and children that come after.
follow_a_tree() {
	local tree

	mkfifo -m 666 go
	spawn "${UNPRIVILEGED[@]}" sh -c '
		sh -c ": >ready; read -r _ <go; exec perf test -w live_naps 30 >old"
		perf test -w live_naps 40 >new'
	tree=$!
	wait_for test -e ready
	start_live "${UNPRIVILEGED[@]}" "$@" --state -p $tree
	perf test -w live_naps 50 >outsider
	echo >go
	wait $live
	expect_equal sleeps "$(sleeps_of napper rows)" $(($(cat old) + $(cat new)))
}

test_pid_follows_present_and_future_children() {
	need_tracepoints
	follow_a_tree "${LIVE[@]}"
}

test_pid_needs_no_privilege() {
	need_unprivileged
	follow_a_tree "${ROOMY[@]}"
}

test_command_needs_no_privilege() {
	need_unprivileged
	"${UNPRIVILEGED[@]}" "${ROOMY[@]}" --state -o rows -- \
		sh -c 'perf test -w live_naps 50; true' >truth 2>errors
	expect_equal sleeps "$(sleeps_of napper rows)" "$(cat truth)"
	expect_match 'cannot see other tasks, wakeups' errors
}

test_missing_privilege_is_named() {
	need_unprivileged
	expect_error 'perf_event_paranoid is 2' "${UNPRIVILEGED[@]}" perf sched timehist live
	expect_error CAP_PERFMON "${UNPRIVILEGED[@]}" perf sched timehist live
	[ "$(id -u)" != 0 ] ||
		expect_error "no permission to trace process $$" \
			"${UNPRIVILEGED[@]}" perf sched timehist live -p $$
}

test_all_tasks_shows_the_competitors() {
	need_tracepoints
	spawn perf test -w live_naps 100000 5ms
	"${LIVE[@]}" -o rows -- sleep 0.2
	expect_no_match napper rows
	start_live "${LIVE[@]}" -a -- sleep 600
	wait_for grep -q napper rows
	stop_live
}

# The same rings and descriptors with 1 child as with many.
raise_a_brood() {
	local children=200

	[ -z "${SCHED_TEST_LONG:-}" ] || children=5000
	mkfifo -m 666 orders
	exec 3<>orders
	start_live "${UNPRIVILEGED[@]}" "$@" -- \
		sh -c 'exec perf test -w live_brood <orders >count' 3>&-
	echo 1 >&3
	wait_for grep -qx 1 count
	footprint $live >one
	echo $((children - 1)) >&3
	wait_for grep -qx $children count
	footprint $live >many
	exec 3>&-
	wait $live
	expect_match 'perf_event|bpf' one
	diff one many
	grep -q '^Lost' errors ||
		expect_equal children "$(grep -ao 'kid\[[0-9]*' rows | sort -u | wc -l)" $children
}

test_children_cost_nothing() {
	need_tracepoints
	raise_a_brood "${LIVE[@]}"
}

test_children_cost_nothing_without_privilege() {
	need_unprivileged
	raise_a_brood perf sched timehist live
}

test_rings_leave_room_for_perf_record() {
	need_unprivileged
	[ "$(getconf _NPROCESSORS_CONF)" -le $((32768 / $(getconf PAGESIZE))) ] ||
		skip "no ring is small enough with this many CPUs"
	"${UNPRIVILEGED[@]}" perf sched timehist live -o rows -- \
		perf record -e cpu-clock:u --no-buildid -o other.data true
}

test_a_ring_that_cannot_fit_gets_the_numbers() {
	need_unprivileged
	for says in 'rings of 8.00 MiB would pin .* may still be pinned' \
		    'Raise ulimit -l to [0-9]+.*The most that fits is -m [0-9]+K'; do
		expect_error "$says" "${UNPRIVILEGED[@]}" \
			perf sched timehist live -m 8M -- touch ran
	done
	[ ! -e ran ] || fail "the command ran"
}

test_other_holders_are_counted() {
	need_unprivileged
	need_root
	[ "$(cat /proc/sys/kernel/perf_event_mlock_kb)" = 516 ] || skip "the allowance was changed"
	start_live "${UNPRIVILEGED[@]}" perf sched timehist live -m 512K -- sleep 600
	expect_error 'other processes hold [1-9]' \
		"${UNPRIVILEGED[@]}" perf sched timehist live -m 512K -- true
	stop_live
}

test_a_ring_too_small_for_one_record_is_refused() {
	need_tracepoints
	[ "$(getconf PAGESIZE)" = 4096 ] || skip "a page holds any record"
	expect_error 'cannot hold one record' "${RINGS[@]}" -g -m 1 -- true
}

test_one_page_rings_work() {
	need_tracepoints
	"${LIVE[@]}" -m 1 --state -o rows -- perf test -w live_naps 200 >truth 2>errors
	if grep -q '^Lost' errors; then
		[ "$(sleeps_of napper rows)" -gt 0 ] || fail "no rows"
	else
		expect_equal sleeps "$(sleeps_of napper rows)" "$(cat truth)"
	fi
}

# Off its CPU for good, which a state of S does not promise.
is_blocked() {
	[ -e "$2" ] && grep -qv running "/proc/$1/syscall"
}

# Two sessions watch one process. One has room for all its switches, and one is stopped.
test_losses_are_counted_exactly() {
	local task small all seen lost

	need_root
	need_unprivileged
	mkfifo -m 666 go
	exec 3<>go
	spawn "${UNPRIVILEGED[@]}" bash -c ': >ready; read -r <&3
		for ((i = 0; i < 500; i++)); do read -rt 0.001 <&3; done
		: >napped; read -r <&3'
	task=$!
	wait_for is_blocked $task ready
	spawn "${UNPRIVILEGED[@]}" "${RINGS[@]}" -v -m 1 -p $task >small 2>small.errors
	small=$!
	wait_for grep -q 'task name' small
	start_live "${UNPRIVILEGED[@]}" "${ROOMY[@]}" -v -p $task
	kill -STOP $small
	wait_for grep -q 'State:.T' /proc/$small/status
	echo >&3
	wait_for is_blocked $task napped
	kill -CONT $small
	kill -INT $small
	wait $small
	stop_live
	all=$(sed -n 's/ events, 0 lost.*//p' errors)
	read -r seen _ lost _ < <(grep ' events, .* lost, ' small.errors)
	[ "$lost" -gt 0 ] || fail "nothing was lost"
	expect_equal "events seen and lost" $((seen + lost)) "$all"
}

test_inside_a_pid_namespace() {
	need_tracepoints
	need_root
	unshare -pf --mount-proc true 2>/dev/null || skip "cannot make a PID namespace"
	spawn perf test -w live_naps 100000
	unshare -pf --mount-proc "${LIVE[@]}" --state -o rows -- \
		sh -c 'perf test -w live_naps 50; true' >truth
	expect_equal sleeps "$(sleeps_of napper rows)" "$(cat truth)"
}

test_inside_a_time_namespace() {
	need_tracepoints
	need_root
	unshare -Tf --monotonic 1000 true 2>/dev/null || skip "cannot make a time namespace"
	for seconds in 1000 -2; do
		unshare -Tf --monotonic $seconds "${LIVE[@]}" --state -o rows -- \
			perf test -w live_naps 20 >truth
		expect_equal sleeps "$(sleeps_of napper rows)" "$(cat truth)"
	done
}

test_cgroup_follows_its_tasks() {
	local group=/sys/fs/cgroup/live-test.$BASHPID

	need_guest
	mkdir -p $group/inner
	at_exit rmdir $group/inner $group
	start_live "${LIVE[@]}" --state -G ${group##*/}
	perf test -w live_naps 20 >outsider
	sh -c "echo \$\$ >$group/inner/cgroup.procs; perf test -w live_naps 30; true" >truth
	stop_live
	expect_equal sleeps "$(sleeps_of napper rows)" "$(cat truth)"
	expect_error "no-such-group" "${LIVE[@]}" -G no-such-group
}

run_cases
