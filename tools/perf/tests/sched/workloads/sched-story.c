// SPDX-License-Identifier: GPL-2.0
/* perf test -w sched_story FILE SCRIPT: writes the story in SCRIPT (lib/story.h) as a perf.data. */
#include "tests/sched/lib/story.h"
#include "tests/tests.h"
#include "util/debug.h"
#include "util/timehist/atomic-file.h"
#include "util/timehist/data-writer.h"
#include "util/timehist/source.h"

static int write_story(struct sched_source *story, const char *path)
{
	struct data_writer *writer = NULL;
	struct atomic_file file;
	int err = atomic_file__open(&file, path);

	if (err)
		return err;
	err = data_writer__new(&file, false, &writer) ?:
	      story->read(story, data_writer__sink(writer)) ?:
	      data_writer__finish(writer) ?: atomic_file__commit(&file);
	data_writer__delete(writer);
	atomic_file__close(&file);
	return err;
}

static int sched_story(int argc, const char **argv)
{
	struct sched_source *story;
	int err;

	if (argc != 2) {
		pr_err("Usage: perf test -w %s FILE SCRIPT\n", __func__);
		return 1;
	}
	story = story__new(argv[1]);
	err = story ? write_story(story, argv[0]) : -1;
	sched_source__delete(story);
	return !!err;
}

DEFINE_WORKLOAD(sched_story);
