# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0
#
# A persistent event whose samples a case makes one by one: a shell takes the
# names <tag>1, <tag>2 and so on. Source this after schedmon.sh.

# start_with_marks [OPTION...]: a recorder with the event "marks", added with those options.
# shellcheck disable=SC2120
start_with_marks() {
	need_tracepoints
	schedmon_start
	add_marks "$@"
}

# shellcheck disable=SC2120
add_marks() {
	tag=m$BASHPID-
	perf schedmon event add marks task:task_rename --filter "newcomm ~ \"$tag*\"" "$@"
}

# mark FIRST LAST
mark() {
	# shellcheck disable=SC2016
	bash -c 'for ((n = $1; n <= $2; n++)); do printf "$0$n" >/proc/self/comm; done' "$tag" "$@"
}

# mark_in_batches NUMBER: from 1 to $marked, with no ring overflowing however slow the recorder.
mark_in_batches() {
	for ((marked = 0; marked < $1; marked += 200)); do
		mark $((marked + 1)) $((marked + 200))
		perf schedmon event list >/dev/null
	done
}

# marks_in FILE: their numbers, one on each line.
marks_in() {
	sed -n "s/.* newcomm=$tag\([0-9]*\) .*/\1/p" "$1"
}
