// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/compiler.h>
#include <linux/string.h>
#include "util/env.h"
#include "data-note.h"
#include "source.h"

/* Any perf prints the command line raw, and in a pipe it has to fit one record. */
#define MAX_REASON_BYTES	4096

struct note {
	char	**words;
	int	nr;
	bool	failed;
};

static __printf(2, 3) void note__add(struct note *note, const char *format, ...)
{
	va_list args;
	char *word;

	va_start(args, format);
	if (vasprintf(&word, format, args) < 0) {
		note->failed = true;
	} else {
		for (char *c = word; *c; c++) {
			if ((unsigned char)*c < ' ' || *c == 0x7f)
				*c = ' ';
		}
		note->words[note->nr++] = word;
	}
	va_end(args);
}

int data_note__write(const struct sched_source_info *info, char *words[DATA_NOTE_MAX_WORDS])
{
	struct note note = { .words = words };

	note__add(&note, "perf");
	note__add(&note, "schedmon");
	note__add(&note, "dump");
	note__add(&note, "start_ns=%" PRIu64, info->start_ns);
	note__add(&note, "end_ns=%" PRIu64, info->end_ns);
	if (info->boot_id)
		note__add(&note, "boot_id=%s", info->boot_id);
	if (info->focus_tid) {
		note__add(&note, "focus_tid=%d", info->focus_tid);
		note__add(&note, "focus_ns=%" PRIu64, info->focus_ns);
	}
	if (info->reason)
		note__add(&note, "reason=%.*s", MAX_REASON_BYTES, info->reason);

	if (!note.failed)
		return note.nr;
	while (note.nr)
		free(words[--note.nr]);
	return -ENOMEM;
}

static const char *note__string(const struct perf_env *env, const char *key)
{
	for (int i = 0; i < env->nr_cmdline; i++) {
		if (strstarts(env->cmdline_argv[i], key))
			return env->cmdline_argv[i] + strlen(key);
	}
	return NULL;
}

/* 0 if it is missing or not below @limit. */
static u64 note__number(const struct perf_env *env, const char *key, u64 limit)
{
	u64 value = strtoull(note__string(env, key) ?: "", NULL, 10);

	return value < limit ? value : 0;
}

void data_note__read(const struct perf_env *env, struct sched_source_info *info)
{
	if (env->nr_cmdline < 3 || !env->cmdline_argv || strcmp(env->cmdline_argv[1], "schedmon"))
		return;

	info->start_ns = note__number(env, "start_ns=", INT64_MAX);
	info->end_ns = note__number(env, "end_ns=", INT64_MAX);
	if (info->end_ns < info->start_ns)
		info->start_ns = info->end_ns = 0;
	info->boot_id = note__string(env, "boot_id=");
	info->focus_tid = (s32)note__number(env, "focus_tid=", SCHED_TID_LIMIT);
	info->focus_ns = note__number(env, "focus_ns=", INT64_MAX);
	info->reason = note__string(env, "reason=");
}
