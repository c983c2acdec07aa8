#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Explaining stalls, and the HTML and Perfetto views, on synthetic recordings.
top=$(dirname "$(realpath "$0")")/..
# shellcheck source=lib.sh
. "$top/bench/lib.sh"
# shellcheck source=../tools/perf/tests/shell/lib/browser.sh
. "$top/tools/perf/tests/shell/lib/browser.sh"

events=10000000
[ -z "$QUICK" ] || events=1000000

# synth EVENTS OPTION...: every event is a scheduler event that has to be followed.
synth() {
	rm -f perf.data
	perf test -w sched_synth -- -o perf.data --no-runtime --events "$@"
}

# explain WHAT OPTION...
explain() {
	local why summary

	synth "$events" "${@:2}"
	why=$(wall_seconds 5 perf schedmon why -i perf.data)
	summary=$(wall_seconds 5 perf sched timehist -i perf.data -s)
	row "why, $1 (peer: our timehist -s)" s "$why" "$summary"
	row "The same (peer: that or 0.1 us for each event, whichever is more)" s "$why" \
		"$(printf '%s\n' "$summary" "$(calc "$events / 1e7")" | sort -g | tail -n 1)" '<= 1'
}

table "Explaining $((events / 1000000)) M events"
explain "2 CPUs, 8 tasks" --cpus 2 --tasks 8
explain "64 CPUs, 2,000 tasks that come and go" --cpus 64 --tasks 2000 --churn

table "Views of 1 M events, beside our text rows"
synth 1000000 --cpus 8 --tasks 400 --churn
rows=$(wall_seconds 3 perf sched timehist -i perf.data)
for format in html perfetto; do
	row "--format $format" s \
		"$(wall_seconds 3 perf sched timehist -i perf.data --format $format)" "$rows"
	perf sched timehist -i perf.data --format $format -o view.$format
	row "--format $format, size" MB "$(calc "$(stat -c %s view.$format) / 1e6")" -
done

if [ -n "$BROWSER_COMMAND" ]; then
	read -r opened redrawn < <(browse view.html 'const opened = performance.now();
		show(0, recording.length);
		draw();
		pen.getImageData(0, 0, 1, 1);
		say(opened / 1000, performance.now() - opened)')
	row "The page opens in Chromium" s "$opened" - "<= 3"
	row "It redraws the whole recording" ms "$redrawn" -
else
	echo "Chromium is not installed, so the page was not opened." >&2
fi
