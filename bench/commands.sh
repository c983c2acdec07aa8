#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Every command and format, whole process, on a small and a large input. The load
# is one that no other benchmark uses: a crowd of short processes, long pipelines
# and a few hundred threads, all at once.

# shellcheck source=lib.sh
. "$(dirname "$(realpath "$0")")/lib.sh"

large=100
[ -z "$QUICK" ] || large=10

private_recorders

# mixed SIZE: a shell command that makes events in proportion to SIZE.
mixed() {
	echo "seq $((20 * $1)) | xargs -P 8 -n 1 sh -c 'ls / | wc' >/dev/null &
		dd if=/dev/zero bs=64 count=$((20000 * $1)) status=none | cat | tr x y | wc -c &
		$PERF_STOCK bench -r $1 futex wake -s -t 300; wait"
}

# once COMMAND...: milliseconds, for what cannot be repeated.
once() {
	calc "1000 * $(wall_seconds 1 "$@")"
}

thrice() {
	calc "1000 * $(wall_seconds 3 "$@")"
}

# ours ARGUMENT...: a row for a command that only we have.
ours() {
	row "\`$*\`" ms "$(thrice perf "$@")" -
}

both() {
	row "\`$*\`" ms "$(thrice perf "$@")" "$(once stock "$@")"
}

# record SIZE [-g]: makes perf.data, and starts a table for it.
record() {
	local samples

	stock sched record -q -k mono -m 16M "${@:2}" -- sh -c "$(mixed "$1")" >/dev/null
	rm -f perf.data.old
	samples=$(stock report --stats | awk '$1 == "SAMPLE" && !n++ { print $3 }')
	table "A file of $samples samples${2:+ with stacks}"
}

on_a_file() {
	local format

	record "$1"
	both sched timehist
	both sched timehist -s
	both sched timehist -wMVn --state
	both sched timehist -I -S
	both sched latency
	ours sched timehist --comm wc --min-delay 1ms
	ours sched timehist -s --tree
	for format in json csv html perfetto; do
		ours sched timehist --format $format
	done
	ours sched timehist --format json -s
	ours sched timehist -o rows.csv.gz
	ours schedmon why -i perf.data
	ours schedmon why -i perf.data --json --comm wc
	rm rows.csv.gz*
}

with_stacks() {
	record "$1" -g
	both sched timehist
	both sched timehist -I -s
	ours sched timehist --format json
	ours sched timehist --format html
	ours schedmon why -i perf.data
}

on_the_window() {
	local format

	perf schedmon start --dir incidents --keep 10m --rate-limit none 2>/dev/null
	perf schedmon event add faults page-faults/period=8/ --size 16M
	sh -c "$(mixed "$1")" >/dev/null
	table "A window of $(perf schedmon status --json | jq .window_events) events, and $(
		perf schedmon event read faults 2>/dev/null | wc -l) persistent samples"
	ours schedmon status
	ours schedmon status --prometheus
	ours schedmon why
	ours schedmon dump -o -
	ours schedmon dump -o - -z
	ours schedmon dump -o - --last 100ms
	for format in text json csv html perfetto; do
		ours schedmon dump --format $format
	done
	ours schedmon event list
	ours schedmon event read faults
	ours schedmon event read faults -o -
	row "\`schedmon event del faults\`" ms "$(once perf schedmon event del faults)" -
	row "\`schedmon dump --reason test\`" ms "$(once perf schedmon dump --reason test)" -
	row "\`schedmon stop\`, which saves that" ms "$(once perf schedmon stop)" -
	ours schedmon list --dir incidents
}

without_input() {
	table "Starting and stopping"
	both version
	# The thread that follows BPF programs takes up to a second to notice the end.
	row "\`record --no-bpf-event --mmap-output true\`, beside the same with write()" ms \
		"$(thrice perf record --no-bpf-event --mmap-output true)" \
		"$(thrice stock record --no-bpf-event true)"
	ours sched timehist live -- true
	ours schedmon check
	row "\`schedmon start\`" ms "$(once perf schedmon start --dir incidents)" -
	row "\`schedmon event add execs sched:sched_process_exec\`" ms \
		"$(once perf schedmon event add execs sched:sched_process_exec)" -
	row "\`schedmon stop\`" ms "$(once perf schedmon stop)" -
}

without_input
for size in 1 $large; do
	on_a_file "$size"
	with_stacks $((size / 4 + 1))
	on_the_window "$size"
done
