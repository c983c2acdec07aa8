// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "data-tracepoints.h"
#include "source.h"

#define TASK_FIELDS(prefix, raw, task)					\
	DATA_FIELD("char", prefix "comm[16]", raw, task.comm),		\
	DATA_FIELD("int", prefix "pid", raw, task.pid),			\
	DATA_FIELD("int", prefix "prio", raw, task.prio)

/* Events print as the kernel's do, because scripts match on the output of `perf script`. */
#define PRINT_TASK(format, args) \
	"\"comm=%s pid=%d prio=%d" format "\", REC->comm, REC->pid, REC->prio" args

#define WAKEUP(event_name) {								\
	.system = "sched",								\
	.name = event_name,								\
	.fields = {									\
		TASK_FIELDS("", raw_wakeup, task),					\
		DATA_FIELD("int", "target_cpu", raw_wakeup, target_cpu),		\
	},										\
	.print = PRINT_TASK(" target_cpu=%03d", ", REC->target_cpu"),			\
	.features = SCHED_FEATURE__WAKEUPS,						\
}

const struct data_tracepoint data_tracepoints[DATA_TRACEPOINT__NR_TYPES] = {
	[DATA_TRACEPOINT__SWITCH] = {
		.system = "sched",
		.name = "sched_switch",
		.fields = {
			TASK_FIELDS("prev_", raw_switch, prev),
			DATA_FIELD("int", "prev_state", raw_switch, prev_state),
			TASK_FIELDS("next_", raw_switch, next),
		},
		/* Readers learn the letters from this table; see data_tracepoint__state(). */
		.print = "\"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s"
			 " ==> next_comm=%s next_pid=%d next_prio=%d\","
			 " REC->prev_comm, REC->prev_pid, REC->prev_prio,"
			 " (REC->prev_state & 0xff) ? __print_flags(REC->prev_state & 0xff, \"|\","
			 " { 0x01, \"S\" }, { 0x02, \"D\" }, { 0x04, \"T\" }, { 0x08, \"t\" },"
			 " { 0x10, \"X\" }, { 0x20, \"Z\" }, { 0x40, \"P\" }, { 0x80, \"I\" })"
			 " : \"R\", REC->prev_state & 0x100 ? \"+\" : \"\","
			 " REC->next_comm, REC->next_pid, REC->next_prio",
		.features = SCHED_FEATURE__STATES,
	},
	[DATA_TRACEPOINT__WAKING] = WAKEUP("sched_waking"),
	[DATA_TRACEPOINT__WAKEUP_NEW] = WAKEUP("sched_wakeup_new"),
	[DATA_TRACEPOINT__MIGRATE] = {
		.system = "sched",
		.name = "sched_migrate_task",
		.fields = {
			TASK_FIELDS("", raw_migrate, task),
			DATA_FIELD("int", "orig_cpu", raw_migrate, orig_cpu),
			DATA_FIELD("int", "dest_cpu", raw_migrate, dest_cpu),
		},
		.print = PRINT_TASK(" orig_cpu=%d dest_cpu=%d", ", REC->orig_cpu, REC->dest_cpu"),
		.features = SCHED_FEATURE__MIGRATIONS,
	},
	[DATA_TRACEPOINT__EXIT] = {
		.system = "sched",
		.name = "sched_process_exit",
		.fields = { TASK_FIELDS("", raw_about, task) },
		.print = PRINT_TASK("", ""),
	},
	[DATA_TRACEPOINT__SIGNAL] = {
		.system = "signal",
		.name = "signal_deliver",
		.fields = {
			DATA_FIELD("int", "sig", raw_signal, sig),
			DATA_FIELD("unsigned int", "sa_handler", raw_signal, sa_handler),
		},
		.print = "\"sig=%d sa_handler=%x\", REC->sig, REC->sa_handler",
	},
	[DATA_TRACEPOINT__COVERAGE] = {
		.system = "schedmon",
		.name = "coverage",
		.fields = {
			DATA_FIELD("unsigned int", "covered", raw_coverage, covered),
			DATA_FIELD("unsigned int", "reason", raw_coverage, reason),
		},
		.print = "\"%s\", REC->covered ? \"recorded\" : __print_symbolic(REC->reason,"
			 " { 0, \"offline\" }, { 1, \"recorder down\" }, { 2, \"unreadable\" })",
	},
	[DATA_TRACEPOINT__RUNNING] = {
		.system = "schedmon",
		.name = "running",
		.fields = { TASK_FIELDS("", raw_about, task) },
		.print = PRINT_TASK("", ""),
	},
};

static void print_fields(FILE *stream, const struct data_field *field)
{
	for (; field->name; field++)
		fprintf(stream, "\tfield:%s %s;\toffset:%u;\tsize:%u;\tsigned:%d;\n", field->type,
			field->name, field->offset, field->size, !strcmp(field->type, "int"));
	fputc('\n', stream);
}

char *data_tracepoint__format(const struct data_tracepoint *tracepoint, u16 id)
{
	static const struct data_field common[] = {
		DATA_FIELD("unsigned short", "common_type", raw_common, type),
		DATA_FIELD("unsigned char", "common_flags", raw_common, flags),
		DATA_FIELD("unsigned char", "common_preempt_count", raw_common, preempt_count),
		DATA_FIELD("int", "common_pid", raw_common, pid),
		{},
	};
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		return NULL;
	fprintf(stream, "name: %s\nID: %u\nformat:\n", tracepoint->name, id);
	print_fields(stream, common);
	print_fields(stream, tracepoint->fields);
	fprintf(stream, "print fmt: %s\n", tracepoint->print);
	if (!fclose(stream))
		return text;
	free(text);
	return NULL;
}
