// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "util/event.h"
#include "util/timehist/source.h"
#include "util/timehist/array.h"
#include "story.h"

#define NOON_S		1735732800ULL
#define MAX_TID		1024
#define MAX_CPUS	8
#define MAX_WORDS	8
#define MAX_FRAMES	16

struct character {
	s32		tgid;
	s32		ppid;
	s32		prio;
	char		comm[SCHED_COMM_LEN];
	const char	*cgroup_path;
	/* The tid of the first task in the same cgroup. */
	u64		cgroup;
	bool		forked;
	/* Where it last ran, which is the CPU that a wakeup names. */
	bool		has_run;
	u32		cpu;
};

struct step {
	u64			time_ns;
	u32			cpu;
	/* The verb, and what follows it. They point into the script. */
	char			*words[MAX_WORDS];
	struct sched_stack	*stack;
};

struct story {
	struct sched_source	source;
	char			*script;
	struct character	cast[MAX_TID];
	s32			on_cpu[MAX_CPUS];
	struct step		*steps;
	size_t			nr_steps;
	size_t			capacity;
	const struct step	*step;
};

static s32 number(const char *word)
{
	return word ? atoi(word) : 0;
}

static s32 tid_of(const char *word)
{
	return (u32)number(word) % MAX_TID;
}

static struct sched_actor story__actor(const struct story *story, s32 tid)
{
	const struct character *character = &story->cast[tid];

	return (struct sched_actor){ tid, character->tgid, character->prio, character->comm };
}

static struct sched_event story__event(const struct story *story, u8 type, u64 time_ns, u32 cpu,
				       s32 tid)
{
	return (struct sched_event){
		.time_ns = time_ns,
		.cpu = cpu,
		.type = type,
		.curr = story__actor(story, story->on_cpu[cpu]),
		.task = story__actor(story, tid),
		.cgroup = story->cast[story->on_cpu[cpu]].cgroup,
	};
}

static int story__introduce(struct story *story, struct sched_sink *sink)
{
	int err = 0;

	for (s32 tid = 1; !err && tid < MAX_TID; tid++) {
		const struct character *character = &story->cast[tid];
		struct sched_event event = story__event(story, SCHED_EVENT__CGROUP, 0, 0, tid);

		event.curr = SCHED_ACTOR_UNKNOWN;
		event.cgroup = character->cgroup;
		event.cgroup_path = character->cgroup_path;
		if (event.cgroup)
			err = sink->event(sink, &event);
		event.type = SCHED_EVENT__TASK;
		event.facts.ppid = character->ppid;
		if (!err && character->tgid && !character->forked)
			err = sink->event(sink, &event);
	}
	for (u32 cpu = 0; !err && cpu < story->source.info.nr_cpus; cpu++) {
		struct sched_event event = story__event(story, SCHED_EVENT__RUNNING, STORY_START_NS,
							cpu, 0);

		err = sink->event(sink, &event);
	}
	return err;
}

static int story__tell(struct story *story, const struct step *step, struct sched_sink *sink)
{
	static const struct ip_callchain no_frames;
	const char *verb = step->words[0], *first = step->words[1], *second = step->words[2];
	const struct character *woken = &story->cast[tid_of(first)];
	s32 *curr = &story->on_cpu[step->cpu];
	struct sched_event event = story__event(story, SCHED_EVENT__WAKEUP, step->time_ns,
						step->cpu,
						tid_of(first));
	int err = 0;

	story->step = step;
	event.wakeup.target_cpu = woken->has_run ? woken->cpu : step->cpu;
	if (!strcmp(verb, "switch")) {
		event.type = SCHED_EVENT__SWITCH;
		event.sw.state = first[0];
		event.sw.preempted = first[1] == '+';
		event.callchain = step->stack ? &no_frames : NULL;
		event.task = story__actor(story, *curr = tid_of(second));
		story->cast[*curr].has_run = true;
		story->cast[*curr].cpu = step->cpu;
	} else if (!strcmp(verb, "fork")) {
		event.type = SCHED_EVENT__FORK;
		err = sink->event(sink, &event);
		event.type = SCHED_EVENT__WAKEUP_NEW;
	} else if (!strcmp(verb, "migrate")) {
		event.type = SCHED_EVENT__MIGRATE;
		event.migrate.orig_cpu = step->cpu;
		event.migrate.dest_cpu = number(second);
	} else if (!strcmp(verb, "rename")) {
		event.type = SCHED_EVENT__RENAME;
		scnprintf(story->cast[*curr].comm, SCHED_COMM_LEN, "%s", first);
		event.task = event.curr;
		event.rename.exec = false;
	} else if (!strcmp(verb, "exit") || !strcmp(verb, "crash")) {
		event.type = first ? SCHED_EVENT__CRASH : SCHED_EVENT__EXIT;
		event.task = event.curr;
		event.crash.signal = number(first);
	} else if (!strcmp(verb, "lost")) {
		event.type = SCHED_EVENT__LOST;
		event.lost.count = number(first);
		event.curr = event.task = SCHED_ACTOR_UNKNOWN;
		*curr = tid_of(second);
	} else if (strcmp(verb, "wake")) {
		event.context = verb[0] == 's' ? SCHED_CONTEXT__SOFTIRQ : SCHED_CONTEXT__HARDIRQ;
	}
	return err ?: sink->event(sink, &event);
}

static int story__read(struct sched_source *source, struct sched_sink *sink)
{
	struct story *story = container_of(source, struct story, source);
	int err = sched_sink__begin(sink, source) ?: story__introduce(story, sink);

	for (size_t i = 0; !err && i < story->nr_steps; i++)
		err = story__tell(story, &story->steps[i], sink);
	return err;
}

static const struct sched_stack *story__stack(struct sched_source *source,
					      const struct sched_event *event __maybe_unused,
					      u32 max_frames __maybe_unused)
{
	return container_of(source, struct story, source)->step->stack;
}

static void story__delete(struct sched_source *source)
{
	struct story *story = container_of(source, struct story, source);

	for (size_t i = 0; i < story->nr_steps; i++)
		free(story->steps[i].stack);
	free(story->steps);
	free(story->script);
	free(story);
}

static bool story__add_character(struct story *story, char **words)
{
	s32 tid = tid_of(words[0]), first = 1;
	struct character *character = &story->cast[tid];

	if (!words[2])
		return false;
	character->tgid = tid_of(words[1]);
	scnprintf(character->comm, SCHED_COMM_LEN, "%s", words[2]);
	character->prio = words[3] ? number(words[3]) : 120;
	character->cgroup_path = words[4];
	character->ppid = character->tgid != tid ? character->tgid : number(words[5]) ?: 1;
	while (words[4] && strcmp(story->cast[first].cgroup_path ?: "", words[4]))
		first++;
	character->cgroup = words[4] ? story->cast[first].cgroup ?: (u64)tid : 0;
	return true;
}

static struct sched_stack *parse_stack(char *text)
{
	struct sched_stack *stack = zalloc(sizeof(*stack) + MAX_FRAMES * sizeof(stack->frames[0]));

	while (stack && text && stack->nr < MAX_FRAMES)
		stack->frames[stack->nr++].symbol = strsep(&text, "<");
	return stack;
}

static bool story__add_step(struct story *story, char **words)
{
	struct step step = {
		.time_ns = STORY_START_NS + (u64)(atof(words[0]) * NSEC_PER_MSEC + 0.5),
		.cpu = number(words[1]),
	};
	size_t place = story->nr_steps;

	if (!words[2] || step.cpu >= MAX_CPUS || (!words[3] && strcmp(words[2], "exit")) ||
	    array__reach(story->steps, story->capacity, story->nr_steps))
		return false;
	memcpy(step.words, words + 2, (MAX_WORDS - 2) * sizeof(*words));
	step.stack = words[5] ? parse_stack(words[5]) : NULL;
	if (!strcmp(words[2], "fork"))
		story->cast[tid_of(words[3])].forked = true;

	for (; place && story->steps[place - 1].time_ns > step.time_ns; place--)
		story->steps[place] = story->steps[place - 1];
	story->steps[place] = step;
	story->nr_steps++;
	story->source.info.nr_cpus = max(story->source.info.nr_cpus, step.cpu + 1);
	return true;
}

static bool story__add_line(struct story *story, char *line)
{
	char *words[MAX_WORDS] = {}, *rest;

	for (size_t i = 0; i < MAX_WORDS; i++)
		words[i] = strtok_r(i ? NULL : line, " \t", &rest);
	if (!words[0])
		return true;
	return strcmp(words[0], "task") ? story__add_step(story, words) :
					  story__add_character(story, words + 1);
}

struct sched_source *story__new(const char *script)
{
	struct story *story = zalloc(sizeof(*story));
	char *rest;

	if (!story)
		return NULL;
	story->source = (struct sched_source){
		.info = {
			.features = SCHED_FEATURE__WAKEUPS | SCHED_FEATURE__MIGRATIONS |
				    SCHED_FEATURE__CGROUPS | SCHED_FEATURE__ALL_TASKS |
				    SCHED_FEATURE__STATES,
			.clock_ns = STORY_START_NS,
			.wall_ns = NOON_S * NSEC_PER_SEC,
		},
		.read = story__read,
		.stack = story__stack,
		.delete = story__delete,
	};
	story->cast[0] = (struct character){ .prio = 120, .comm = "swapper" };
	rest = story->script = strdup(script);
	while (rest) {
		char *line = strsep(&rest, ";\n");

		if (!story__add_line(story, line)) {
			pr_err("The story's line that begins '%s' is wrong\n", line);
			story__delete(&story->source);
			return NULL;
		}
	}
	story->source.info.nr_cpus_online = story->source.info.nr_cpus;
	return &story->source;
}
