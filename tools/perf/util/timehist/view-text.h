/* SPDX-License-Identifier: GPL-2.0 */
/* Private to the text view: what its rows and its summary share. */
#ifndef __PERF_TIMEHIST_VIEW_TEXT_H
#define __PERF_TIMEHIST_VIEW_TEXT_H

#include "view.h"

/* The column of names grows by one for a name that needs it, and longer ones stick out. */
#define NAME_WIDTH_MIN	30
#define NAME_WIDTH_MAX	31

void text__dashes(struct output *out, size_t nr);
void text__summary(const struct timehist_view_env *env, const struct timehist_summary *summary,
		   u32 name_width);
void text__tree(struct output *out, const struct timehist_tree *tree);

#endif /* __PERF_TIMEHIST_VIEW_TEXT_H */
