# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0
#
# Runs upstream's own shell suites, which lie beside ours, with either perf.

upstream_suites=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

# verdicts SUITE: of its parts, and its exit status.
verdicts() {
	local status=0

	bash "$upstream_suites/$1" >log 2>&1 || status=$?
	grep -aoE '^[^[]+\[(Success|Skip|Fail)' log || true
	echo "exit $status"
}

stock_verdicts() {
	PATH=$(dirname "$PERF_STOCK"):$PATH verdicts "$1"
}
