// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <linux/kernel.h>
#include "units.h"
#include "why-cause.h"
#include "why-write.h"

#define SCREEN_LINES		24

static struct text text__new(struct output *out, const struct stall_report *report, bool in_json)
{
	return (struct text){
		.prose = { .out = out, .in_json = in_json },
		.report = report,
		.timeline = report->timeline,
		.info = &report->timeline->engine->source->info,
	};
}

static void text__blank_line(struct text *text)
{
	if (text->prose.nr_lines) {
		text__begin(text, 0);
		text__end(text, "");
	}
}

static void text__headline(struct text *text, const struct stall *stall)
{
	const struct timeline_crash *crash = stall__crash(stall);
	const struct stall_account *account = stall->account;
	bool asked_for = stall->asked_for;

	text__begin(text, 0);
	add(text, "%s %s for %s%s, from %s", word__task(stall->task, stall->end_ns).text,
	    !asked_for ? "stalled" : account->part_ns[SPAN__RUNNING] ? "ran" :
	    account->part_ns[SPAN__UNKNOWN] ? "was out of sight" : "waited",
	    (stall->open_start || stall->open_end) && !account->part_ns[SPAN__UNKNOWN] ?
	    "at least " : "", word__ms(stall_account__printed_ns(account)).text,
	    word__time(text->info, stall->start_ns).text);
	if (stall->end_ns == text->timeline->end_ns)
		add(text, " to the end");
	else
		add(text, " to %s", word__time(text->info, stall->end_ns).text);
	if (crash && !prose__round(crash->time_ns - stall->end_ns))
		add(text, ", just before the crash");
	else if (crash)
		add(text, ", %s before the crash", word__ms(crash->time_ns - stall->end_ns).text);
	text__end(text, ":");
}

static void text__stall(struct text *text, const struct stall *stall)
{
	text__headline(text, stall);
	text__causes(text, stall->account);
}

static void text__other_stalls(struct text *text, u32 last_line)
{
	const struct stall_report *report = text->report;

	for (u32 i = 1; i < report->nr_stalls; i++) {
		const struct stall *stall = &report->stalls[i];

		if (text->prose.nr_lines + (i == 1 ? 4 : 2) > last_line)
			return;
		if (i == 1) {
			text__blank_line(text);
			text__begin(text, 0);
			text__end(text, "Other stalls (-t TID --at TIME explains one):");
		}
		prose__begin(&text->prose, 2, 4);
		add(text, "%s %9s  %s: ", word__time(text->info, stall->start_ns).text,
		    word__ms(stall_account__printed_ns(stall->account)).text,
		    word__task(stall->task, stall->end_ns).text);
		text__gist(text, stall->account);
		text__end(text, "");
	}
}

static void text__crashes(struct text *text)
{
	const struct stall_report *report = text->report;

	for (u32 i = 0; i < report->nr_crashes; i++) {
		const struct timeline_crash *crash = report->crashes[i];

		text__begin(text, 0);
		add(text, "%s crashed with %s at %s",
		    word__task(crash->thread, crash->time_ns).text,
		    word__signal(crash->signal).text, word__time(text->info, crash->time_ns).text);
		if (i + 1 == report->nr_crashes && report->nr_more_crashes)
			add(text, "; %zu more crashed earlier", report->nr_more_crashes);
		text__end(text, ".");
	}
}

static void text__no_stall(struct text *text)
{
	const struct stall_query *query = text->report->query;

	text__begin(text, 0);
	add(text, "No stall of %s or more was seen in %zu thread%s", word__ms(STALL_MIN_NS).text,
	    text->report->nr_threads, text->report->nr_threads == 1 ? "" : "s");
	if (query->from_ns)
		add(text, " from %s to %s",
		    word__time(text->info, max(query->from_ns, text->timeline->start_ns)).text,
		    word__time(text->info, min(query->to_ns, text->timeline->end_ns)).text);
	add(text, ". A thread that sleeps of its own accord, or runs, is not stalled; ");
	text__end(text, "-t TID --at TIME explains any moment.");
}

static void text__unseen(struct text *text)
{
	const struct stall_report *report = text->report;
	const struct timeline *timeline = text->timeline;
	u64 at_ns = report->query->at_ns;

	if (at_ns > timeline->end_ns && at_ns != text->info->focus_ns)
		add(text, " It ends before %s.", word__time(text->info, at_ns).text);
	if (!report->unseen)
		return;
	add(text, " %s was not seen ", word__task(report->unseen, timeline->end_ns).text);
	if (report->unseen_ns == timeline->end_ns - timeline->start_ns)
		add(text, "to run");
	else
		add(text, "for the first %s", units__time(report->unseen_ns).text);
	if (report->nr_unseen > 1)
		add(text, ", nor %zu more for most of it", report->nr_unseen - 1);
	add(text, ": whether idle or stuck since earlier is unknown.");
}

static void text__blind_spots(struct text *text)
{
	const struct timeline *timeline = text->timeline;
	u32 features = text->info->features;

	for (enum sched_gap_cause cause = 0; cause < SCHED_GAP__NR_CAUSES; cause++) {
		if (!timeline->gap_ns[cause] || (cause == SCHED_GAP__UNTRACED &&
						 !(features & SCHED_FEATURE__ALL_TASKS)))
			continue;
		add(text, " Stalls may hide in %s of CPU time that is unknown (%s",
		    word__ms(timeline->gap_ns[cause]).text, sched_gap__describe(cause));
		if (cause == SCHED_GAP__LOST)
			add(text, ": %" PRIu64, timeline->lost_events);
		add(text, ").");
	}
	if (!(features & SCHED_FEATURE__ALL_TASKS))
		add(text, " Only some tasks were recorded: who else held a CPU is unknown.");
	if (!(features & SCHED_FEATURE__WAKEUPS))
		add(text, " No wakeups were recorded: a delay after a sleep counts as sleep.");
	else if (!(features & SCHED_FEATURE__MIGRATIONS))
		add(text, " No migrations were recorded: a wait may be shown on the wrong CPU.");
	if (!(features & SCHED_FEATURE__STATES))
		add(text, " Blocking cannot be told from sleep.");
}

static void text__recording(struct text *text)
{
	const struct timeline *timeline = text->timeline;

	prose__begin(&text->prose, 0, 0);
	add(text, "Recording: %s", units__time(timeline->end_ns - timeline->start_ns).text);
	if (text->info->hostname) {
		add(text, " on ");
		prose__quote(&text->prose, text->info->hostname);
	}
	add(text, " from %s%s%s.", word__date(text->info, timeline->start_ns, "%F ").text,
	    word__time(text->info, timeline->start_ns).text,
	    text->info->wall_ns ? word__date(text->info, timeline->start_ns, " %Z").text :
	    " s (it has no wall clock)");
	text__unseen(text);
	text__blind_spots(text);
	text__end(text, "");
}

/* Or else a bystander's stall would pass for the one that the incident was saved for. */
static void text__missing_focus(struct text *text)
{
	const struct stall_report *report = text->report;
	s32 tid = report->query->focus_tid;

	if (!tid || report->nr_crashes ||
	    (report->nr_stalls && report->stalls[0].task->task->tid == tid))
		return;
	text__begin(text, 0);
	add(text, "The wait of thread %d is not in the recording, so its cause is unknown.", tid);
	text__end(text, report->nr_stalls ? " What follows is the worst stall of another." : "");
}

static void text__preamble(struct text *text)
{
	if (text->info->reason) {
		text__begin(text, 0);
		add(text, "Saved for: ");
		prose__quote(&text->prose, text->info->reason);
		text__end(text, "");
	}
	text__crashes(text);
	text__missing_focus(text);
	if (!text->report->nr_stalls)
		text__no_stall(text);
}

void why_text__report(struct output *out, const struct stall_report *report)
{
	struct text text = text__new(out, report, false);

	text__preamble(&text);
	if (report->nr_stalls) {
		text__blank_line(&text);
		text__stall(&text, &report->stalls[0]);
	}
	/* Leaves room for the last paragraph and a prompt. */
	text__other_stalls(&text, SCREEN_LINES - (report->unseen ? 5 : 3));
	text__blank_line(&text);
	text__recording(&text);
}

void why_text__stall(struct output *out, const struct stall_report *report,
		     const struct stall *stall)
{
	struct text text = text__new(out, report, true);

	text__stall(&text, stall);
}

void why_text__notes(struct output *out, const struct stall_report *report)
{
	struct text text = text__new(out, report, true);

	text__preamble(&text);
	text__recording(&text);
}
