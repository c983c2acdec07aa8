// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "util/debug.h"
#include "util/event.h"
#include "util/session.h"
#include "util/session-scan.h"
#include "util/tool.h"
#include "file-dump.h"

static int print_fields(const struct perf_tool *tool __maybe_unused, union perf_event *record,
			struct perf_sample *sample __maybe_unused,
			struct machine *machine __maybe_unused)
{
	if (record->header.type == PERF_RECORD_COMM)
		perf_event__fprintf_comm(record, stdout);
	else if (record->header.type == PERF_RECORD_MMAP)
		perf_event__fprintf_mmap(record, stdout);
	else
		perf_event__fprintf_task(record, stdout);
	return 0;
}

void file_dump__init_tool(struct perf_tool *tool)
{
	/* The default for mmap2 only ends the line. */
	tool->ksymbol = tool->bpf = tool->text_poke = tool->mmap2;
	tool->comm = tool->mmap = tool->fork = tool->exit = print_fields;
}

/* perf parses and swaps in place, so it gets a copy, in which any string ends. */
void file_dump__record(struct perf_session *session, const union perf_event *record, u64 offset,
		       const char *path)
{
	u64 *copy = calloc(1, USHRT_MAX + sizeof(union perf_event));

	if (copy)
		perf_session__process_event(session, memcpy(copy, record, record->header.size),
					    offset, path);
	free(copy);
}

void file_dump__bytes(union perf_event *record, u64 offset, const char *path)
{
	const struct perf_event_header *header = &record->header;

	printf("\n%#" PRIx64 "@%s [%#x]: event: %u\n", offset, path, header->size, header->type);
	trace_event(record);
	printf("0 0 %#" PRIx64 " [%#x]: PERF_RECORD_%s: unhandled!\n", offset, header->size,
	       perf_event__name(header->type));
}
