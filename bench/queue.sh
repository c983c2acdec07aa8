#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Commands that gain only the ordered queue, on synthetic recordings.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

events=2000000
[ -z "$QUICK" ] || events=200000

# latency CPUS TARGET RUNS
latency() {
	rm -f perf.data
	perf test -w sched_synth -- -o perf.data --events $events --cpus "$1" --tasks $(($1 * 10))
	beside_stock "\`sched latency\`, $1 CPUs" "$2" "$3" sched latency -i perf.data
}

table "The ordered queue, $events samples, beside stock perf"
latency 64 "faster 2" 3
latency 2 "<= 1" 11

perf test -w sched_synth -- -o - --events $events --cpus 64 --tasks 640 >pipe.data
beside_stock "\`report\` of pipe input, which is copied, 64 CPUs" "" 3 \
	report --stdio --sort cpu -i pipe.data
