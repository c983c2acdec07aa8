// SPDX-License-Identifier: GPL-2.0
#include "page.h"

/* The path is from tools/perf, where the compiler runs. Build.views has the dependencies. */
#define PAGE_FILE(name) ".incbin \"util/timehist/page/" name "\"\n"

#define EMBED(symbol, files) \
	__asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" files \
		".byte 0\n.popsection")

EMBED(timeline_page_css, PAGE_FILE("timeline.css"));
EMBED(timeline_page_body, PAGE_FILE("timeline.html"));
EMBED(timeline_page_script, PAGE_FILE("model.js") PAGE_FILE("draw.js") PAGE_FILE("controls.js"));
