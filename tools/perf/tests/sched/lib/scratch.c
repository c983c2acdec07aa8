// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include "util/util.h"
#include "check.h"
#include "scratch.h"

int scratch__run(int (*run)(void))
{
	int home = open(".", O_PATH | O_CLOEXEC), result;
	char dir[PATH_MAX];

	snprintf(dir, sizeof(dir), "%s/perf-test.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	CHECK(home >= 0 && mkdtemp(dir) && !chdir(dir));
	result = run();
	CHECK(!fchdir(home) && !close(home) && !rm_rf(dir));
	return result;
}
