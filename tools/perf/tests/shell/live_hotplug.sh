#!/bin/bash
# live: CPUs that come and go
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/sched.sh
. "$(dirname "$0")/lib/sched.sh"
# shellcheck source=lib/live.sh
. "$(dirname "$0")/lib/live.sh"

UNPRIVILEGED=()

plug() {
	echo "$1" >/sys/devices/system/cpu/cpu1/online
}

need_hotplug() {
	need_guest
	need_cpus 2
	at_exit plug 1
}

nap_on_cpu_1_is_seen() {
	taskset -c 1 perf test -w live_naps 20 10ms
	grep -q '\[0001\].*napper' rows
}

expect_cpu_1_back() {
	wait_for nap_on_cpu_1_is_seen
	stop_live
	expect_match 'CPU +1.*offline' rows
}

test_a_cpu_that_was_offline_at_the_start_is_captured() {
	need_hotplug
	plug 0
	start_live "${LIVE[@]}"
	plug 1
	expect_cpu_1_back
}

test_a_quick_off_and_on_is_noticed() {
	need_hotplug
	start_live "${LIVE[@]}"
	# It cannot have seen the CPU offline.
	kill -STOP $live
	plug 0
	plug 1
	kill -CONT $live
	expect_cpu_1_back
}

test_hotplug_leaks_nothing() {
	local before

	need_hotplug
	start_live "${LIVE[@]}"
	before=$(footprint $live | awk 'NR == 1; END { print NR }')
	for _ in 1 2 3 4 5; do
		plug 0
		sleep 0.2
		plug 1
	done
	wait_for nap_on_cpu_1_is_seen
	expect_equal "descriptors and rings" \
		"$(footprint $live | awk 'NR == 1; END { print NR }')" "$before"
	stop_live
}

test_a_returning_cpu_needs_no_privilege() {
	need_hotplug
	need_unprivileged
	plug 0
	mkfifo -m 666 go
	start_live "${UNPRIVILEGED[@]}" "${ROOMY[@]}" --state -- \
		sh -c 'read -r _ <go; taskset -c 1 perf test -w live_naps 30 >truth'
	plug 1
	echo >go
	wait $live
	expect_equal sleeps "$(sleeps_of napper rows)" "$(cat truth)"
}

run_cases
