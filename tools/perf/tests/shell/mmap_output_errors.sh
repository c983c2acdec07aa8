#!/bin/bash
# mmap-output: refusals, full disks and truncation
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/mmap_output.sh
. "$(dirname "$0")/lib/mmap_output.sh"

# expect_refusal REGEX OPTION...
expect_refusal() {
	expect_error "$1" perf record --mmap-output "${faults[@]}" "${@:2}" -- touch started
	[ ! -e started ] || fail "the workload ran"
}

test_refuses_what_cannot_be_mapped() {
	need_faults
	echo precious >perf.data
	mkfifo fifo
	expect_refusal 'is a pipe' -o -
	expect_refusal 'not a regular file' -o /dev/null
	expect_refusal 'not a regular file' -o fifo
	expect_refusal '--aio is' --aio -o perf.data
	expect_error 'is a pipe' bash -o pipefail -c 'perf record --mmap-output true | cat'
	expect_equal "the previous recording" "$(cat perf.data)" precious
}

test_refuses_bad_sizes() {
	local size

	for size in 0 2G -1 4X ''; do
		expect_refusal '--mmap-output: ' --mmap-output="$size" -o perf.data
	done
}

test_refuses_a_file_system_without_shared_mappings() {
	need_faults
	need_strace
	expect_error 'no shared writable mappings' failing '/^mmap2?$' ENODEV -P "$PWD/perf.data" \
		perf record --mmap-output "${faults[@]}" -o perf.data touch started
	[ ! -e started ] || fail "the workload ran"
}

# traced_without_populate OPTION...: of a recorder that traces itself.
traced_without_populate() {
	# shellcheck disable=SC2016
	failing madvise EINVAL \
		sh -c 'exec perf record --mmap-output -o perf.data -p $$ "$@" true' - "$@"
}

test_old_kernel_refuses_only_what_would_run_away() {
	local stack=dwarf,$((page_bytes < 32768 ? 2 * page_bytes : 65528))

	need_stack_copies
	need_strace
	expect_error "lacks MADV_POPULATE_WRITE" \
		traced_without_populate "${faults[@]}" --call-graph "$stack"
	traced_without_populate "${faults[@]}"
	traced_without_populate -e faults:u -c 10 --call-graph "$stack"
	traced_without_populate -e faults:u -F 100 --call-graph "$stack"
	traced_without_populate -e major-faults:u -c 1 --call-graph "$stack"

	lossless 800 16 --mmap-output=256K --call-graph dwarf -o perf.data
	failing madvise EINVAL "${recorder[@]}" "${load[@]}" >load
	expect_faults perf 800 perf.data
}

test_file_system_without_fallocate() {
	need_stack_copies
	need_strace
	lossless 800 16 --mmap-output=256K --call-graph dwarf -o perf.data
	failing fallocate EOPNOTSUPP "${recorder[@]}" "${load[@]}" >load
	expect_finished perf.data
	expect_faults perf 800 perf.data
}

# expect_filled FILE KIB: it is valid, and its records fill all but a little of that.
expect_filled() {
	local found size

	expect_finished "$1"
	found=$(count_faults perf 20000 "$1")
	[ "$found" -gt 0 ] || fail "$1 holds none of the faults"
	[ ! -x "${PERF_STOCK:-}" ] ||
		expect_equal "what stock perf reads" "$(count_faults stock 20000 "$1")" "$found"
	size=$(du -skb "$1" | cut -f1)
	[ "$size" -ge $((($2 - 128) << 10)) ] || fail "only $size bytes of $2 KiB were used"
}

# fill_tmpfs KIB OPTION...: leaves the recording in perf.data.
fill_tmpfs() {
	need_faults
	unshare -m true 2>/dev/null || skip "cannot make a mount namespace"
	mkdir -p small
	lossless 20000 16 --call-graph dwarf -o small/perf.data "${@:2}"
	# shellcheck disable=SC2016
	expect_error 'Cannot write small/perf.data.*: No space left on device' unshare -m sh -c '
		mount -t tmpfs -o size="$0"k tmpfs small || exit
		"$@" >load
		status=$?
		cp -r small/perf.data* . && exit $status' "$1" "${recorder[@]}" "${load[@]}"
}

test_full_disk() {
	fill_tmpfs 7000 --mmap-output
	expect_filled perf.data 7000
}

test_full_disk_smaller_than_the_window() {
	fill_tmpfs 3000 --mmap-output=64M
	expect_filled perf.data 3000
}

test_full_disk_with_threads() {
	need_cpus 2
	fill_tmpfs 12000 --mmap-output=256K --threads
	expect_finished perf.data
}

test_full_disk_with_switch_output() {
	local file

	fill_tmpfs 7000 --mmap-output --switch-output=4M --timestamp-filename
	for file in perf.data.*; do
		expect_finished "$file"
	done
}

test_full_ext4() {
	local free

	need_guest
	need_command mkfs.ext4
	mkfs.ext4 -q -m 0 -b 4096 image 16M
	mkdir disk
	mount -o loop image disk
	at_exit umount disk
	free=$(df -k --output=avail disk | tail -n 1)
	lossless 20000 16 --mmap-output --call-graph dwarf -o disk/perf.data
	expect_error 'No space left on device' sh -c '"$@" >load' - "${recorder[@]}" "${load[@]}"
	expect_filled disk/perf.data "$free"
}

test_quota() {
	need_stack_copies
	need_strace
	lossless 20000 16 --mmap-output=1M --call-graph dwarf -o perf.data
	expect_error 'Cannot write perf.data: Disk quota exceeded' \
		failing fallocate EDQUOT:when=8+ sh -c '"$@" >load' - "${recorder[@]}" "${load[@]}"
	expect_filled perf.data 1024
}

test_file_size_limit() {
	need_stack_copies
	lossless 20000 16 --mmap-output --call-graph dwarf -o perf.data
	expect_error 'File too large' \
		bash -c 'ulimit -f 5000; "$@" >load' - "${recorder[@]}" "${load[@]}"
	expect_filled perf.data 5000
}

test_file_size_limit_below_the_header() {
	need_faults
	expect_error 'File too large' bash -o pipefail -c '(ulimit -f 0; "$@") 2>&1 | cat' - \
		perf record --mmap-output "${faults[@]}" -o perf.data touch started
	[ ! -e started ] || fail "the workload ran"
}

# The first header takes fewer calls to write() than this, and the last takes more.
test_records_outlast_a_failure_to_finish() {
	need_faults
	need_strace
	lossless 2000 100 --mmap-output -z -o perf.data
	expect_error 'Cannot write perf.data: Input/output error' failing write EIO:when=20+ \
		-P "$PWD/perf.data" sh -c '"$@" >load' - "${recorder[@]}" "${load[@]}"
	expect_faults perf 2000 perf.data
	expect_match 'cut short' said
}

# truncate_midway FILE SIZE AFTERWARDS OPTION...
truncate_midway() {
	need_faults
	rm -rf perf.data
	expect_error 'Cannot write perf.data.*truncated' \
		perf record --mmap-output "${faults[@]}" --call-graph dwarf -o perf.data \
		"${@:4}" -- sh -c "perf test -w numbered_faults 200; truncate -s $2 $1; $3"
}

test_truncation() {
	local more='perf test -w numbered_faults 2000'

	need_stack_copies
	truncate_midway perf.data 0 "$more"
	truncate_midway perf.data 0 true
	truncate_midway perf.data 0 "truncate -s 1G perf.data; $more"
	truncate_midway 'perf.data/data.*' 0 "$more" --threads
	truncate_midway perf.data 100001 "$more"
	expect_finished perf.data
}

test_workload_that_cannot_start_leaves_no_padding() {
	need_faults
	expect_error 'No such file' perf record --mmap-output "${faults[@]}" -o perf.data ./missing
	expect_finished perf.data
}

run_cases
