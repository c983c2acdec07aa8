#!/bin/bash
# schedmon: the unit under systemd
# SPDX-License-Identifier: GPL-2.0
#
# systemd is process 1 of a PID namespace, and knows of no other service.

# shellcheck source=lib/sched.sh
. "$(dirname "$0")/lib/sched.sh"
# shellcheck source=lib/schedmon.sh
. "$(dirname "$0")/lib/schedmon.sh"

# The unit is run as it is packaged, whatever the back end under test.
SCHED_TEST_CAPTURE=auto
SYSTEMD=/lib/systemd/systemd
PARANOID=/proc/sys/kernel/perf_event_paranoid

inside() {
	nsenter -t "$manager" -m -p -C env -C "$PWD" "$@"
}

property() {
	inside systemctl show --value -p "$1" perf-schedmon
}

# boot SETTINGS OVERRIDES: the lines of [schedmon], and those of `systemctl edit`.
boot() {
	local group=/sys/fs/cgroup/systemd-test.$BASHPID

	[ -x $SYSTEMD ] || skip "systemd is not installed"
	[ -f "${SCHED_TEST_UNIT:-}" ] || skip "SCHED_TEST_UNIT does not name the unit's template"
	mkdir -p bin units/perf-schedmon.service.d $group
	at_exit find $group -depth -type d -exec rmdir {} +
	cp "$(command -v perf)" bin/perf-schedmon
	sed "s|@PREFIX@|$PWD|" "$SCHED_TEST_UNIT" >units/perf-schedmon.service
	printf '[Service]\nStandardOutput=append:%s\nTimeoutSec=%s\n%s\n' "$PWD/journal" \
		"$PATIENCE" "$2" >units/perf-schedmon.service.d/override.conf
	printf '[Unit]\n' | tee units/{default,basic,sysinit}.target >/dev/null
	printf '[schedmon]\nkeep = 1h\nafter = 0\n%s\n' "$1" >/etc/perfconfig
	at_exit rm -r /etc/perfconfig /var/lib/perf-schedmon
	unset PERF_CONFIG
	at_exit sh -c "echo $(cat $PARANOID) >$PARANOID"

	# shellcheck disable=SC2016
	spawn env container=test SYSTEMD_UNIT_PATH="$PWD/units" SYSTEMD_GENERATOR_PATH=/none \
		sh -c 'echo $$ >$0/cgroup.procs; exec "$@"' $group \
		unshare -pfC --mount-proc --kill-child \
		sh -c 'mount -t tmpfs -o mode=755 tmpfs /run; umount /sys/fs/cgroup
			mount -t cgroup2 cgroup2 /sys/fs/cgroup; exec $0 --log-target=null' $SYSTEMD
	wait_for pgrep -P $! -x systemd
	manager=$(pgrep -P $!)
	wait_for inside systemctl is-active default.target
	inside systemctl start perf-schedmon ||
		fail "it ended with $(property ExecMainStatus): $(cat journal)"
}

has_restarted() {
	[ "$(property NRestarts) $(property ActiveState)" = "$1 active" ]
}

# has_saved REASON DIRECTORY
has_saved() {
	grep -qx "reason: $1" "$2"/incident-*/info
}

test_life_cycle() {
	need_guest
	boot '' ''
	# Ready means recording.
	inside perf schedmon status >shown
	expect_match "^default: recording, pid $(property MainPID)\$" shown
	expect_match 'capture +bpf' shown
	inside chrt -p "$(property MainPID)" >policy
	expect_match SCHED_FIFO policy

	[ "$(cat $PARANOID)" -le 2 ] || expect_error CAP_SYS_ADMIN \
		inside perf schedmon event add execs sched:sched_process_exec
	echo 2 >$PARANOID
	inside perf schedmon event add execs sched:sched_process_exec

	ln -s "$(command -v sleep)" napper
	inside ./napper 0.1
	inside perf schedmon dump --reason killed
	inside systemctl kill -s KILL perf-schedmon
	wait_for has_restarted 1
	wait_for has_saved killed /var/lib/perf-schedmon

	inside systemctl kill -s STOP perf-schedmon
	wait_for has_restarted 2

	inside perf schedmon dump --reason stopped
	inside systemctl stop perf-schedmon
	expect_equal result "$(property Result)" success
	has_saved stopped /var/lib/perf-schedmon
	inside perf schedmon dump --format text --comm napper >rows 2>/dev/null
	expect_match ' napper\[' rows
	inside perf schedmon event read execs >samples 2>/dev/null
	expect_match 'filename=.*/systemctl' samples
}

# Each with what docs/service.md says to add for it.
test_extra_settings() {
	need_guest
	need_other_user
	mkdir saved
	boot "call-graph = true
		group = daemon
		dir = $PWD/saved
		exec = cp \$PERF_INCIDENT_WHY $PWD/saved/copy" \
		"CapabilityBoundingSet=CAP_SYS_PTRACE CAP_SYSLOG CAP_DAC_READ_SEARCH
		CapabilityBoundingSet=CAP_SYS_ADMIN
		ProtectKernelLogs=no
		ProtectKernelTunables=no
		SupplementaryGroups=daemon
		ReadWritePaths=$PWD/saved"

	inside setpriv --reuid 65534 --regid 65534 --groups daemon sh -c \
		'./perf test -w live_naps 3 500ms >/dev/null; ./perf schedmon dump --reason member'
	wait_for eval "cmp saved/copy saved/incident-*/why.txt"
	has_saved member saved
	perf sched timehist --max-stack 20 --comm napper -i saved/*/perf.data >rows 2>/dev/null
	expect_match 'napper.* do_nanosleep <- .*clock_nanosleep' rows
}

run_cases
