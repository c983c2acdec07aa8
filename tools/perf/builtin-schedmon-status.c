// SPDX-License-Identifier: GPL-2.0
/* perf schedmon status. */
#include "builtin-schedmon.h"

#include <unistd.h>
#include <subcmd/parse-options.h>
#include "util/schedmon/status.h"
#include "util/timehist/output.h"

/* As init scripts have them. */
static const int exit_codes[] = {
	[SCHEDMON_STATE__RUNNING]	= 0,
	[SCHEDMON_STATE__DOWN]		= 1,
	[SCHEDMON_STATE__STALLED]	= 2,
	[SCHEDMON_STATE__ABSENT]	= 3,
	[SCHEDMON_STATE__FULL]		= 4,
};

int cmd_schedmon_status(int argc, const char **argv)
{
	static const char *const usage[] = { "perf schedmon status [<options>]", NULL };
	struct schedmon_instance instance = SCHEDMON_INSTANCE_INIT;
	bool json = false, prometheus = false;
	const struct option options[] = {
		OPT_SCHEDMON_NAME(&instance),
		OPT_BOOLEAN_FLAG(0, "json", &json, "print one JSON object", PARSE_OPT_EXCLUSIVE),
		OPT_BOOLEAN_FLAG(0, "prometheus", &prometheus, "print Prometheus metrics",
				 PARSE_OPT_EXCLUSIVE),
		OPT_END()
	};
	struct schedmon_status status;
	struct output out;
	int err;

	if (parse_options(argc, argv, options, usage, 0))
		usage_with_options(usage, options);

	err = schedmon_status__read(&status, &instance) ?:
	      output__init(&out, STDOUT_FILENO, "standard output");
	if (!err) {
		if (json)
			schedmon_status__print_json(&status, &out);
		else if (prometheus)
			schedmon_status__print_prometheus(&status, &out);
		else
			schedmon_status__print_text(&status, &out);
		err = output__exit(&out);
	}
	schedmon_instance__close(&instance);
	return err ?: exit_codes[status.state];
}
