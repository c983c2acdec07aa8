#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf sched timehist on files, whole process, beside unpatched perf.
# shellcheck source=lib.sh
. "$(dirname "$(realpath "$0")")/lib.sh"

scale=1
[ -z "$QUICK" ] || scale=10

# record OUTPUT OPTION... -- COMMAND...: with rings large enough to lose nothing.
record() {
	stock sched record -m 16M -o "$@" >/dev/null 2>&1
}

synth() {
	perf test -w sched_synth -- -o "$1" --events $(($2 / scale)) "${@:3}"
}

samples() {
	stock report -i "$1" --stats 2>/dev/null | awk '$1 == "SAMPLE" && !done++ { print $3 }'
}

millions() {
	printf '%.1f M samples' "$(calc "$(samples "$1") / 1e6")"
}

# versus WHAT TIMES_FASTER FILE OPTION...: unpatched perf may take many seconds, hence $turns.
versus() {
	beside_stock "$1" "faster $2" "${turns:-3}" sched timehist -i "${@:3}"
}

through_pipe() {
	perf sched timehist -i - < <(cat "$1")
}

# peak_heap_mb FILE: the most anonymous memory seen; the file's own mapping does not count.
peak_heap_mb() {
	local pid peak=0 key value

	perf sched timehist -S -i "$1" >/dev/null 2>&1 &
	pid=$!
	while kill -0 $pid 2>/dev/null; do
		while read -r key value _; do
			[ "$key" != RssAnon: ] || peak=$((value > peak ? value : peak))
		done 2>/dev/null <"/proc/$pid/status" || true
	done
	wait $pid
	calc "$peak / 1024"
}

# record_messaging OUTPUT MEGABYTES OPTION...: its events for each loop vary, so it is cut by size.
record_messaging() {
	record "$1" --max-size $(($2 / scale))M "${@:3}" -- \
		timeout 300 "$PERF_STOCK" bench sched messaging -g 10 -l 1000000 || [ -s "$1" ]
}

recorded_loads() {
	local pipe=(taskset -c 0 "$PERF_STOCK" bench sched pipe)
	local turns=5

	record small.data -- "${pipe[@]}" -l 250
	versus "A file of $(($(stat -c %s small.data) / 1000)) KB: rows" 5 small.data

	pipe+=(-l $((510000 / scale)))

	record pipe.data -- "${pipe[@]}"
	versus "pipe, $(millions pipe.data): rows" 10 pipe.data
	turns=9 versus "pipe: -s" 8 pipe.data -s
	record_messaging messaging.data 215
	versus "messaging, $(millions messaging.data): rows" 10 messaging.data
	turns=9 versus "messaging: -s" 8 messaging.data -s

	turns=3
	versus "pipe: -wMVn --state" 8 pipe.data -wMVn --state
	versus "messaging: -wMVn --state" 8 messaging.data -wMVn --state
	rm ./*.data

	record stacks.data -g -- "${pipe[@]}"
	versus "pipe with stacks, $(millions stacks.data): rows" 8 stacks.data
	rm stacks.data
	record_messaging stacks.data 600 -g
	versus "messaging with stacks, $(millions stacks.data): rows" 8 stacks.data
	rm stacks.data

	record zstd.data -z -- "${pipe[@]}"
	versus "pipe, compressed: rows" 4 zstd.data
	record directory.data --threads -- "${pipe[@]}"
	versus "pipe, a --threads directory: rows" 4 directory.data
	rm -r ./*.data
}

many_cpus() {
	local text turns=3

	synth 64.data 2000000 --cpus 64
	versus "64 CPUs, $(millions 64.data): rows" 15 64.data
	versus "64 CPUs: -wMVn --state" 8 64.data -wMVn --state
	text=$(wall_seconds 3 perf sched timehist -i 64.data)
	for format in json csv; do
		row "64 CPUs: --format $format, beside our text" s \
			"$(wall_seconds 3 perf sched timehist -i 64.data --format $format)" "$text"
	done

	turns=1
	synth 512.data 2000000 --cpus 512
	versus "512 CPUs: rows" 15 512.data
	versus "512 CPUs: -wMVn --state" 8 512.data -wMVn --state

	synth sorted.data 2000000 --sorted
	synth - 2000000 >stream.data
	row "From a pipe, beside the same events in a file" s \
		"$(wall_seconds 5 through_pipe stream.data)" \
		"$(wall_seconds 1 stock sched timehist -i sorted.data)" "faster 4"
	rm ./*.data
}

# ten_times WHAT OPTION...
ten_times() {
	synth small.data 1000000 --cpus 8 "${@:2}"
	synth large.data 10000000 --cpus 8 "${@:2}"
	row "$1: time" s "$(wall_seconds 3 perf sched timehist -S -i large.data)" \
		"$(wall_seconds 3 perf sched timehist -S -i small.data)" "<= 11"
	row "$1: heap" MiB "$(peak_heap_mb large.data)" "$(peak_heap_mb small.data)" "<= 1.25"
	rm ./*.data
}

table "perf sched timehist, beside unpatched perf"
if perf stat -a -e sched:sched_switch true >/dev/null 2>&1; then
	recorded_loads
else
	echo "Scheduler tracepoints cannot be opened, so nothing was recorded; run as root." >&2
fi
many_cpus

table "Ten times the samples, beside a tenth of them"
ten_times "A plain file"
ten_times "Compressed" -z
