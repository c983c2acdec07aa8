/* SPDX-License-Identifier: GPL-2.0 */
/* The files in page/, as strings. */
#ifndef __PERF_TIMEHIST_PAGE_H
#define __PERF_TIMEHIST_PAGE_H

extern const char timeline_page_css[];
extern const char timeline_page_body[];
extern const char timeline_page_script[];

#endif /* __PERF_TIMEHIST_PAGE_H */
