// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "filter.h"
#include "options.h"
#include "prose.h"
#include "why.h"
#include "why-write.h"

struct why {
	const struct why_options	*options;
	struct timehist_filter		filter;
	struct stall_query		query;
	struct sched_engine		engine;
	struct timeline			timeline;
	struct sched_observer		observer;
	struct output			out;
	FILE				*file;
};

static int why__begin(struct sched_observer *observer, struct sched_source *source)
{
	struct why *why = container_of(observer, struct why, observer);
	struct stall_query *query = &why->query;
	const char *at = why->options->at;
	int err = timehist_filter__set_time(&why->filter, at, &source->info);

	*query = (struct stall_query){
		.filter = &why->filter,
		.from_ns = why->filter.start_ns,
		.to_ns = why->filter.end_ns,
	};
	if (at && !strpbrk(at, ",%")) {
		query->at_ns = why->filter.start_ns;
		query->from_ns = query->at_ns - min_t(u64, query->at_ns, STALL_NEAR_NS);
		query->to_ns = query->at_ns + STALL_NEAR_NS;
	} else {
		stall_query__focus(query, &source->info);
	}
	return err;
}

/* An answer of "no stall" must not stand for "not in this recording". */
static int why__check(const struct why *why, const struct stall_report *report)
{
	const struct sched_source_info *info = &why->engine.source->info;
	const struct timeline *timeline = &why->timeline;

	if (why->query.from_ns > timeline->end_ns || why->query.to_ns < timeline->start_ns) {
		pr_err("--at %s is outside the recording, which runs from %s%s to %s\n",
		       why->options->at, word__date(info, timeline->start_ns, "%F ").text,
		       word__time(info, timeline->start_ns).text,
		       word__time(info, timeline->end_ns).text);
		return -ERANGE;
	}
	if (!report->nr_threads && stall_query__picks_tasks(&why->query)) {
		pr_err("No thread in the recording matches -t, -p and --comm.\n"
		       "One that has been idle or stuck since before %s may not be in it.\n",
		       word__time(info, timeline->start_ns).text);
		return -ESRCH;
	}
	return 0;
}

static int why__write_to_file(struct output *out, const void *data, size_t size)
{
	FILE *file = container_of(out, struct why, out)->file;

	return fwrite(data, 1, size, file) == size && !fflush(file) ? 0 : -errno;
}

static int why__write(struct why *why, const struct stall_report *report)
{
	int err = output__init(&why->out, -1, "the explanation");

	if (err)
		return err;
	why->out.write = why__write_to_file;
	if (why->options->json)
		why_json__report(&why->out, report);
	else
		why_text__report(&why->out, report);
	return output__exit(&why->out);
}

static int why__answer(struct why *why)
{
	struct stall_report report;
	int err = sched_engine__finish(&why->engine) ?: timeline__finish(&why->timeline);

	if (err)
		return err;
	err = stall_report__init(&report, &why->timeline, &why->query) ?:
	      why__check(why, &report) ?: why__write(why, &report);
	stall_report__exit(&report);
	return err;
}

int why__explain(struct sched_source *source, const struct why_options *options, FILE *out)
{
	struct timehist_options tasks = {
		.tids = options->tid, .pids = options->pid, .comms = options->comm,
	};
	struct why why = {
		.options = options,
		.observer.begin = why__begin,
		.file = out,
	};
	int err = timehist_filter__init(&why.filter, &tasks) ?: sched_engine__init(&why.engine, 0);

	if (!err) {
		sched_engine__observe(&why.engine, &why.observer);
		timeline__init(&why.timeline, &why.engine);
		err = source->read(source, &why.engine.sink);
		if (why.engine.source && (!err || err == -EBADMSG))
			err = why__answer(&why) ?: err;
		sched_engine__exit(&why.engine);
		timeline__exit(&why.timeline);
	}
	timehist_filter__exit(&why.filter);
	return err;
}
