// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <linux/kernel.h>
#include "util/timehist/atomic-file.h"
#include "util/timehist/data-writer.h"
#include "util/timehist/file.h"
#include "util/timehist/source.h"
#include "util/timehist/tasks.h"
#include "lib/check.h"
#include "lib/scratch.h"
#include "lib/synth.h"

/* Prints what each event means once the facts are known, so that two streams can be compared. */
struct transcript {
	struct sched_sink	sink;
	struct sched_tasks	tasks;
	FILE			*stream;
};

static void print_task(FILE *stream, const struct sched_task *task)
{
	if (task && task->tid)
		fprintf(stream, " %s[%d/%d] of %d at %d", task->comm, task->tid, task->tgid,
			task->ppid, task->prio);
}

static int transcript__event(struct sched_sink *sink, const struct sched_event *event)
{
	struct transcript *transcript = container_of(sink, struct transcript, sink);
	FILE *stream = transcript->stream;
	struct sched_task *curr, *task;
	int err = sched_tasks__apply(&transcript->tasks, event, &curr, &task);

	if (event->type == SCHED_EVENT__SWITCH)
		fprintf(stream, "switch %c%d", event->sw.state, event->sw.preempted);
	else if (event->type == SCHED_EVENT__WAKEUP || event->type == SCHED_EVENT__WAKEUP_NEW)
		fprintf(stream, "wakeup %d to %d", event->type, event->wakeup.target_cpu);
	else if (event->type == SCHED_EVENT__MIGRATE)
		fprintf(stream, "move %u to %u", event->migrate.orig_cpu, event->migrate.dest_cpu);
	else if (event->type == SCHED_EVENT__LOST)
		fprintf(stream, "lost %llu", (unsigned long long)event->lost.count);
	else if (event->type == SCHED_EVENT__EXIT)
		fprintf(stream, "exit");
	else
		return err;

	fprintf(stream, " %llu %u %u", (unsigned long long)event->time_ns, event->cpu,
		event->context);
	print_task(stream, curr);
	print_task(stream, task);
	fputc('\n', stream);
	return err;
}

/* Deletes @source. */
static char *transcribe(struct sched_source *source)
{
	struct transcript transcript = { .sink.event = transcript__event };
	char *text = NULL;
	size_t size;

	transcript.stream = open_memstream(&text, &size);
	if (sched_tasks__init(&transcript.tasks, sizeof(struct sched_task), NULL) ||
	    source->read(source, &transcript.sink))
		fprintf(transcript.stream, "%p failed\n", source);
	fclose(transcript.stream);
	sched_tasks__exit(&transcript.tasks);
	sched_source__delete(source);
	return text;
}

/* Deletes @source. */
static int write_data(struct sched_source *source, bool pipe, bool compress)
{
	struct data_writer *writer;
	struct atomic_file file;

	CHECK_EQUAL(atomic_file__open(&file, "perf.data"), 0);
	file.is_stream = pipe;
	CHECK_EQUAL(data_writer__new(&file, compress, &writer), 0);
	CHECK_EQUAL(source->read(source, data_writer__sink(writer)), 0);
	CHECK_EQUAL(data_writer__finish(writer), 0);
	CHECK_EQUAL(atomic_file__commit(&file), 0);
	data_writer__delete(writer);
	atomic_file__close(&file);
	sched_source__delete(source);
	return TEST_OK;
}

/* perf can read the tracepoint formats of only one pipe in a process. */
static int in_child(int (*run)(u32), u32 argument)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(run(argument) != TEST_OK);
	CHECK(child > 0 && waitpid(child, &status, 0) == child && !status);
	return TEST_OK;
}

static int round_trip_of(u32 seed)
{
	const struct synth_options options = {
		.seed = seed, .nr_cpus = 1 + 7 * seed, .nr_tasks = 8 + 20 * seed,
		.nr_events = 8000, .churn = seed % 3 == 1, .losses = seed % 3 == 2,
	};
	struct sched_source *file;
	char *want, *got;
	size_t same = 0;

	CHECK_EQUAL(write_data(synth__new(&options), seed & 1, seed & 2), TEST_OK);
	CHECK_EQUAL(sched_file__open("perf.data", true, &file), 0);
	want = transcribe(synth__new(&options));
	got = transcribe(file);
	while (want[same] && want[same] == got[same])
		same++;
	pr_debug("seed %u: after %zu bytes, '%.200s' for '%.200s'\n", seed, same, got + same,
		 want + same);
	CHECK(same > options.nr_events && !want[same] && !got[same]);
	free(want);
	free(got);
	return TEST_OK;
}

static int round_trip(void)
{
	for (u32 seed = 0; seed < 12; seed++)
		CHECK(!in_child(round_trip_of, seed));
	return TEST_OK;
}

static int check_info(struct sched_sink *sink __maybe_unused, struct sched_source *source)
{
	const struct sched_source_info *info = &source->info;

	CHECK_EQUAL(info->start_ns, 5);
	CHECK_EQUAL(info->end_ns, 1ULL << 50);
	CHECK_EQUAL(info->nr_cpus, 3);
	CHECK_EQUAL(info->wall_ns - info->clock_ns, 1767224600000000000);
	CHECK_EQUAL(info->focus_tid, 1001);
	CHECK_EQUAL(info->focus_ns, 77);
	CHECK_STRING(info->hostname, "synthetic");
	CHECK_STRING(info->boot_id, "1-2");
	CHECK_STRING(info->reason, "slow  [2J end_ns=1");
	return 0;
}

static int stop_reading(struct sched_sink *sink __maybe_unused,
			const struct sched_event *event __maybe_unused)
{
	return -ECANCELED;
}

static int describes_itself_in(u32 pipe)
{
	const struct synth_options options = { .nr_cpus = 3, .nr_tasks = 4, .nr_events = 10 };
	struct sched_source *source = synth__new(&options);
	struct sched_sink sink = { check_info, stop_reading };

	source->info.start_ns = 5;
	source->info.end_ns = 1ULL << 50;
	source->info.boot_id = "1-2";
	source->info.reason = "slow\n\033[2J end_ns=1";
	source->info.focus_tid = 1001;
	source->info.focus_ns = 77;
	CHECK_EQUAL(write_data(source, pipe, false), TEST_OK);

	CHECK_EQUAL(sched_file__open("perf.data", true, &source), 0);
	CHECK_EQUAL(source->read(source, &sink), -ECANCELED);
	sched_source__delete(source);
	return TEST_OK;
}

static int describes_itself(void)
{
	return in_child(describes_itself_in, false) ?: in_child(describes_itself_in, true);
}

static int put_file(const char *path, const char *text, bool commit)
{
	struct atomic_file file;

	CHECK_EQUAL(atomic_file__open(&file, path), 0);
	CHECK_EQUAL(write(file.fd, text, strlen(text)), strlen(text));
	CHECK(!commit || !atomic_file__commit(&file));
	atomic_file__close(&file);
	return TEST_OK;
}

static bool file_holds(const char *path, const char *want)
{
	char *text = NULL;
	size_t size;
	bool same = !filename__read_str(path, &text, &size) && !strcmp(text, want);

	free(text);
	return same;
}

static int keeps_old_files(void)
{
	struct stat st;

	CHECK(!put_file("out", "1", true) && !put_file("out", "2", true));
	CHECK(!symlink("out", "link") && !put_file("link", "3", true));
	CHECK(!put_file("out", "abandoned", false));

	CHECK(file_holds("out", "3") && file_holds("out.old", "1") && file_holds("out.old.1", "2"));
	CHECK(!stat("out", &st) && (st.st_mode & 0777) == 0600);
	CHECK(!unlink("out") && !unlink("out.old") && !unlink("out.old.1") && !unlink("link"));
	/* Nothing else is there. */
	CHECK(!mkdir("empty", 0700) && !put_file("empty/out", "abandoned", false));
	CHECK(!rmdir("empty"));
	return TEST_OK;
}

static int test__round_trip(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	return scratch__run(round_trip);
}

static int test__describes_itself(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	return scratch__run(describes_itself);
}

static int test__keeps_old_files(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	return scratch__run(keeps_old_files);
}

static struct test_case cases[] = {
	TEST_CASE("Random streams read back the same: file, pipe, compressed", round_trip),
	TEST_CASE("Span, clock, reason and stall read back", describes_itself),
	TEST_CASE("A file appears whole and private, and older ones are kept", keeps_old_files),
	{ .name = NULL, }
};

struct test_suite suite__timehist_data_writer = {
	.desc = "timehist: writing perf.data",
	.test_cases = cases,
};
