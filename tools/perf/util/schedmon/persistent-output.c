// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/utsname.h>
#include "util/debug.h"
#include "util/session.h"
#include "util/timehist/atomic-file.h"
#include "util/timehist/data-writer.h"
#include "util/timehist/source.h"
#include "util/timehist/units.h"
#include "dump.h"
#include "persistent-output.h"
#include "persistent.h"

#define FOLLOW_PERIOD_MS	100

struct output {
	struct persistent_reader	*reader;
	struct data_writer		*writer;
	int				number;
	/* The writer refers to these names until it finishes. */
	struct utsname			host;
	/* What the user has been told. */
	u64				missed;
	bool				recorder_down;
};

static void interrupt(int signal __maybe_unused)
{
	session_done = 1;
}

static int introduce_task(struct sched_sink *sink, const struct persistent_record *record)
{
	struct sched_event event = {
		.time_ns = record->time_ns,
		.cpu = record->cpu,
		.type = SCHED_EVENT__TASK,
		.curr = SCHED_ACTOR_UNKNOWN,
		.task = { record->tid, record->pid, SCHED_PRIO_UNKNOWN, record->comm },
		.facts.ppid = SCHED_ID_UNKNOWN,
	};

	return record->comm && record->tid > 0 ? sink->event(sink, &event) : 0;
}

static void tell_what_is_missing(struct output *output, u64 lost)
{
	const struct persistent_info *info = persistent_reader__info(output->reader);
	u64 missed = persistent_reader__missed(output->reader);

	if (missed > output->missed)
		pr_warning("Missed %" PRIu64
			   " samples, which were overwritten or damaged before they were read.\n",
			   missed - output->missed);
	if (lost)
		pr_warning("The kernel dropped %" PRIu64 " samples.\n", lost);
	if (info->down_ns)
		pr_warning("Nothing was recorded for %s while the recorder was down.\n",
			   units__time(info->down_ns).text);
	if (info->recorder_down && !output->recorder_down)
		pr_warning("The recorder is down; waiting for it to be started again.\n");
	output->missed = missed;
	output->recorder_down = info->recorder_down;
}

static int write_snapshot(struct output *output)
{
	struct sched_sink *sink = data_writer__sink(output->writer);
	const struct persistent_record *record;
	u64 lost = 0;
	int err = 0;

	while (!err && (record = persistent_reader__next(output->reader))) {
		lost += record->lost;
		err = introduce_task(sink, record) ?:
		      dump__persistent_record(output->writer, output->number, record);
	}
	if (!err)
		tell_what_is_missing(output, lost);
	return err;
}

static int follow_event(struct output *output, const struct atomic_file *file)
{
	/* No events are asked for: a pipe whose reader has gone says so anyway. */
	struct pollfd closed = { .fd = file->fd };
	u64 flushed = -1;
	int err = 0;

	signal(SIGINT, interrupt);
	signal(SIGTERM, interrupt);
	while (!err && !session_done()) {
		if (flushed != data_writer__nr_events(output->writer))
			err = data_writer__flush(output->writer);
		flushed = data_writer__nr_events(output->writer);
		if (err || poll(&closed, 1, FOLLOW_PERIOD_MS) > 0)
			break;
		err = persistent_reader__refresh(output->reader);
		if (err == -ENOENT)
			return 0;
		err = err ?: write_snapshot(output);
	}
	return err;
}

static int begin(struct output *output)
{
	const struct persistent_info *info = persistent_reader__info(output->reader);
	struct sched_source source = {};

	if (!uname(&output->host)) {
		source.info.hostname = output->host.nodename;
		source.info.release = output->host.release;
	}
	output->recorder_down = info->recorder_down;
	output->number = dump__add_persistent(output->writer, output->reader);
	if (output->number < 0)
		return output->number;
	return sched_sink__begin(data_writer__sink(output->writer), &source);
}

long long persistent_output__write(struct persistent_reader *reader, struct atomic_file *file,
				   bool follow)
{
	struct output output = { .reader = reader };
	long long result = data_writer__new(file, false, &output.writer);

	if (result)
		return result;
	result = begin(&output) ?: write_snapshot(&output);
	if (!result && follow)
		result = follow_event(&output, file);
	result = result ?: data_writer__finish(output.writer);
	result = result ?: (long long)data_writer__nr_events(output.writer);
	data_writer__delete(output.writer);
	return result;
}
