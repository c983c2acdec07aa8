#!/bin/bash
# timehist: the HTML timeline and the Perfetto trace
# SPDX-License-Identifier: GPL-2.0

lib=$(dirname "$(realpath "$0")")/lib
# shellcheck source=lib/sched.sh
. "$lib/sched.sh"
# shellcheck source=lib/browser.sh
. "$lib/browser.sh"

# A lock's holder is preempted by a task whose name is markup, and CPU 2 loses events.
story() {
	export TZ=UTC
	perf test -w sched_story perf.data 'task 10 10 service; task 11 10 holder
		task 20 20 </script><img> 49 /batch; task 30 30 child
		1 2 switch R 0; 60 2 lost 7 0
		99 0 irq 11; 99 0 switch R 11; 100 0 irq 20; 100 0 switch R+ 20
		100 1 irq 10; 100.1 1 switch R 10; 100.2 1 switch S 0
		140 0 switch D 11; 140.2 0 wake 10; 140.3 1 switch R 10; 141 0 switch S 0
		142 0 irq 20; 142 0 switch R 20; 142.1 0 switch S 0
		150 1 fork 30; 150 1 switch I 30; 200 1 switch Z 0'
}

need_browser() {
	[ -n "$BROWSER_COMMAND" ] || skip "Chromium is not installed"
}

test_page_works() {
	need_browser
	story
	perf sched timehist -i perf.data --format html -o page.html
	browse page.html "$(cat "$lib/timeline-page.js")" >said
	diff -u - said <<-EOF
	rows In this stall|service[10]|holder[11/10]|&lt;/script&gt;&lt;img&gt;[20]|\
CPUs|CPU 0|CPU 1|CPU 2|Other threads, busiest first|child[30]
	explanation It slept for 40.0 ms until woken by holder[11/10].
	opens on 87 154
	highlight #c62828
	histogram 64 µs to 128 µs=2|32.8 ms to 65.5 ms=1
	sleep service[10]|asleep for 40 ms from 12:00:00.100200|woken by holder[11/10]
	run &lt;/script&gt;&lt;img&gt;[20]|running for 40 ms from 12:00:00.100000|cgroup /batch|\
on CPU 0|kernel priority 49
	cpu &lt;/script&gt;&lt;img&gt;[20]|running for 40 ms from 12:00:00.100000|cgroup /batch
	arrow true
	runnable #f0a020
	all 0 200
	gap CPU 2|unknown for 59 ms from 12:00:00.001000|events lost
	zoomed 50 150
	dragged 70 170
	wheeled 70 120
	found Matching threads (1)|holder[11/10]|CPUs|CPU 0|CPU 1|CPU 2
	images 0
	EOF
}

test_page_is_narrowed() {
	need_browser
	story
	perf sched timehist -i perf.data --format html --time 100.11,100.13 -C 0 -t 11 -o page.html
	expect_equal "the page" \
		"$(browse page.html \
			'say(recording.length, cpus.length, view.stall.text.split(",")[0])')" \
		'20000000 1 holder[11/10] stalled for at least 20.0 ms'
}

test_page_needs_no_network() {
	story
	perf sched timehist -i perf.data --format html >page.html
	expect_match "default-src 'none'" page.html
	expect_no_match 'https?:|(src|href)=|url\(|<img' page.html
}

test_page_has_a_limit() {
	local events=(perf test -w sched_synth -- -o - --events 7000000 --no-runtime --sorted)

	[ -n "${SCHED_TEST_LONG:-}" ] || skip "takes long; set SCHED_TEST_LONG=1"
	{ "${events[@]}" 2>/dev/null || true; } |
		expect_error 'at most 5 million .*--time' \
			perf sched timehist -i - --format html -o page.html
	[ ! -e page.html ] || fail "it left a page"
}

# decode OPTION...: the trace by field numbers alone, so that our own .proto is not the judge.
decode() {
	need_command protoc
	perf sched timehist -i perf.data --format perfetto -o trace "$@"
	protoc --decode_raw <trace | tr -s ' \n' ' ' >fields
}

expect_fields() {
	grep -qF -- "$1" fields || fail "no '$1' in: $(cat fields)"
}

test_perfetto_fields() {
	story
	decode
	expect_fields '1 { 10: 1 45 { 1 { 1: "Linux" 3: "4.14.0" } } }'
	# R+ and D, a wakeup by an interrupt and by a task, and I.
	local preempted='1: 100100000000 2: 11 4 { 1: "holder" 2: 11 3: 120 4: 256'
	expect_fields "$preempted"' 5: "</script><img>" 6: 20 7: 49 }'
	expect_fields '1: 100140000000 2: 20 4 { 1: "</script><img>" 2: 20 3: 49 4: 2 5: "holder"'
	expect_fields '1: 100100000000 2: 11 5: 8 20 { 1: "</script><img>" 2: 20 3: 49'
	expect_fields '1: 100140200000 2: 11 5: 0 20 { 1: "service" 2: 10 3: 120'
	expect_fields '4 { 1: "service" 2: 10 3: 120 4: 128 5: "child"'
	# A fork, a thread in its process, and the loss.
	expect_fields '1: 100150000000 2: 10 235 { 1: 30 2: "child" 3: 0 }'
	expect_fields '3: "service" } 2 { 1: 11 2: "holder" 3: 10 }'
	expect_fields '1 { 1 { 1: 2 3: 1 } 10: 1 }'
}

test_perfetto_has_every_switch() {
	perf test -w sched_synth -- -o perf.data --events 20000 --cpus 7 --churn
	decode
	expect_equal "the number of switches" "$(grep -o ' 4 { ' fields | wc -l)" \
		"$(perf script -i perf.data | awk '/sched_switch/ { n++; last[$3] = $0 }
			END { for (cpu in last) n += last[cpu] !~ /(next_pid=|==> .*:)0 /
			      print n }')"
}

test_perfetto_is_narrowed() {
	story
	decode --time 100.11,100.13 -C 0
	expect_equal "the times" "$(grep -oE '\{ 1: 1[0-9]{11}' fields | xargs)" \
		'{ 1: 100110000000 { 1: 100130000000'
	expect_error 'needs every task' \
		perf sched timehist -i perf.data --format perfetto -t 10 -o trace
}

run_cases
