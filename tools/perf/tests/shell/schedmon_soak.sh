#!/bin/bash
# schedmon: a soak
# SPDX-License-Identifier: GPL-2.0
#
# Two recorders get the same rounds of work, for 12 seconds or with SCHED_TEST_LONG=1
# for 20 minutes. "victim" is killed every third round. "steady" never is, so that
# a leak has time to show. Each has a runtime directory of its own.

# shellcheck source=lib/sched.sh
. "$(dirname "$0")/lib/sched.sh"
# shellcheck source=lib/schedmon.sh
. "$(dirname "$0")/lib/schedmon.sh"
# shellcheck source=lib/persistent.sh
. "$(dirname "$0")/lib/persistent.sh"

KEEP_SECONDS=$((PATIENCE / 3))
BROOD=50
MARKS=100
# More than a ring holds.
FLOOD=5000
# What other work on the machine may add to the heap, with its tasks and its bursts.
SLACK_KIB=3072

# on RECORDER COMMAND...
on() {
	local who=$1

	schedmon_pid=${pids[$who]:-}
	PERF_SCHEDMON_DIR=$schedmon_top/$who "${@:2}"
	pids[$who]=$schedmon_pid
}

on_both() {
	on steady "$@"
	on victim "$@"
}

start() {
	schedmon_start --keep ${KEEP_SECONDS}s --on 'crash,delay>1h' --comm "c$BASHPID" \
		--before 1s --after 0 --rate-limit none --max-incidents 3 --dir "$who.incidents"
}

set_up() {
	start
	add_marks --size 4M
	spawn perf schedmon event read marks --follow >"$who.marks" 2>"$who.said"
}

begin_round() {
	lost[$who]=$(schedmon_stat lost)
	fired[$who]=$(schedmon_stat triggers_fired)
	perf schedmon event add passing "${specs[round % ${#specs[@]}]}" --size 16K
}

work() {
	local name=c$BASHPID

	brood "b$BASHPID-$round" $BROOD
	mark $((marked + 1)) $((marked + $1))
	marked=$((marked + $1))
	{ bash -c "printf $name >/proc/self/comm; kill -SEGV \$\$" || true; } 2>/dev/null
}

# The round's processes are all there, or as many events were counted as lost.
has_the_round() {
	local age=$((SECONDS - began + 1))

	[ $age -lt $KEEP_SECONDS ] || return 0
	accounts_for $BROOD "${lost[$who]}" "b$BASHPID-$round" --last ${age}s &&
		judged=$((judged + 1))
}

end_round() {
	perf schedmon event del passing
	perf schedmon dump --reason "round $round" 2>/dev/null
	perf schedmon dump --last 200ms -z -o - >/dev/null 2>&1
	wait_for has_the_round
	! schedmon_is lost "${lost[$who]}" ||
		expect_equal "the triggers of $who in round $round" \
			$(($(schedmon_stat triggers_fired) - ${fired[$who]})) 2
	expect_equal "the failures of $who" "$(schedmon_stat dump_failures)" 0
	wait_for has_its_descriptors
	echo "$round $(awk '$1 == "RssAnon:" { print $2 }' "/proc/$schedmon_pid/status")" \
		"$(du -sk "$PERF_SCHEDMON_DIR" 2>/dev/null | cut -f1)" >>"$who.memory"
}

# No more than after the first round.
has_its_descriptors() {
	local fds=("/proc/$schedmon_pid"/fd/*)

	[ ${#fds[@]} -le "${descriptors[$who]:=${#fds[@]}}" ]
}

restart() {
	schedmon_kill
	start
	expect_no_match "in place of|anew|not being recorded" "$schedmon_top/said"
}

has_every_mark() {
	local seen dropped missed

	seen=$(marks_in "$who.marks" | wc -l)
	dropped=$(perf schedmon event list | awk '$1 == "marks" { print $9 }')
	missed=$(awk '$1 == "Missed" { n += $2 } END { print n + 0 }' "$who.said")
	echo "$who: of $marked marks, $seen read, $dropped dropped, $missed overwritten"
	[ $((seen + dropped + missed)) = "$marked" ]
}

finish() {
	wait_for has_every_mark
	has_every_mark
	expect_equal "marks read twice" "$(marks_in "$who.marks" | sort | uniq -d)" ""
	expect_no_match "damaged chunk|Cannot|not saved" "$PERF_SCHEDMON_DIR/default/log"
	perf schedmon stop
	expect_equal "what $who left" "$(ls -A "$PERF_SCHEDMON_DIR")" ""
	perf schedmon list --dir "$who.incidents" >listed
	expect_match "crash: c$BASHPID|request: round" listed
}

# The least in the last quarter of the rounds, against the most in the first half.
expect_flat_heap() {
	awk -v rounds="$round" -v slack=$SLACK_KIB '
		$1 <= rounds / 2 && $2 > early { early = $2 }
		$1 >= rounds * 3 / 4 && (!late || $2 < late) { late = $2 }
		END { print "steady: heap " early " KiB, then " late; exit late > early + slack }
		' steady.memory || fail "memory grew"
}

test_soak() {
	local specs=('sched:sched_process_e*' 'cpu-clock/freq=99,call-graph=fp/' task:task_newtask)
	local seconds=12 round=0 judged=0 marked=1 began end
	local -A pids lost fired descriptors

	[ -z "${SCHED_TEST_LONG:-}" ] || seconds=1200
	need_tracepoints
	schedmon_private
	ulimit -c 0
	on_both set_up
	mark 1 1
	wait_for grep -q "$tag" steady.marks
	wait_for grep -q "$tag" victim.marks

	for ((end = SECONDS + seconds; SECONDS < end || round < 4;)); do
		round=$((round + 1)) began=$SECONDS
		on_both begin_round
		if [ $((round % 10)) = 2 ]; then
			freeze "${pids[steady]}"
			work $FLOOD
			kill -CONT "${pids[steady]}"
		else
			work $MARKS
		fi
		on_both end_round
		[ $((round % 3)) != 0 ] || on victim restart
		sleep 1
	done
	on_both finish
	echo "$round rounds, $judged of $((2 * round)) checked in time"
	is_sanitized || expect_flat_heap
	[ $judged != 0 ] || skip "every round took longer than the window holds"
}

run_cases
