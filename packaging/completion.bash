# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0
#
# Completion for perf-schedmon. The command lists its own verbs and options.

_perf_schedmon() {
	local current=${COMP_WORDS[COMP_CWORD]} verb=${COMP_WORDS[1]} words=

	if [ "$COMP_CWORD" = 1 ]; then
		words=$("$1" --list-cmds || true)
	elif [ "$verb" = event ] && [ "$COMP_CWORD" = 2 ]; then
		words="add del list read"
	elif [ "$verb" = event ] && [[ $current == -* ]]; then
		words=$("$1" event "${COMP_WORDS[2]}" --list-opts 2>/dev/null || true)
	elif [[ $current == -* ]]; then
		words=$("$1" "$verb" --list-opts 2>/dev/null || true)
	elif [ "${COMP_WORDS[COMP_CWORD - 1]}" = --format ]; then
		words="data text json csv html perfetto"
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _perf_schedmon perf-schedmon
