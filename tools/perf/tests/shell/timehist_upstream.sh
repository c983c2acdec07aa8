#!/bin/bash
# timehist: upstream's tests of the code that we hook end as on stock
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/sched.sh
. "$(dirname "$0")/lib/sched.sh"
# shellcheck source=lib/upstream.sh
. "$(dirname "$0")/lib/upstream.sh"

# results PERF TITLE: of the C suite of that name. The tests of symbols all read one file.
results() {
	local number

	number=$("$1" test list 2>&1 | sed -n "s/^ *\([0-9]*\): $2\$/\1/p")
	[ -n "$number" ] || fail "$1 has no test '$2'"
	{ "$1" test --dso "$PERF_STOCK" "$number" 2>&1 || true; } |
		sed -nE 's/^ *[0-9.]+: (.*[^ ]) *: (Ok|FAILED!|Skip).*/\1: \2/p'
}

expect_c_suites_as_on_stock() {
	local title

	need_stock
	for title; do
		results perf "$title" >ours
		results "$PERF_STOCK" "$title" >theirs
		[ -s theirs ] || fail "no result for '$title'"
		diff ours theirs
	done
}

expect_shell_suites_as_on_stock() {
	local suite

	need_stock
	for suite; do
		expect_equal "$suite" "$(verdicts "$suite")" "$(stock_verdicts "$suite")"
	done
}

test_sessions_and_headers() {
	expect_c_suites_as_on_stock "Session topology" "Sample parsing" "Synthesize attr update" \
		"Parse with no sample_id_all bit set" "Parse sched tracepoints fields"
}

test_symbols() {
	expect_c_suites_as_on_stock Symbols "DSO data tests" "Match and link multiple hists"
}

test_build_ids_and_sideband() {
	expect_shell_suites_as_on_stock buildid.sh record_sideband.sh
}

# The daemon is upstream's one test of perf config.
test_readers_and_config() {
	[ -n "${SCHED_TEST_LONG:-}" ] || skip "takes minutes; set SCHED_TEST_LONG=1"
	expect_shell_suites_as_on_stock script.sh diff.sh test_perf_data_converter_json.sh \
		test_task_analyzer.sh daemon.sh
}

run_cases
