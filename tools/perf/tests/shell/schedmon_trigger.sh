#!/bin/bash
# schedmon: triggers on the running kernel
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/sched.sh
. "$(dirname "$0")/lib/sched.sh"
# shellcheck source=lib/schedmon.sh
. "$(dirname "$0")/lib/schedmon.sh"

# A shell with a name of its own, so that --comm picks out this case's tasks.
named_shell() {
	name=t$BASHPID
	ln -s "$(command -v bash)" "$name"
}

test_delay() {
	local incident

	need_tracepoints
	chrt -f 1 true 2>/dev/null || skip "may not run real-time tasks"
	schedmon_start --on 'delay>100ms' --comm service -- perf test -w sched_stall hog 200ms
	wait_for schedmon_is state down

	# On a slow machine, the service may have been kept waiting at other times too.
	for incident in incidents/*; do
		perf sched timehist -i "$incident/perf.data" >rows 2>/dev/null
		grep -q ' hog\[' rows && break
	done
	find incidents -mindepth 1 -maxdepth 1 ! -path "$incident" -exec rm -r {} +

	expect_equal kind "$(incident_field kind)" delay
	expect_equal comm "$(incident_field comm)" service
	expect_equal host "$(incident_field host)" "$(uname -n)"
	expect_equal boot "$(incident_field boot_id)" "$(cat /proc/sys/kernel/random/boot_id)"
	[ "$(incident_field length_ns)" -gt 100000000 ] || fail "the stall is too short"
	expect_match service incidents/*/why.txt

	# It stands alone.
	perf schedmon stop
	perf schedmon why -i incidents/*/perf.data >explained
	cmp explained incidents/*/why.txt
	need_stock
	stock sched timehist -i incidents/*/perf.data >rows 2>/dev/null
	expect_match ' hog\[' rows
}

test_still_blocked() {
	need_tracepoints
	mkfifo input
	exec 5<>input
	schedmon_start --on 'blocked>200ms' --after 0 --comm blocker -p $BASHPID
	perf test -w schedmon_peer block <input 5>&- &

	wait_for schedmon_is incidents_saved 1
	expect_match "^reason: blocker\[$!\] was blocked for .*, and still is" incidents/*/info
	exec 5>&-
	wait $!
	expect_equal fired "$(schedmon_stat triggers_fired)" 1
}

test_sleep_by_name() {
	need_tracepoints
	named_shell
	mkfifo input
	schedmon_start --on 'sleep>200ms' --after 0 --comm "nobody,$name"
	spawn "./$name" -c 'read -r <input'

	wait_for schedmon_is incidents_saved 1
	expect_equal kind "$(incident_field kind)" sleep
	expect_equal tid "$(incident_field tid)" $!
}

test_crash() {
	need_tracepoints
	named_shell
	ulimit -c 0
	schedmon_start --on crash --after 0 --comm "$name"

	"./$name" -c 'trap : SEGV; kill -SEGV $$; :'
	{ "./$name" -c 'kill -TERM $$' || bash -c 'kill -SEGV $$' || true; } 2>/dev/null
	expect_equal "triggers before any crash" "$(schedmon_stat triggers_fired)" 0

	{ "./$name" -c 'echo $$ >pid; kill -ABRT $$' || true; } 2>/dev/null
	wait_for schedmon_is incidents_saved 1
	expect_equal pid "$(incident_field pid)" "$(cat pid)"
	expect_equal signal "$(incident_field signal)" 6
	expect_match SIGABRT incidents/*/why.txt
}

test_crash_of_the_command() {
	local code=0

	need_tracepoints
	schedmon_private
	ulimit -c 0
	perf schedmon start -f --on crash --dir incidents --min-free 0 -- \
		sh -c 'kill -SEGV $$' || code=$?
	expect_equal "the exit code" $code 139
	expect_equal signal "$(incident_field signal)" 11
}

# One crash is outside the cgroup, and one below it. The stuck task was in it before the recorder.
test_cgroup() {
	local group=/sys/fs/cgroup/trigger-test.$BASHPID stuck

	need_guest
	ulimit -c 0
	mkdir -p $group/inner
	at_exit rmdir $group/inner $group
	mkfifo go input
	exec 5<>input
	local enter="echo \$\$ >$group/cgroup.procs"
	sh -c "$enter; read -r _ <go; exec perf test -w schedmon_peer block" <input 5>&- &
	stuck=$!
	wait_for grep -qx $stuck $group/cgroup.procs
	schedmon_start --on crash,'blocked>200ms' --after 0 --comm blocker,sh -G ${group##*/} 5>&-

	{ sh -c 'kill -SEGV $$' || true; } 2>/dev/null
	expect_equal "triggers outside the cgroup" "$(schedmon_stat triggers_fired)" 0
	{ sh -c "echo \$\$ | tee pid >$group/inner/cgroup.procs; kill -ABRT \$\$" ||
		true; } 2>/dev/null
	wait_for grep -qx "pid: $(cat pid)" -r incidents --include info
	echo >go
	wait_for grep -qE "^reason(_.)?: blocker\[$stuck\] was blocked" -r incidents --include info
	exec 5>&-
	wait $stuck
}

test_event() {
	need_tracepoints
	named_shell
	schedmon_start --on event=killing --after 0 --comm "$name"
	perf schedmon event add killing signal:signal_generate --filter 'sig == 23'

	bash -c 'kill -URG $$'
	expect_equal "triggers outside the scope" "$(schedmon_stat triggers_fired)" 0
	"./$name" -c 'kill -URG $$'
	wait_for schedmon_is incidents_saved 1
	expect_match "^reason: event killing fired in $name\[" incidents/*/info
	perf script -i incidents/*/perf.data >samples
	expect_match "signal_generate: sig=23 .*comm=$name" samples
}

run_cases
