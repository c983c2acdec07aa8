// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include "util/timehist/stacks.h"
#include "inlet.h"
#include "scope.h"

/* Whether a task did something, as opposed to a fact or the state of the capture. */
static bool happened(const struct sched_event *event)
{
	return event->type < SCHED_EVENT__TASK || event->type == SCHED_EVENT__RUNNING;
}

static noinline int live_inlet__take_rare(struct live_inlet *inlet, const struct sched_event *event)
{
	bool late = event->time_ns && event->time_ns < inlet->complete_ns;
	struct sched_event moved;
	int err;

	if (happened(event)) {
		/* From while the CPUs were being enabled one by one. /proc was read after that. */
		if (event->time_ns < inlet->start_ns)
			return 0;
		inlet->events++;
		inlet->late += late;
	}
	if (late) {
		moved = *event;
		moved.time_ns = inlet->complete_ns;
		event = &moved;
	}
	if (event->type == SCHED_EVENT__LOST)
		inlet->lost += event->lost.count;
	if (event->type == SCHED_EVENT__FORK && event->curr.tid != SCHED_ID_UNKNOWN)
		live_scope__fork(inlet->scope, event->curr.tid, event->task.tid);

	err = live_cgroups__see(&inlet->cgroups, event, inlet->owner);
	if (err || event->type == SCHED_EVENT__CGROUP)
		return err;
	if (inlet->stacks && sched_stacks__event(inlet->stacks, event))
		return -ENOMEM;
	return inlet->owner->event(inlet->owner, event);
}

static int live_inlet__take(struct sched_sink *sink, const struct sched_event *event)
{
	struct live_inlet *inlet = container_of(sink, struct live_inlet, sink);

	if (unlikely(event->type > SCHED_EVENT__MIGRATE || event->time_ns < inlet->complete_ns ||
		     !live_cgroups__settled(&inlet->cgroups, event)))
		return live_inlet__take_rare(inlet, event);
	inlet->events++;
	return inlet->owner->event(inlet->owner, event);
}

int live_inlet__init(struct live_inlet *inlet, const char *cgroup)
{
	inlet->sink.event = live_inlet__take;
	inlet->scope = live_scope__new();
	return inlet->scope ? live_cgroups__init(&inlet->cgroups, cgroup) : -ENOMEM;
}

void live_inlet__exit(struct live_inlet *inlet)
{
	if (inlet->stacks)
		sched_stacks__delete(inlet->stacks);
	live_cgroups__exit(&inlet->cgroups);
	live_scope__delete(inlet->scope);
}
