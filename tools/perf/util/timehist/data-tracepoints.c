// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "data-tracepoints.h"
#include "source.h"

/* Events print as the kernel's do, because scripts match on the output of `perf script`. */
#define TASK_FORMAT	"comm=%s pid=%d prio=%d"
#define TASK_ARGS	"REC->comm, REC->pid, REC->prio"
#define PREV_FORMAT	"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s"
#define PREV_ARGS	"REC->prev_comm, REC->prev_pid, REC->prev_prio"
#define NEXT_FORMAT	"next_comm=%s next_pid=%d next_prio=%d"
#define NEXT_ARGS	"REC->next_comm, REC->next_pid, REC->next_prio"

/* Readers learn the letters from these; see data_tracepoint__state(). */
#define LOW_STATES	"{ 1, \"S\" }, { 2, \"D\" }, { 4, \"T\" }, { 8, \"t\" }"
#define HIGH_STATES	"{ 16, \"X\" }, { 32, \"Z\" }, { 64, \"P\" }, { 128, \"I\" }"
#define STATE_FLAGS \
	"__print_flags(REC->prev_state & 0xff, \"|\", " LOW_STATES ", " HIGH_STATES ")"
#define STATE_ARG	"(REC->prev_state & 0xff) ? " STATE_FLAGS " : \"R\""
#define PREEMPTED_ARG	"REC->prev_state & 0x100 ? \"+\" : \"\""

#define OFF_REASONS	"{ 0, \"offline\" }, { 1, \"recorder down\" }, { 2, \"unreadable\" }"

/* A tracepoint about one task. The fields after the task's come last. */
#define ABOUT_TASK(system_name, event_name, needs, raw, format, args, ...) {		\
	.system = system_name,								\
	.name = event_name,								\
	.fields = {									\
		DATA_FIELD("char", "comm[16]", raw, task.comm),				\
		DATA_FIELD("int", "pid", raw, task.pid),				\
		DATA_FIELD("int", "prio", raw, task.prio),				\
		__VA_ARGS__								\
	},										\
	.print = "\"" TASK_FORMAT format "\", " TASK_ARGS args,				\
	.features = (needs),								\
}

#define WAKEUP(event_name)								\
	ABOUT_TASK("sched", event_name, SCHED_FEATURE__WAKEUPS, raw_wakeup,		\
		   " target_cpu=%03d", ", REC->target_cpu",				\
		   DATA_FIELD("int", "target_cpu", raw_wakeup, target_cpu))

const struct data_tracepoint data_tracepoints[DATA_TRACEPOINT__NR_TYPES] = {
	[DATA_TRACEPOINT__SWITCH] = {
		.system = "sched",
		.name = "sched_switch",
		.fields = {
			DATA_FIELD("char", "prev_comm[16]", raw_switch, prev.comm),
			DATA_FIELD("int", "prev_pid", raw_switch, prev.pid),
			DATA_FIELD("int", "prev_prio", raw_switch, prev.prio),
			DATA_FIELD("int", "prev_state", raw_switch, prev_state),
			DATA_FIELD("char", "next_comm[16]", raw_switch, next.comm),
			DATA_FIELD("int", "next_pid", raw_switch, next.pid),
			DATA_FIELD("int", "next_prio", raw_switch, next.prio),
		},
		.print = "\"" PREV_FORMAT " ==> " NEXT_FORMAT "\", " PREV_ARGS ", "
			 STATE_ARG ", " PREEMPTED_ARG ", " NEXT_ARGS,
		.features = SCHED_FEATURE__STATES,
	},
	[DATA_TRACEPOINT__WAKING] = WAKEUP("sched_waking"),
	[DATA_TRACEPOINT__WAKEUP_NEW] = WAKEUP("sched_wakeup_new"),
	[DATA_TRACEPOINT__MIGRATE] =
		ABOUT_TASK("sched", "sched_migrate_task", SCHED_FEATURE__MIGRATIONS, raw_migrate,
			   " orig_cpu=%d dest_cpu=%d", ", REC->orig_cpu, REC->dest_cpu",
			   DATA_FIELD("int", "orig_cpu", raw_migrate, orig_cpu),
			   DATA_FIELD("int", "dest_cpu", raw_migrate, dest_cpu)),
	[DATA_TRACEPOINT__EXIT] = ABOUT_TASK("sched", "sched_process_exit", 0, raw_about, "", ""),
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
		.print = "\"%s\", REC->covered ? \"recorded\" : __print_symbolic(REC->reason, "
			 OFF_REASONS ")",
	},
	[DATA_TRACEPOINT__RUNNING] = ABOUT_TASK("schedmon", "running", 0, raw_about, "", ""),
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
