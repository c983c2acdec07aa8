# shellcheck shell=bash disable=SC2034
# SPDX-License-Identifier: GPL-2.0
#
# What the live_*.sh suites share, on top of sched.sh.
# SCHED_TEST_CAPTURE=perf|bpf picks the back end.

LIVE=(perf sched timehist live --capture "${SCHED_TEST_CAPTURE:-auto}")
# For what only perf rings do.
RINGS=(perf sched timehist live --capture perf)

# Without privilege the reader has no priority, so exact counts need rings with room to spare.
ROOMY=(perf sched timehist live -m 128K)

# start_live COMMAND...: in the background as $live, to `rows` and `errors`, until it captures.
start_live() {
	spawn "$@" >rows 2>errors
	live=$!
	wait_for grep -q 'task name' rows
}

stop_live() {
	kill -INT "$live"
	wait "$live" || fail "exit status $?: $(cat errors)"
}

# rows_of NAME FILE: the rows of switches away from tasks of that name.
rows_of() {
	grep -aE "^ *[0-9]+\.[0-9]+ \[[0-9]+\] +$1\[[0-9/]+\] +[0-9]" "$2" || true
}

# sleeps_of NAME FILE: how many of those rows, made with --state, are of a sleep.
sleeps_of() {
	rows_of "$1" "$2" | awk '$7 != "R" && $7 != "W" { n++ } END { print n + 0 }'
}

# Sets UNPRIVILEGED to what runs a command with no privilege and ulimit -l 64. Each
# case is a user of its own, as a user's processes share one allowance of pinned memory.
need_unprivileged() {
	local paranoid=/proc/sys/kernel/perf_event_paranoid id=$((100000 + BASHPID))

	need_command prlimit
	[ -z "${SCHED_TEST_GUEST:-}" ] || echo 2 >$paranoid
	[ "$(cat $paranoid)" = 2 ] || skip "needs kernel.perf_event_paranoid at 2"
	UNPRIVILEGED=(prlimit --memlock=65536)
	if [ "$(id -u)" = 0 ]; then
		need_command setpriv
		UNPRIVILEGED+=(setpriv --reuid "$id" --regid "$id" --clear-groups)
		# The build may be in a directory that others cannot enter.
		chmod 777 .
		mkdir bin
		cp "$(command -v perf)" bin/
		chmod 755 bin bin/perf
		export PATH=$PWD/bin:$PATH HOME=$PWD
	fi
	"${UNPRIVILEGED[@]}" perf stat -e task-clock:u true >/dev/null 2>&1 ||
		skip "an ordinary user cannot open perf events here"
}

# footprint PID: its descriptors, and the rings that it has mapped.
footprint() {
	find "/proc/$1/fd" -mindepth 1 -lname 'anon_inode:*' | wc -l
	grep -E 'perf_event|bpf' "/proc/$1/maps" || true
}
