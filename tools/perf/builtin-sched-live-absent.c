// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/compiler.h>
#include "builtin-sched-timehist.h"

int __weak cmd_sched_timehist_live(int argc __maybe_unused, const char **argv __maybe_unused)
{
	return -ENOTSUP;
}
