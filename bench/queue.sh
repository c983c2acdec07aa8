#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Commands that gain only the ordered queue, on synthetic recordings.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

events=2000000
[ -z "$QUICK" ] || events=200000

# compare WHAT TARGET ARGUMENT...
compare() {
	row "$1" s "$(wall_seconds 3 perf "${@:3}")" "$(wall_seconds 3 stock "${@:3}")" "$2"
}

# latency CPUS TARGET
latency() {
	rm -f perf.data
	perf test -w sched_synth -- -o perf.data --events $events --cpus "$1" --tasks $(($1 * 10))
	compare "\`sched latency\`, $1 CPUs" "$2" sched latency -i perf.data
}

table "The ordered queue, $events samples, beside stock perf"
latency 64 "faster 2"
latency 2 "<= 1"

perf test -w sched_synth -- -o - --events $events --cpus 64 --tasks 640 >pipe.data
compare "\`report\` of pipe input, which is copied, 64 CPUs" "" report --stdio --sort cpu -i pipe.data
