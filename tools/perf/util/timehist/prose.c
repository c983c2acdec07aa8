// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <time.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include "label.h"
#include "prose.h"

#define TENTH_MS_NS	(NSEC_PER_MSEC / 10)
/* The most of a path, a symbol or a reason that is worth its room on the screen. */
#define MAX_QUOTE	200

void prose__begin(struct prose *prose, u32 indent, u32 hang)
{
	prose->len = 0;
	prose->hang = hang;
	prose__add(prose, "%*s", indent, "");
}

void prose__add(struct prose *prose, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	prose->len += vscnprintf(prose->text + prose->len, sizeof(prose->text) - prose->len, format,
				 args);
	va_end(args);
}

void prose__quote(struct prose *prose, const char *text)
{
	char escaped[ESCAPE_SIZE(MAX_QUOTE)];
	size_t len = strnlen(text, MAX_QUOTE);

	escape__write(escaped, ESCAPE__TERMINAL, text, len);
	prose__add(prose, "%s%s", escaped, text[len] ? "..." : "");
}

/* The length of the part of @text that goes on a line with @room. Long words stay whole. */
static size_t line_length(const char *text, size_t room)
{
	size_t first = strspn(text, " "), len = room;

	if (strlen(text) <= room)
		return strlen(text);
	while (len > first && text[len] != ' ')
		len--;
	return len > first ? len : first + strcspn(text + first, " ");
}

static void prose__write_line(struct prose *prose, u32 indent, const char *text, size_t len)
{
	char line[sizeof(prose->text) + PROSE_WIDTH];

	scnprintf(line, sizeof(line), "%*s%.*s\n", indent, "", (int)len, text);
	strreplace(line, '\a', ' ');
	if (prose->in_json)
		output__escaped(prose->out, ESCAPE__JSON, line);
	else
		output__str(prose->out, line);
	prose->nr_lines++;
}

void prose__end(struct prose *prose)
{
	const char *text = prose->text;
	u32 indent = 0;

	do {
		size_t len = line_length(text, PROSE_WIDTH - indent);

		prose__write_line(prose, indent, text, len);
		text += len + strspn(text + len, " ");
		indent = prose->hang;
	} while (*text);
}

static __printf(1, 2) struct word word__printf(const char *format, ...)
{
	struct word word;
	va_list args;

	va_start(args, format);
	vscnprintf(word.text, sizeof(word.text), format, args);
	va_end(args);
	return word;
}

struct word word__task(const struct timeline_task *task, u64 time_ns)
{
	struct task_name name = task_name(task->task);
	struct word word;

	memcpy(name.comm, timeline_task__name(task, time_ns)->comm, sizeof(name.comm));
	word = word__printf("%s", task_name__label(&name).text);
	strreplace(word.text, ' ', '\a');
	return word;
}

u64 prose__round(u64 length_ns)
{
	return (length_ns + TENTH_MS_NS / 2) / TENTH_MS_NS * TENTH_MS_NS;
}

struct word word__ms(u64 length_ns)
{
	u64 tenths = prose__round(length_ns) / TENTH_MS_NS;

	return word__printf("%" PRIu64 ".%" PRIu64 "\ams", tenths / 10, tenths % 10);
}

struct word word__date(const struct sched_source_info *info, u64 time_ns, const char *format)
{
	time_t seconds = sched_source_info__wall_ns(info, time_ns) / NSEC_PER_SEC;
	struct word word = {};
	struct tm tm;

	if (info->wall_ns && localtime_r(&seconds, &tm))
		strftime(word.text, sizeof(word.text), format, &tm);
	return word;
}

struct word word__time(const struct sched_source_info *info, u64 time_ns)
{
	u64 shown_ns = sched_source_info__wall_ns(info, time_ns) ?: time_ns;
	u32 ms = shown_ns % NSEC_PER_SEC / NSEC_PER_MSEC;

	if (info->wall_ns)
		return word__printf("%s.%03u", word__date(info, time_ns, "%T").text, ms);
	return word__printf("%" PRIu64 ".%03u", (u64)(time_ns / NSEC_PER_SEC), ms);
}

struct word word__signal(s32 signal)
{
	const char *name = sigabbrev_np(signal);

	return name ? word__printf("SIG%s", name) : word__printf("signal %d", signal);
}
