#!/bin/bash
# timehist: the same as unpatched perf where that is right
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/sched.sh
. "$(dirname "$0")/lib/sched.sh"

synth() {
	need_stock
	perf test -w sched_synth -- -o perf.data --events 6000 "$@"
}

# both FILTER OPTION...: the two perfs agree on what FILTER keeps of their output.
both() {
	local filter=$1

	shift
	perf sched timehist "$@" 2>/dev/null | "$filter" >ours
	stock sched timehist "$@" 2>/dev/null | "$filter" >theirs
	[ "$(wc -l <ours)" -gt 3 ] || fail "nothing to compare with: $*"
	diff ours theirs >differences || fail "with $*:"$'\n'"$(head differences)"
}

# Unpatched perf gives the idle task a scheduling delay.
rows() {
	sed -E 's/(<idle> +([0-9>-]+ +)?[0-9]+\.[0-9]{3}) +[0-9]+\.[0-9]{3}/\1 -/'
}

# It also draws one CPU too many.
visual_rows() {
	rows | sed -E '1,3d; s/^(.{23} {1,2}[ism ]{4}) +/\1|/'
}

# Its tasks are in no order, and their migrations need -M. Idle time differs at the edges.
task_table() {
	sed '/^Idle stats/,$d; /^Scheduling delay/,$d; /^$/d' | sort
}

totals() {
	grep -E 'summary$|comm  parent|Total' | grep -v '^Scheduling'
}

# Every subset of the display options.
test_columns() {
	local flags=(-w -n -M --state --show-prio) options set bit

	synth --seed 1
	for ((set = 0; set < 1 << ${#flags[@]}; set++)); do
		options=()
		for bit in "${!flags[@]}"; do
			if ((set >> bit & 1)); then
				options+=("${flags[bit]}")
			fi
		done
		both rows "${options[@]}"
	done
	both visual_rows -V
	both visual_rows -wMVn --state
}

test_seeds() {
	for seed in 2 3 4 5; do
		synth --seed $seed --cpus $((seed ** 3)) --tasks $((seed * 40))
		both rows -wMn --state --show-prio
	done
}

test_filters() {
	local tid pid first last

	synth --seed 6
	read -r tid pid < <(perf sched timehist -s | sed -nE 's|.*\[([0-9]+)/([0-9]+)\].*|\1 \2|p')
	both rows -p "$pid"
	both rows -t "$tid,$pid" -n
	both rows -t "$tid" -wM
	both rows -C 1,3 --state
	both rows -C 0-1 -p "$pid"
	both rows -I
	both rows -I -C 2 -n -w

	# Where a run began before the span, unpatched perf adds that part of it to the wait.
	read -r first last < <(perf sched timehist |
		awk 'NR == 500 || NR == 900 { print $1 }' | xargs)
	both rows --time ",$last" -w
	both runs --time "$first,$last"
	both runs --prio 120
}

runs() {
	awk '{ print $1, $2, $3, $NF }'
}

test_raw_dump() {
	need_stock
	need_tracepoints
	perf record -q -o perf.data -e sched:sched_switch -- \
		sh -c '/bin/true; sleep 0.01; sleep 0.01'
	both records -D
	expect_match 'PERF_RECORD_COMM exec: true' ours
	expect_match PERF_RECORD_THREAD_MAP ours
	# Stock names the file in which it found symbols.
	both origins -D --kallsyms /proc/kallsyms
}

origins() {
	grep -aE '^ \.+ (thread: sleep|dso)'
}

# Of perf's own records, only the names.
records() {
	grep -a PERF_RECORD_ |
		sed -E 's/(_MAP|TIME_CONV|EVENT_UPDATE|ID_INDEX).*/\1/' | sort
}

test_summaries() {
	synth --seed 7
	both task_table -s -M
	both task_table -s --state
	both task_table -s -M -I
	both task_table -s --state -C 1
	both totals -s
	both totals -s --state
}

# Unpatched perf is right about a task from its second run, if no switch is missing, it
# was not woken before it had left, and it has not exited.
test_real_recording() {
	need_stock
	need_tracepoints
	perf sched record -o perf.data -- perf test -w live_naps 200 >/dev/null 2>&1
	perf sched timehist --comm napper --format csv 2>/dev/null |
		awk -F, '$1 == "run" && $8 != "" && $9 != "" && $10 != "" && $8 != $9 {
			printf "%s.%s [%04d]  napper\n", substr($2, 1, length($2) - 9),
				substr($2, length($2) - 8, 6), $3
		}' >known
	[ "$(wc -l <known)" -gt 3 ] || skip "this kernel recorded too few whole runs"
	both known_rows --state --show-prio
}

# A long name anywhere on the machine widens the column.
known_rows() {
	grep -aFf known | tr -s ' '
}

run_cases
