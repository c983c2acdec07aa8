#!/bin/bash
# timehist: answers, filters and formats
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/sched.sh
. "$(dirname "$0")/lib/sched.sh"

story() {
	perf test -w sched_story perf.data "$1"
}

# A server whose thread waits 4 ms behind a hog, and then 1 ms and 2 ms more across a migration.
plain_story() {
	story 'task 10 10 server; task 11 10 worker 120 0 10; task 20 20 hog 100 0 10
		1 0 switch R 11; 2 0 switch S 20; 6 0 wake 11; 10 0 switch R 11; 12 0 switch D 20
		13 0 irq 11; 14 0 migrate 11 1; 16 1 switch R 11; 19 1 switch S 0; 20 0 switch S 10
		21 0 switch S 0'
}

# show OPTION...: with single spaces.
show() {
	perf sched timehist "$@" | sed -E 's/ +/ /g; s/^ //; s/ $//'
}

# expect_line LINE FILE
expect_line() {
	grep -qFx -- "$1" "$2" || fail "no line '$1' in:"$'\n'"$(cat "$2")"
}

rows() {
	show "$@" | tail -n +4
}

times() {
	rows "$@" | cut -d' ' -f1 | xargs
}

test_rows() {
	plain_story
	expect_equal rows "$(rows -t 11 -P --state)" "\
100.002000 [0000] worker[11/10] 0.000 0.000 1.000 0.000 S
100.012000 [0000] worker[11/10] 8.000 4.000 2.000 0.000 D
100.019000 [0001] worker[11/10] 4.000 3.000 3.000 1.000 S"
	expect_equal "the heading of -V" "$(show -V | sed -n 1p | cut -d' ' -f3)" 01
}

test_summary() {
	plain_story
	show -s >out
	expect_equal order "$(sed -n '6,8s/ .*//p' out | xargs)" "hog[20] worker[11/10] server[10]"
	expect_line "worker[11/10] 10 3 6.000 1.000 2.000 3.000 28.87 1" out
	expect_line "worker[11/10] 2 7.000 3.000 4.000 4.000 100.010000" out
	expect_line "Total number of context switches: 8" out
	show -s --state >out
	expect_line "worker[11/10] 10 3 6.000 8.000 4.000 0.000 7.000" out
}

test_filters() {
	plain_story
	expect_equal --comm "$(times --comm 'h*,server')" "100.010000 100.020000 100.021000"
	expect_equal --min-delay "$(times --min-delay 3ms)" "100.012000 100.019000"
	expect_equal --prio "$(times --prio 0-100)" "100.010000 100.020000"
	expect_equal "pids from pgrep" "$(times -p $'20\n99')" "100.010000 100.020000"
	expect_equal "-w on a CPU" "$(times -w -C 1)" "100.016000 100.019000"
	expect_equal "-M in a span" "$(times -M --time 100.0205,)" "100.021000"
}

test_names_as_they_are_typed() {
	local list

	plain_story
	for list in 'hog, server' ' hog ,server ' $'hog\nserver\n' $'hog\f,server\v'; do
		expect_equal "$list" "$(times --comm "$list")" "100.010000 100.020000 100.021000"
	done
	story 'task 5 5 a; 1 0 switch R 5; 2 0 switch S 0'
	expect_equal "two words are one name" "$(times --comm 'a b' 2>/dev/null)" ""
}

test_filters_that_select_nothing() {
	plain_story
	expect_equal "a thread as a process" "$(rows -p 11 2>warnings)" ""
	expect_match "select no task" warnings
	rows -t 11 >out 2>warnings
	expect_equal warnings "$(cat warnings)" ""
}

test_output_is_not_the_recording() {
	plain_story
	cp perf.data copy
	expect_error "the recording itself" perf sched timehist -o ./perf.data
	cmp perf.data copy
}

test_time_cuts_runs_and_not_delays() {
	plain_story
	expect_equal rows "$(rows -t 11 --time 100.011,100.018)" "\
100.012000 [0000] worker[11/10] 8.000 4.000 1.000
100.018000 [0001] worker[11/10] 4.000 3.000 2.000"
}

test_time_outside_the_recording() {
	plain_story
	expect_equal rows "$(rows --time 1,2 2>warnings)" ""
	expect_match "outside the events, .* to 100.021000" warnings
}

test_wall_clock_needs_a_mapping() {
	need_tracepoints
	perf record -a -e sched:sched_switch true >/dev/null 2>&1
	expect_error "no wall-clock time" perf sched timehist --time 12:00,
}

test_wall_clock() {
	local want span

	plain_story
	want=$(rows --time 100.011,100.018)
	for span in 12:00:00.011,12:00:00.018 "2025-01-01 12:00:00.011, 100.018" \
		2025-01-01T13:00:00.011+01:00,2025-01-01T12:00:00.018Z; do
		expect_equal "$span" "$(TZ=UTC rows --time "$span")" "$want"
	done
	expect_equal "across the date line" \
		"$(TZ=XXX-12 rows --time 00:00:00.011,0:00:00.018)" "$want"
	for span in "0200-01-01 12:00," "9999-01-01 12:00,"; do
		expect_error "Invalid time string" perf sched timehist --time "$span"
	done
	expect_equal "before midnight" "$(TZ=XXX-12 rows --time 23:59,)" "$(rows)"
}

test_exits_and_reused_pids() {
	story 'task 1 1 shell; task 5 5 first 120 0 1
		1 0 switch R 1; 2 0 fork 5; 3 0 switch S 5; 5 0 switch R 1; 6 0 switch S 5; 8 0 exit
		9 0 switch X 1; 10 0 fork 5; 11 0 switch S 5; 12 0 rename second; 13 0 switch S 0'
	show -s --tree >out
	expect_line "first[5] 1 2 5.000 2.000 2.500 3.000 20.00 0" out
	expect_line "second[5] 1 1 2.000 2.000 2.000 2.000 0.00 0" out
	expect_equal tree "$(perf sched timehist -s --tree | sed '1,/^Process tree/d')" "\
  shell[1]
    first[5] (exited)
    second[5]"
}

test_cpus_that_never_switch() {
	local later='10 1 switch R 8; 11 1 switch S 0'

	story "task 7 7 spinner; task 8 8 other
		1 0 switch R 7; 1 1 switch R 8; 2 1 switch S 0; 1 3 irq 8; $later"
	show -s >out
	expect_line "CPU 0 idle for 0.000 msec ( 0.00%)" out
	expect_line "CPU 1 idle for 8.000 msec ( 80.00%)" out
	expect_line "CPU 3 idle entire time window" out
}

test_cpu_without_events() {
	need_tracepoints
	need_cpus 2
	perf record -C 0 -e sched:sched_switch -- taskset -c 0 sleep 0.01 >/dev/null 2>&1 ||
		skip "cannot run on CPU 0"
	show -s >out 2>/dev/null
	expect_line "CPU 1 no data" out
}

test_lost_events() {
	story 'task 7 7 victim; 1 0 switch R 7; 61 0 lost 40 7; 62 0 switch S 0'
	show -S >out 2>warnings
	expect_line "100.061000 lost 40 events on cpu 0" out
	expect_line "100.062000 [0000] victim[7] 0.000 0.000 0.000" out
	expect_line "CPU 0 unknown for 60.000 msec (40 events lost)" out
	expect_match "60.0 ms on CPU 0 is unknown: events lost" warnings
	perf sched timehist --format json -t 7 >out 2>/dev/null
	expect_match '"wait_ns":null,"delay_ns":null,"run_ns":null' out
}

test_json() {
	plain_story
	perf sched timehist -SwM --format json >out
	local next='"next_tid":0,"next_comm":"\u003cidle\u003e"}'
	expect_line \
		'{"type":"run","time_ns":100019000000,"cpu":1,"tid":11,"pid":10,"comm":"worker",'`
		`'"prio":120,"wait_ns":4000000,"delay_ns":3000000,"run_ns":3000000,'`
		`'"pre_migration_ns":1000000,"state":"S",'"$next" out
	expect_match '^\{"type":"wakeup","time_ns":100013000000,.*"curr_tid":20,.*"hardirq"' out
	expect_match '^\{"type":"migration",.*"tid":11,.*"orig_cpu":0,"dest_cpu":1\}' out
	expect_match '"task",.*"tid":11,.*"run_ns":6000000,.*"max_delay_time_ns":100010000000,' out
	expect_match '^\{"type":"total",.*"tasks":3,"switches":8,"run_ns":23000000,' out
}

test_csv() {
	plain_story
	for options in -wM -s; do
		perf sched timehist $options --format csv >out
		expect_equal "widths of $options" \
			"$(awk -F, '{ print NF }' out | sort -u | wc -l)" 1
	done
	expect_equal "the summary" "$(cut -d, -f6,10,17 out | xargs)" \
		"comm,run_ns,delays hog,16000000,1 worker,6000000,2 server,1000000,0"
	perf sched timehist -t 11 --format csv >out
	expect_line "run,100002000000,0,11,10,worker,120,,,1000000,,S,20,hog,,,,,,," out
}

test_names_stay_text() {
	local names=$'task 5 5 =1+1\ntask 6 6 \033[2J"q,\377'

	story "$names"$'\n1 0 switch R 5\n2 0 switch S 6\n3 0 switch S 0'
	perf sched timehist -Sn --tree >out
	expect_equal "escaped names" "$(grep -cF '\x1b[2J"q,\xff[6]' out)" 4
	expect_no_match $'[\033\377]' out
	perf sched timehist --format csv | cut -d, -f6-7 >out
	expect_line "'=1+1,120" out
	expect_line '"\x1b[2J""q,\xff"' out
	perf sched timehist --format json >out
	expect_match '"comm":"\\u001b\[2J\\"q,\\ufffd"' out
}

test_output_files() {
	plain_story
	perf sched timehist -o rows.csv.gz
	expect_equal "by its name" "$(gzip -dc rows.csv.gz)" "$(perf sched timehist --format csv)"
	echo precious >rows.json
	expect_error "Invalid time" perf sched timehist -o rows.json --time soon
	expect_equal "after a failure" "$(cat rows.json)" precious
	perf sched timehist -o rows.json --format text
	expect_equal "by --format" "$(cat rows.json)" "$(perf sched timehist)"
	expect_equal "the old file" "$(cat rows.json.old)" precious
	expect_error "No space left" perf sched timehist -o /dev/full
}

test_common_options_on_either_side() {
	plain_story
	mv perf.data other.data
	expect_equal rows "$(perf sched -f -i other.data timehist)" \
		"$(perf sched timehist -f -i other.data)"
	perf sched timehist -i other.data -D >out
	expect_match PERF_RECORD_SAMPLE out
}

test_bad_options() {
	plain_story
	expect_error "mutually exclusive" perf sched timehist -s -w
	expect_error "one table" perf sched timehist -S --format csv
	expect_error "no format 'xml'" perf sched timehist --format xml
	expect_error "Invalid --pid 'nginx'" perf sched timehist -p nginx
	expect_error "Invalid --cpu '3-1'" perf sched timehist -C 3-1
	expect_error "none of the CPUs" perf sched timehist -C 7
	expect_error "Invalid --prio '140'" perf sched timehist --prio 140
	expect_error "ends before it starts" perf sched timehist --time 2,1
	expect_error "Invalid time" perf sched timehist --time 25:00,
	expect_error "give seconds" perf sched timehist --time 100011000000,
	expect_error "min-delay" perf sched timehist --min-delay 5
	expect_error "with -i" perf sched timehist perf.data
}

run_cases
