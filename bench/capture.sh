#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What being recorded costs a workload, and what the recorder spends, beside the
# other ways to watch the scheduler. Needs runqslower, from libbpf-tools.
#
# Recorders run on CPU 1, so that the pinned load, on CPU 0, feels the tracing
# alone; their own CPU time is a figure of its own. A machine's speed drifts by
# more than BPF adds, so each recorded run is compared with those just around it.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

pinned_rounds=5 across_rounds=2 messaging_loops=200 replayed=30000000
[ -z "$QUICK" ] || pinned_rounds=2 across_rounds=1 messaging_loops=10 replayed=10000000
PATH=$PATH:/usr/sbin

tracepoints=(sched:sched_{switch,waking,wakeup_new,migrate_task,process_fork,process_exit} task:task_rename)
events=$(IFS=, && echo "${tracepoints[*]}")
peers=(ftrace runqslower overwrite compressed sched)
declare -A titles=(
	[rings]="our perf rings" [ftrace]="ftrace's ring" [runqslower]=runqslower
	[overwrite]="perf record --overwrite" [compressed]="perf record -z" [sched]="perf sched record"
)

memory=$(mktemp -d /dev/shm/perf-bench.XXXXXX)
instance=/sys/kernel/tracing/instances/perf-bench.$$
export PERF_SCHEDMON_DIR=$memory/run
recorder=
at_exit rm -rf "$memory"
at_exit detach

status() {
	perf schedmon status --json | jq -r ".$1"
}

attach_ours() {
	taskset -c 1 perf schedmon start --capture "$1" --dir incidents 2>said || {
		cat said >&2
		return 1
	}
	recorder=$(status pid)
}

# Returns once the recorder has answered on its control pipe, and so is recording.
attach_stock() {
	taskset -c 1 "$PERF_STOCK" "$@" -o peer.data -q -B -N --control fifo:control,ack >said 2>&1 &
	recorder=$!
	echo ping >control
	read -r <ack
}

attach() {
	case $1 in
	bpf) attach_ours bpf ;;
	rings) attach_ours perf ;;
	ftrace)
		mkdir "$instance"
		printf '%s\n' "${tracepoints[@]}" >"$instance/set_event"
		;;
	runqslower)
		# A threshold of 10 s, so that it prints nothing. Its heading follows its start.
		: >said
		taskset -c 1 stdbuf -oL runqslower 10000000 >said &
		recorder=$!
		until grep -q LAT said; do kill -0 $recorder && sleep 0.05; done
		;;
	overwrite) attach_stock record -a -e "$events" --overwrite ;;
	compressed) attach_stock record -a -e "$events" -z ;;
	sched) attach_stock sched record ;;
	esac
}

detach() {
	[ ! -d "$instance" ] || rmdir "$instance"
	if [ -n "$recorder" ] && ! perf schedmon stop 2>/dev/null; then
		kill -TERM "$recorder"
		wait "$recorder" 2>/dev/null || true
	fi
	recorder=
	rm -f peer.data
}

# Each load prints microseconds for each unit of its work.
trips=10000
declare -A units=([pinned]=$trips [across]=$((trips / 4)) [messaging]=$messaging_loops)
# How often a load runs under each recorder. It runs once less before, and after.
declare -A repeats=([pinned]=3 [across]=3 [messaging]=2)

pinned() {
	load_pipe $trips
}

# Fails if the load was over before its second process could be moved.
try_across() {
	local parent child=

	taskset -c 0 "$PERF_STOCK" bench sched pipe -l "${units[across]}" >across.out &
	parent=$!
	while [ -z "$child" ] && [ -e /proc/$parent ]; do
		read -r child _ <"/proc/$parent/task/$parent/children" || true
	done
	taskset -pc 1 "$child" >/dev/null || child=
	wait $parent && [ -n "$child" ]
}

across() {
	for _ in $(seq 20); do
		try_across 2>said || continue
		awk '/usecs\/op/ { print $1 }' across.out
		return
	done
	cat said >&2
	return 1
}

messaging() {
	calc "$(load_messaging "${units[messaging]}") * 1e6 / ${units[messaging]}"
}

recorder_ns() {
	if [ -n "$recorder" ]; then cpu_ns "$recorder"; else echo 0; fi
}

# measure LOAD RECORDER: adds to LOAD.RECORDER.{added,cpu}; for ours, to LOAD.{events,lost} too.
measure() {
	local runs=${repeats[$1]} seen=0 cpu

	for _ in $(seq 2 "$runs"); do "$1"; done >around
	attach "$2"
	[ "$2" != bpf ] || seen=$(status events)
	cpu=$(recorder_ns)
	for _ in $(seq "$runs"); do "$1"; done >during
	# Asking makes it catch up, so that its time covers every event.
	if [ "$2" = bpf ]; then
		calc "($(status events) - $seen) / $runs / ${units[$1]}" >>"$1.events"
		status lost >>"$1.lost"
	fi
	calc "($(recorder_ns) - $cpu) / $runs / ${units[$1]}" >>"$1.$2.cpu"
	detach
	for _ in $(seq 2 "$runs"); do "$1"; done >>around
	cat around >>"$1.alone"
	calc "$(median <during) - $(median <around)" >>"$1.$2.added"
}

# added_us LOAD RECORDER: for each unit of work.
added_us() {
	median <"$1.$2.added"
}

# cpu_per_event LOAD RECORDER, in ns.
cpu_per_event() {
	calc "$(median <"$1.$2.cpu") / $(median <"$1.events")"
}

# total_per_event LOAD RECORDER, in ns.
total_per_event() {
	calc "$(added_us "$@") * 1000 / $(median <"$1.events") + $(cpu_per_event "$@")"
}

# bench_load LOAD ROUNDS TITLE UNIT: the targets are for the pinned load.
bench_load() {
	local name best ours half='' eighth='' whole=''

	for _ in $(seq "$2"); do
		for name in bpf rings bpf "${peers[@]}" bpf; do measure "$1" "$name"; done
	done
	[ "$1" != pinned ] || half='<= 0.5' eighth='faster 8' whole='<= 1'
	ours=$(added_us "$1" bpf)
	best=$(for name in "${peers[@]}"; do added_us "$1" "$name"; done | sort -g | sed -n 1p)

	table "BPF capture, $3"
	if [ "$(calc "$ours <= 0 || $best <= 0")" = 1 ]; then
		echo "| Too noisy to judge: a recorder seemed to save time | | | | | |"
		half='' eighth='' whole=''
	fi
	row "Time for $4, not recorded" us "$(median <"$1.alone")" -
	row "Time added (peer: the best of the five below)" us "$ours" "$best" "$half"
	for name in "${peers[@]}" rings; do
		row "Time added (peer: ${titles[$name]})" us "$ours" "$(added_us "$1" "$name")" \
			"$([ "$name" != sched ] || echo "$eighth")"
	done
	row "Recorder CPU per event (peer: ${titles[compressed]})" ns \
		"$(cpu_per_event "$1" bpf)" "$(cpu_per_event "$1" compressed)" "$half"
	row "Both together, per event (peer: ${titles[ftrace]})" ns \
		"$(total_per_event "$1" bpf)" "$(total_per_event "$1" ftrace)" "$whole"
	row "Events for $4" "" "$(median <"$1.events")" -
	row "Events lost" "" "$(awk '{ sum += $1 } END { print sum }' "$1.lost")" -
}

bench_idle() {
	local seconds=4 before after

	attach bpf
	sleep 1
	read -r -a before <"/proc/$recorder/schedstat"
	sleep $seconds
	read -r -a after <"/proc/$recorder/schedstat"
	detach
	row "CPU on an idle machine" "% of a core" "$(calc "(${after[0]} - ${before[0]}) / $seconds / 1e7")" - '<= 0.1'
	row "Wakeups on an idle machine" /s "$(calc "(${after[2]} - ${before[2]}) / $seconds")" - '<= 10'
}

# bench_replay CPUS [TARGET]
bench_replay() {
	local rate

	rate=$(cd "$(mktemp -d "$memory/replay.XXXXXX")" &&
		perf test -w capture_replay "$1" $replayed | awk '{ print $1 / $2 * 1000 }')
	row "Replay of $1 CPUs' rings through queue and window, on one core" "M events/s" "$rate" - "${2:-}"
}

mkfifo control ack
table "BPF capture, at rest and at its limit"
bench_idle
bench_replay 8
bench_replay 64
bench_replay 256 '>= 20'
bench_load pinned $pinned_rounds "pipe pinned to one CPU" "a round trip"
bench_load across $across_rounds "pipe across two CPUs" "a round trip"
bench_load messaging 1 messaging "a loop"
