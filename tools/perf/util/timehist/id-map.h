/* SPDX-License-Identifier: GPL-2.0 */
/* perf's hashmap, keyed by a number or an address. */
#ifndef __PERF_TIMEHIST_ID_MAP_H
#define __PERF_TIMEHIST_ID_MAP_H

#include <linux/compiler.h>
#include "util/hashmap.h"

static inline size_t id_map__hash(long id, void *context __maybe_unused)
{
	return id;
}

static inline bool id_map__equal(long a, long b, void *context __maybe_unused)
{
	return a == b;
}

static inline void id_map__init(struct hashmap *map)
{
	hashmap__init(map, id_map__hash, id_map__equal, NULL);
}

#endif /* __PERF_TIMEHIST_ID_MAP_H */
