/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Our entries in the tables of builtin-test.c. tests/Build.sched derives
 * SCHED_SUITES and SCHED_WORKLOADS from the names of the files here.
 */
#ifndef __PERF_TESTS_SCHED_REGISTRY_H
#define __PERF_TESTS_SCHED_REGISTRY_H

#include "tests/tests.h"

#define SCHED_SUITE_DECLARE(name)	extern struct test_suite suite__##name;
#define SCHED_SUITE_ENTRY(name)		&suite__##name,
#define SCHED_WORKLOAD_DECLARE(name)	extern struct test_workload workload__##name;
#define SCHED_WORKLOAD_ENTRY(name)	&workload__##name,

SCHED_SUITES(SCHED_SUITE_DECLARE)
SCHED_WORKLOADS(SCHED_WORKLOAD_DECLARE)

#endif /* __PERF_TESTS_SCHED_REGISTRY_H */
