#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# perf record --mmap-output beside stock perf's write(). Needs root, bpftrace
# and 2 GB of disk. Under scripts/guest it measures only the machine-wide case,
# which copies other programs' stacks.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

runs=3
seconds=3
gigabyte=1000
[ -z "$QUICK" ] || runs=1 seconds=1 gigabyte=200

# A fault with a stack copy is a sample of about 8.4 kB.
stacks=(-e faults -c 1 --call-graph "dwarf,8192")
faults_per_mb=119
output=perf.data

# choose ours|stock: sets ${record[@]}.
choose() {
	record=("$PERF_STOCK" record)
	[ "$1" = stock ] || record=("$BUILD/perf" record --mmap-output)
	rm -f "$output"
	record+=(-q -o "$output")
}

# start_load WORKLOAD...: as $load. It waits for the recorder to run ${release[@]}.
start_load() {
	rm -f go over
	mkfifo go over
	(read -r _ <go && exec perf test -w "$@" 3>over >/dev/null) &
	load=$!
}
release=(sh -c 'trap "" TERM; echo >go; exec cat over')

# megabytes MB MB_PER_SECOND: a workload for ${stacks[@]}.
megabytes() {
	echo numbered_faults $(($1 * faults_per_mb)) 8 $(($2 * faults_per_mb))
}

# compare WHAT UNIT TARGET FUNCTION ARG...: medians of runs that alternate.
compare() {
	local run who

	rm -f ours.runs stock.runs
	for ((run = 0; run < runs; run++)); do
		for who in ours stock; do
			choose $who
			"${@:4}" >>$who.runs
		done
	done
	row "$1" "$2" "$(median <ours.runs)" "$(median <stock.runs)" "$3"
}

# samples_of PID: how many samples are that process's, and how many there are.
samples_of() {
	perf script -i "$output" -G -F pid 2>/dev/null |
		awk -v pid="$1" '$1 == pid { own++ } END { print own + 0, NR }'
}

own_system_calls() {
	"${record[@]}" -a -B -e 'raw_syscalls:*' sleep 2 &
	wait $!
	samples_of $! | cut -d' ' -f1
}

# own_faults_percent SECONDS_BETWEEN_SYNCS MB_PER_SECOND [-a]
own_faults_percent() {
	local recorder syncer

	choose ours
	# shellcheck disable=SC2046
	start_load $(megabytes $gigabyte "$2")
	while sleep "$1"; do sync; done &
	syncer=$!
	(exec "${record[@]}" "${stacks[@]}" -m 8M --max-size 4G "${3:--p$BASHPID,$load}" \
		"${release[@]}") &
	recorder=$!
	wait $recorder || recorder=
	kill $syncer
	[ -n "$recorder" ] || { echo "the recording did not end by itself" >&2; return 1; }
	samples_of $recorder | awk '{ print 100 * $1 / $2 }'
}

# per_mb EXPRESSION: for each MB of the recording.
per_mb() {
	calc "$1 * 1e6 / $(stat -c %s "$output")"
}

# cpu_ms_per_mb WORKLOAD OPTION...: of the recorder's threads, from start to exit.
cpu_ms_per_mb() {
	local TIMEFORMAT='%3U %3S'

	# shellcheck disable=SC2086
	start_load $1
	# In a subshell, or the load would be counted as it is reaped.
	(time "${record[@]}" "${@:2}" -p $load "${release[@]}") 2>spent
	per_mb "($(tr ' ' + <spent)) * 1000"
}

# held_us_per_mb WORKLOAD OPTION...: from reading a ring's head to moving its tail.
held_us_per_mb() {
	# shellcheck disable=SC2086
	start_load $1
	printf '#!/bin/bash\nexec %s\n' "$(printf '%q ' "${record[@]}" "${@:2}" -p $load "${release[@]}")" >run
	bpftrace -q -c "/bin/bash run" -e "
		uprobe:${record[0]}:perf_mmap__push /pid == cpid/ { @since = nsecs; }
		uretprobe:${record[0]}:perf_mmap__push /pid == cpid && (int32)retval == 0/ {
			@held = sum(nsecs - @since);
		}" >spent 2>&1 || cat spent >&2
	per_mb "$(sed -n 's/^@held: //p' spent) / 1000"
}

# lost_percent PAGES: of bursts of 4 MB, as fast as the load can make them.
lost_percent() {
	local count=$((gigabyte * faults_per_mb / 4))

	start_load numbered_faults $count $((4 * faults_per_mb)) $((250 * faults_per_mb))
	"${record[@]}" "${stacks[@]}" -B -m "$1" -p $load "${release[@]}"
	perf script -i "$output" -G -F period --show-lost-events 2>/dev/null | awk '
		/PERF_RECORD_LOST / { lost += $NF; next }
		{ kept++ }
		END { print 100 * lost / (lost + kept) }'
}

slow=("noploop $seconds" -e cpu-clock -F 1000 --call-graph "dwarf,8192")
fast=("$(megabytes $gigabyte 500)" "${stacks[@]}" -m 4M)

if [ -n "${SCHED_TEST_GUEST:-}" ]; then
	output=$TMPDIR/perf.data
	table "perf record --mmap-output -a on ext4, in the guest"
	row "Own samples, tracing all faults during $gigabyte MB, 0.1 s between syncs" % \
		"$(own_faults_percent 0.1 15 -a)" - "<= 1"
	exit
fi

table "perf record --mmap-output on $(findmnt -no FSTYPE -T . | tail -n 1), beside write()"
runs=1 compare "perf's own events in 2 s of \`-a -e raw_syscalls:*\`" "" "faster 1000" own_system_calls
for pause in 0.1 0; do
	row "Own samples, tracing its faults during $gigabyte MB, $pause s between syncs" % \
		"$(own_faults_percent $pause 500)" - "<= 1"
done
runs=1 compare "Ring held per MB, at 8 MB/s" us "<= 0.5" held_us_per_mb "${slow[@]}"
runs=1 compare "Ring held per MB, at 500 MB/s" us "<= 0.5" held_us_per_mb "${fast[@]}"
compare "Recorder CPU per MB, at 8 MB/s" ms "<= 1.1" cpu_ms_per_mb "${slow[@]}"
# More runs: in a guest, what a fresh page costs depends on whether the host has taken it back.
runs=$((2 * runs - 1))
compare "Recorder CPU per MB, at 500 MB/s" ms "<= 1.1" cpu_ms_per_mb "${fast[@]}"

runs=1
for pages in 16 128; do
	compare "Lost from 4 MB bursts, \`-m $pages\`" % "" lost_percent $pages
done
compare "Recorder CPU per MB, at 8 MB/s, \`--no-buffering\`" ms "" cpu_ms_per_mb "${slow[@]}" --no-buffering

table "The same on tmpfs"
output=$(mktemp /dev/shm/perf-bench.XXXXXX)
at_exit rm -f "$output"
compare "Ring held per MB, at 500 MB/s" us "" held_us_per_mb "${fast[@]}"
compare "Recorder CPU per MB, at 500 MB/s" ms "" cpu_ms_per_mb "${fast[@]}"
