# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0
#
# What the suites for perf record --mmap-output share. Their recordings are of
# `perf test -w numbered_faults`, whose output goes to the file "load".

# shellcheck source=sched.sh
. "$(dirname "${BASH_SOURCE[0]}")/sched.sh"

# Waiting for the thread that watches BPF programs adds up to a second to each recording.
faults=(-e faults:u -c 1 -d --no-bpf-event)
page_bytes=$(getconf PAGESIZE)

need_faults() {
	perf stat -e faults:u true >/dev/null 2>&1 ||
		skip "cannot open events; see perf_event_paranoid"
}

# Some kernels let a user count their own faults, but not copy their stacks.
need_stack_copies() {
	perf record -q -B "${faults[@]}" --call-graph dwarf -o /dev/null true >/dev/null 2>&1 ||
		skip "cannot record stack copies; see perf_event_paranoid"
}

# The first CPU that may be used. A load kept on it has one ring.
first_cpu() {
	taskset -cp $$ | sed 's/.*: //; s/[-,].*//'
}

# lossless COUNT BURST OPTION...: sets ${recorder[@]} to a perf record command
# that loses nothing of ${load[@]}, if the ring holds three bursts.
lossless() {
	[ -p ctl ] || mkfifo ctl ack
	recorder=(perf record "${faults[@]}" -D -1 --control "fifo:ctl,ack" "${@:3}" --)
	load=(taskset -c "$(first_cpu)" perf test -w numbered_faults "$1" "$2" ctl ack)
}

# record_lossless COUNT BURST OPTION...
record_lossless() {
	lossless "$@"
	"${recorder[@]}" "${load[@]}" >load
}

# count_faults PERF COUNT FILE...: how many of the load's COUNT faults the files
# hold. Fails unless they are its first, in order. PERF's messages go to "said".
count_faults() {
	local reader=$1 count=$2 file

	shift 2
	for file; do
		"$reader" script -i "$file" -G -F addr 2>said ||
			fail "cannot read $file: $(cat said)"
	done | awk -v first="$(awk '$1 == "first" { print $2 }' load)" -v count="$count" \
		   -v page="$page_bytes" '
	function hex(text,  i, value) {
		for (i = 1; i <= length(text); i++)
			value = value * 16 + index("0123456789abcdef", substr(text, i, 1)) - 1
		return value
	}
	BEGIN { first = hex(first) }
	{ number = (hex($1) - first) / page }
	# Programs that ran before the load may have used the same addresses.
	number == 0 { seen = missing = 0; started = 1 }
	started && number >= 0 && number < count && number != seen++ && !missing { missing = seen }
	END {
		if (missing) {
			print "FAILED: fault " missing - 1 " is missing or out of place" \
				>"/dev/stderr"
			exit 1
		}
		print seen + 0
	}'
}

# expect_faults PERF COUNT FILE...: they hold all of them.
expect_faults() {
	local found

	found=$(count_faults "$@")
	expect_equal "the number of faults" "$found" "$2"
}

# header_field NAME FILE: "data size", say.
header_field() {
	perf report -i "$2" --header-only | sed -n "s/^# $1 *: //p"
}

u64_at() {
	od -An -td8 -j "$2" -N8 "$1" | tr -d ' '
}

# expect_finished FILE: its header is final, and it ends with its last feature section.
expect_finished() {
	local table entries last

	perf report -i "$1" --stats >stats 2>&1 || fail "cannot read $1: $(cat stats)"
	expect_no_match 'cut short|WARNING|failed' stats
	[ ! -d "$1" ] || set -- "$1/data"
	expect_equal "the header's event_types" "$(u64_at "$1" 56) $(u64_at "$1" 64)" "0 0"
	table=$(($(u64_at "$1" 40) + $(u64_at "$1" 48)))
	entries=$(od -An -v -tu1 -j 72 -N32 "$1" |
		  awk '{ for (i = 1; i <= NF; i++) for (v = $i; v; v = int(v / 2)) n += v % 2 }
		       END { print n }')
	last=$((table + 16 * (entries - 1)))
	expect_equal "the size of $1" "$(stat -c %s "$1")" \
		$(($(u64_at "$1" $last) + $(u64_at "$1" $((last + 8)))))
}

# failing SYSCALL ERROR[:when=N+] COMMAND...: as on a kernel or file system where it fails so.
failing() {
	strace -f -qq -o /dev/null -e signal=none -e trace="$1" -e inject="$1:error=$2" "${@:3}"
}

need_no_shadow() {
	! is_sanitized || skip "a sanitizer's shadow memory adds faults of its own"
}

need_strace() {
	need_command strace
	# LeakSanitizer traces the process, and one tracer is all that it can have.
	export LSAN_OPTIONS=detect_leaks=0
	failing madvise EINVAL true 2>/dev/null || skip "strace cannot trace here"
}

# has_faults N: the recording in progress holds that many.
has_faults() {
	[ "$(count_faults perf "$1" perf.data)" -ge "$1" ]
}
