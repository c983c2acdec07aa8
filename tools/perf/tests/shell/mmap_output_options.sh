#!/bin/bash
# mmap-output: with perf record's other options
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/mmap_output.sh
. "$(dirname "$0")/lib/mmap_output.sh"

# expect_whole COUNT BURST OPTION...
expect_whole() {
	need_faults
	record_lossless "$@" -o perf.data
	expect_finished perf.data
	expect_faults perf "$1" perf.data
	[ ! -x "${PERF_STOCK:-}" ] || expect_faults stock "$1" perf.data
}

test_every_record_across_windows_and_ring_ends() {
	expect_whole 20000 200 --mmap-output=256K -m 16
}

test_layout_is_that_of_write() {
	local field

	need_faults
	record_lossless 100 100 -o written.data
	record_lossless 100 100 -o mapped.data --mmap-output
	expect_finished written.data
	expect_finished mapped.data
	for field in 'data offset' 'missing features'; do
		expect_equal "$field" "$(header_field "$field" mapped.data)" \
			"$(header_field "$field" written.data)"
	done
	expect_equal "the build ids" "$(perf buildid-list -i mapped.data | grep perf)" \
		"$(perf buildid-list -i written.data | grep perf)"
	expect_equal "the mode" "$(stat -c %a mapped.data)" 600
}

test_stack_copies() {
	need_stack_copies
	expect_whole 1600 16 --mmap-output --call-graph dwarf
}

test_batches_larger_than_the_window() {
	need_root
	expect_whole 1000 200 --mmap-output=256K --call-graph dwarf -m 8M
}

test_compression() {
	expect_whole 20000 200 --mmap-output=256K -m 16 -z
}

test_threads() {
	expect_whole 4000 4000 --mmap-output=256K --threads
}

test_threads_with_compression() {
	expect_whole 4000 4000 --mmap-output --threads -z
}

test_threaded_synthesis_and_no_buffering() {
	expect_whole 1000 100 --mmap-output --no-buffering --num-thread-synthesize 2
}

test_overwrite() {
	need_faults
	perf record --mmap-output --overwrite "${faults[@]}" -o perf.data -- \
		taskset -c "$(first_cpu)" perf test -w numbered_faults 2000 >load
	expect_finished perf.data
	expect_faults perf 2000 perf.data
}

test_switch_output() {
	local file files

	need_faults
	need_no_shadow
	lossless 20000 200 --mmap-output -m 16 --switch-output=600K -o perf.data
	# Files are named to a hundredth of a second, and the two must differ.
	"${recorder[@]}" sh -c '"$@"; sleep 0.02' - "${load[@]}" >load
	files=(perf.data.*)
	expect_equal "the number of files" ${#files[@]} 2
	for file in "${files[@]}"; do
		expect_finished "$file"
	done
	expect_faults perf 20000 "${files[@]}"
}

test_max_size() {
	local size

	need_faults
	perf record --mmap-output --max-size 200K -m 16 "${faults[@]}" -o perf.data -- \
		sh -c 'while perf test -w numbered_faults 1000; do :; done' >load 2>said ||
		[ $? = 143 ]
	expect_match 'size limit reached' said
	expect_finished perf.data
	size=$(header_field 'data size' perf.data)
	[ "$size" -ge $((200 << 10)) ] || fail "only $size bytes were recorded"
}

test_off_cpu() {
	need_root
	perf record --off-cpu -e dummy -o written.data true 2>/dev/null ||
		skip "--off-cpu does not work here"
	perf record --mmap-output --off-cpu -e dummy -a -o perf.data sleep 0.1
	expect_finished perf.data
	perf script -i perf.data -F event >events
	expect_match offcpu-time events
}

test_aux_data() {
	perf record -e intel_pt//u -o written.data true 2>/dev/null || skip "needs Intel PT"
	perf record --mmap-output -e intel_pt//u -o perf.data true
	expect_finished perf.data
	perf script -i perf.data --itrace=b >decoded
	expect_match branches decoded
}

test_sched_record() {
	need_tracepoints
	perf sched record --mmap-output -o perf.data -- sleep 0.01
	expect_finished perf.data
	perf sched timehist -i perf.data >rows
	expect_match ' sleep\[' rows
}

# is_mapped OPTION...: whether perf record has its output mapped while the workload runs.
is_mapped() {
	# shellcheck disable=SC2016
	perf record "${faults[@]}" -o perf.data "$@" -- \
		sh -c 'od -An -td8 -j64 -N8 perf.data' >trailer
	[ "$(tr -d ' ' <trailer)" != 0 ] && echo yes || echo no
}

test_config() {
	local value

	need_faults
	export PERF_CONFIG=$PWD/config
	for value in true=yes On=yes 8M=yes '"512 KiB"=yes' false=no 0=no; do
		printf '[record]\n\tmmap-output = %s\n' "${value%=*}" >config
		expect_equal "mapped with ${value%=*}" "$(is_mapped)" "${value#*=}"
	done
	printf '[record]\n\tmmap-output = true\n' >config
	expect_equal "mapped with --no-mmap-output" "$(is_mapped --no-mmap-output)" no

	perf record "${faults[@]}" -o - true 2>said | perf script -i - -F event >events
	expect_match 'record.mmap-output is ignored: .*pipe' said
	expect_match faults events

	printf '[record]\n\tmmap-output = maybe\n' >config
	expect_error 'record.mmap-output' perf record "${faults[@]}" -o perf.data true
}

test_mapped_memory_is_bounded() {
	local count=4000 most

	need_stack_copies
	# Each fault is 8 KiB and more: 10 GB.
	[ -z "${SCHED_TEST_LONG:-}" ] || count=1250000
	lossless $count 16 --mmap-output=1M --call-graph dwarf -B -o perf.data
	spawn "${recorder[@]}" "${load[@]}" >load
	most=$(while cat /proc/$!/smaps 2>/dev/null && grep -qs . /proc/$!/maps; do
		echo end
		sleep 0.02
	done | awk '/\/perf.data$/ { getline; sum += $2 }
		    $1 == "end" { most = sum > most ? sum : most; sum = 0 } END { print most + 0 }')
	wait $!
	# A listing that spans a slide can show a chunk and its successor.
	[ "$most" -le 2048 ] || fail "$most KiB were mapped"
	expect_faults perf $count perf.data
}

run_cases
