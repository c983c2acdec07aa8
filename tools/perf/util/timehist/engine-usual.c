// SPDX-License-Identifier: GPL-2.0
/*
 * Nearly every event is a switch or a wakeup that tells nothing new of its
 * tasks, and finds them where they were left. All of that is checked first, so
 * that the steps which follow need no calls, and cannot fail. Any other event
 * goes to engine.c untouched.
 */
#include "engine-wait.h"

/* The CPU's holder, if that is who @event says is there. */
static __always_inline struct engine_task *usual_curr(const struct engine_cpu *cpu,
						      const struct sched_event *event)
{
	struct engine_task *curr = cpu->holder;

	return likely(curr && curr->task.tid == event->curr.tid && !curr->task.newborn &&
		      sched_task__is_as_told(&curr->task, &event->curr) &&
		      !sched_event__moves_cgroup(event, &curr->task)) ? curr : NULL;
}

/* The task that @event is about, if it has been waiting on @cpu with nothing to doubt. */
static __always_inline struct engine_task *usual_task(const struct sched_engine *engine,
						      const struct sched_event *event, s32 cpu)
{
	struct engine_task *task = engine_task(sched_tasks__find(&engine->tasks, event->task.tid,
								 event->cpu));

	return likely(task && sched_task__is_as_told(&task->task, &event->task) &&
		      task->wait.cpu == cpu && engine__trusts(engine, &task->wait)) ? task : NULL;
}

static __always_inline void engine__tick(struct sched_engine *engine, struct engine_cpu *cpu,
					 u64 time_ns)
{
	engine->now_ns = max(engine->now_ns, time_ns);
	cpu->last_ns = time_ns;
}

static noinline int engine__usual_wakeup(struct sched_engine *engine,
					 const struct sched_event *event, struct engine_cpu *cpu)
{
	struct engine_task *curr = usual_curr(cpu, event), *task;
	struct engine_wakeup wakeup;

	task = curr && event->task.tid ? usual_task(engine, event, event->wakeup.target_cpu) : NULL;
	if (unlikely(!task || task->state != SCHED_TASK__SLEEPING))
		return engine__take_any(engine, event);

	wakeup = engine__wakeup_of(engine, event, &curr->task);
	engine__tick(engine, cpu, wakeup.time_ns);
	sched_wait__wake(&task->wait, &wakeup);
	task->state = SCHED_TASK__RUNNABLE;
	if (engine->event_mask & 1 << SCHED_EVENT__WAKEUP)
		return engine__pass_on(engine, event, &curr->task, &task->task);
	return 0;
}

/* @runs is a constant: whether the one observer that follows switches has a ->run. */
static __always_inline int engine__usual_switch(struct sched_engine *engine,
						const struct sched_event *event,
						struct engine_cpu *cpu, bool runs)
{
	struct engine_task *prev = usual_curr(cpu, event), *next;
	struct sched_observer *follower = engine->follower;

	next = prev ? usual_task(engine, event, event->cpu) : NULL;
	if (unlikely(!next || !is_waiting(next->state) || next->woken_early ||
		     !engine_task__runs_on(prev, event->cpu) || sched_event__is_last_switch(event)))
		return engine__take_any(engine, event);

	engine__tick(engine, cpu, event->time_ns);
	if (runs) {
		const struct sched_run run = engine_cpu__run(cpu, event, prev, &prev->wait, next);
		int err = follower->run(follower, &run);

		if (unlikely(err))
			return err;
	}
	engine_task__leave(prev, event);
	engine_cpu__hand_over(cpu, next, event);
	engine_task__arrive(next, event);
	return follower->wait && next->task.tid ?
	       follower->wait(follower, &next->task, &next->wait) : 0;
}

static noinline int engine__switch_with_run(struct sched_engine *engine,
					    const struct sched_event *event, struct engine_cpu *cpu)
{
	return engine__usual_switch(engine, event, cpu, true);
}

static noinline int engine__switch_without_run(struct sched_engine *engine,
					       const struct sched_event *event,
					       struct engine_cpu *cpu)
{
	return engine__usual_switch(engine, event, cpu, false);
}

int engine__event(struct sched_sink *sink, const struct sched_event *event)
{
	struct sched_engine *engine = container_of(sink, struct sched_engine, sink);

	/* A CPU that has a holder has been met. */
	if (likely(event->cpu < engine->nr_cpus)) {
		struct engine_cpu *cpu = &engine->cpus[event->cpu];

		if (event->type == SCHED_EVENT__WAKEUP)
			return engine__usual_wakeup(engine, event, cpu);
		if (likely(event->type == SCHED_EVENT__SWITCH && engine->follower))
			return engine->follower->run ? engine__switch_with_run(engine, event, cpu) :
			       engine__switch_without_run(engine, event, cpu);
	}
	return engine__take_any(engine, event);
}
