#!/bin/bash
# schedmon: help and manuals agree
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/sched.sh
. "$(dirname "$0")/lib/sched.sh"

manuals=$(dirname "$(realpath "$0")")/../../Documentation

# page NAME: the source of a man page, with what it includes.
page() {
	local line

	while IFS= read -r line; do
		if [[ $line =~ ^include::(.*)\[\]$ ]]; then
			page "${BASH_REMATCH[1]}"
		else
			echo "$line"
		fi
	done <"$manuals/$1"
}

need_manuals() {
	[ -d "$manuals" ] || skip "the man pages' sources are not installed"
}

# The long options that the page on standard input defines, as terms of a list.
defined_options() {
	grep -E '^-.*::$' | grep -oE -- '--[a-zA-Z][-a-zA-Z0-9]*' | sort -u
}

# offered_options COMMAND...: each COMMAND is the words after `perf`.
offered_options() {
	local command

	for command in "$@"; do
		# shellcheck disable=SC2086
		{ perf $command -h 2>&1 || true; } | grep -oE '^ +(-., )?--[-a-zA-Z0-9]+' ||
			fail "perf $command -h lists no options"
	done | grep -oE -- '--.*' | sort -u
}

test_schedmon() {
	local commands=(schedmon\ event\ {add,del,list,read}) verb

	need_manuals
	for verb in $(perf schedmon --list-cmds || true); do
		[ "$verb" = event ] || commands+=("schedmon $verb")
		page perf-schedmon.txt >manual
		expect_match "perf schedmon'? (.* )?'?$verb" manual
	done
	defined_options <manual >defined
	offered_options "${commands[@]}" >offered
	# dump's options for views are timehist's, and the page refers to perf-sched(1) for them.
	offered_options "sched timehist" >timehist
	expect_equal "undocumented" "$(sort -u defined timehist | comm -13 - offered | xargs)" ""
	expect_equal "documented but not offered" "$(comm -23 defined offered | xargs)" ""
}

test_timehist() {
	need_manuals
	page perf-sched.txt | defined_options >defined
	offered_options "sched timehist" "sched timehist live" >offered
	expect_equal "undocumented" "$(comm -13 defined offered | xargs)" ""

	for part in "$manuals"/sched-timehist*.txt; do
		page "${part##*/}"
	done | defined_options >ours
	expect_equal "documented but not offered" "$(comm -23 ours offered | xargs)" ""
}

test_record() {
	need_manuals
	page perf-record.txt | defined_options >defined
	offered_options record >offered
	expect_equal "in both" "$(comm -12 defined offered | grep mmap-output)" --mmap-output
}

run_cases
