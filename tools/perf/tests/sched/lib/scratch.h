/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_TESTS_SCHED_SCRATCH_H
#define __PERF_TESTS_SCHED_SCRATCH_H

/* Runs a test case in an empty working directory, which is then removed. Returns its result. */
int scratch__run(int (*run)(void));

#endif /* __PERF_TESTS_SCHED_SCRATCH_H */
