#!/bin/bash
# mmap-output: upstream's record, pipe and compression tests end as on stock
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/sched.sh
. "$(dirname "$0")/lib/sched.sh"
# shellcheck source=lib/upstream.sh
. "$(dirname "$0")/lib/upstream.sh"

expect_as_on_stock() {
	local want

	need_stock
	[ -n "${SCHED_TEST_LONG:-}" ] || skip "takes minutes; set SCHED_TEST_LONG=1"
	want=$(stock_verdicts "$1")
	expect_equal "$1" "$(verdicts "$1")" "$want"
	printf '[record]\n\tmmap-output = true\n' >config
	expect_equal "$1 with record.mmap-output" "$(PERF_CONFIG=$PWD/config verdicts "$1")" "$want"
}

test_record() {
	expect_as_on_stock record.sh
}

test_pipe() {
	expect_as_on_stock pipe_test.sh
}

test_compression() {
	expect_as_on_stock record+zstd_comp_decomp.sh
}

run_cases
