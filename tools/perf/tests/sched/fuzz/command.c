// SPDX-License-Identifier: GPL-2.0
/* Whatever a parser lets through, the engine and the views behind it have to take. */
#include <stdio.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include "util/timehist/atomic-file.h"
#include "util/timehist/report.h"
#include "util/timehist/why.h"
#include "fuzz.h"

static struct timehist_options fuzz_command__options(struct fuzz_command command)
{
	struct timehist_options o = TIMEHIST_OPTIONS_INIT;
	bool *const flags[] = {
		&o.summary, &o.wakeups, &o.migrations, &o.pre_migrations, &o.next, &o.cpu_visual,
		&o.state, &o.prio, &o.process_tree, &o.idle_hist, &o.summary_only, &o.endless,
	};

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		*flags[i] = command.flags >> i & 1;
	o.format = command.view % FUZZ_NR_VIEWS;
	/* Live mode refuses the other formats. */
	o.endless &= o.format < TIMEHIST_FORMAT__HTML;
	o.pids = command.filter == 1 ? "7-2000" : NULL;
	o.comms = command.filter == 2 ? "*e*" : NULL;
	o.cpus = command.filter == 3 ? "1" : NULL;
	o.prios = command.filter == 4 ? "120" : NULL;
	o.time = command.filter == 5 ? "0.00000012,200" : command.filter == 6 ? "12:00," : NULL;
	o.min_delay_ns = command.filter == 7 ? 10 : 0;
	return o;
}

void fuzz_command__run(struct fuzz_command command, struct sched_source *source)
{
	struct timehist_options options = fuzz_command__options(command);
	FILE *out = fopen("/dev/null", "w");

	REQUIRE(out);
	if (options.format >= TIMEHIST_FORMAT__NR)
		why__explain(source, &(struct why_options) {
			.pid = options.pids, .comm = options.comms, .at = options.time,
			.json = options.format > TIMEHIST_FORMAT__NR,
		}, out);
	else if (!timehist_options__check(&options))
		timehist_report__write(&options, source, fileno(out), "the report");
	fclose(out);
}

struct atomic_file fuzz__output(bool is_stream)
{
	int fd = memfd_create("output", MFD_CLOEXEC);

	REQUIRE(fd >= 0);
	return (struct atomic_file) { .fd = fd, .name = "the output", .is_stream = is_stream };
}
