// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <unistd.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/timehist/units.h"
#include "instance.h"
#include "persistent-internal.h"

#define MAX_EVENTS		64
#define MIN_CPU_BYTES		(4 << 10)
#define MAX_CPU_BYTES		(64 << 20)
/* Of all buffers: this, or on a large machine enough for 16 of the default size. */
#define TOTAL_BYTES		(256 << 20)

#define TRACKER_CPU_BYTES	(128 << 10)

int persistent_event__refuse(const struct persistent_event *event, int err, const char *format, ...)
{
	char cause[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	pr_err("Cannot record the persistent event '%s': %s.\n", event->spec.name, cause);
	return err;
}

u32 persistent__nr_online(const struct persistent *persistent)
{
	u32 nr = 0;

	for (u32 cpu = 0; cpu < persistent->nr_cpus; cpu++)
		nr += live_session__cpu_online(persistent->session, cpu);
	return nr;
}

static struct persistent_event *persistent_event__new(const struct persistent_spec *spec)
{
	struct persistent_event *event = zalloc(sizeof(*event));

	if (!event) {
		pr_err("Not enough memory for the persistent event '%s'.\n", spec->name);
		return NULL;
	}
	/* Member by member, so that equal specs have equal descriptions. */
	strlcpy(event->spec.name, spec->name, sizeof(spec->name));
	strlcpy(event->spec.event, spec->event, sizeof(spec->event));
	strlcpy(event->spec.filter, spec->filter, sizeof(spec->filter));
	event->spec.cpu_bytes = spec->cpu_bytes;
	event->store.fd = -1;
	INIT_LIST_HEAD(&event->node);
	return event;
}

static void delete_event(struct persistent *persistent, struct persistent_event *event)
{
	list_del(&event->node);
	store__close(&event->store);
	persistent__close_cpus(persistent, event);
	evlist__delete(event->evlist);
	free(event->evsels);
	free(event->payload.data);
	free(event);
}

/* @name is that of the event that needs it, for messages. */
static int start_tracker(struct persistent *persistent, const char *name)
{
	struct persistent_spec spec = { .cpu_bytes = TRACKER_CPU_BYTES };
	int err;

	if (persistent->tracker)
		return 0;
	strlcpy(spec.name, name, sizeof(spec.name));
	persistent->tracker = persistent_event__new(&spec);
	if (!persistent->tracker)
		return -ENOMEM;
	err = persistent_event__parse(persistent->tracker) ?:
	      persistent__open_cpus(persistent, persistent->tracker);
	if (!err)
		persistent__enable(persistent, persistent->tracker, true);
	return err;
}

static void stop_tracker_if_alone(struct persistent *persistent)
{
	struct persistent_event *tracker = persistent->tracker;

	if (!tracker || !list_empty(&persistent->events))
		return;
	persistent->tracker = NULL;
	delete_event(persistent, tracker);
	persistent__forget_tasks(persistent);
	zfree(&persistent->batch.data);
	zfree(&persistent->drained);
	persistent->batch.allocated = persistent->allocated_drained = 0;
}

static int check_size(const struct persistent *persistent, const struct persistent_event *event,
		      u64 *size_bytes)
{
	u32 nr_online = persistent__nr_online(persistent), nr_events = 0;
	u64 total = max_t(u64, TOTAL_BYTES, 16ULL * PERSISTENT_DEFAULT_CPU_BYTES * nr_online);
	u64 least = max_t(u64, MIN_CPU_BYTES, 2 * persistent_event__record_bytes(event)), used = 0;
	const struct persistent_event *other;

	if (event->spec.cpu_bytes < least)
		return persistent_event__refuse(event, -ERANGE, "--size must be at least %s",
						units__size(least).text);
	if (event->spec.cpu_bytes > MAX_CPU_BYTES)
		return persistent_event__refuse(event, -EDQUOT,
						"--size is over the budget of %s for each CPU",
						units__size(MAX_CPU_BYTES).text);
	list_for_each_entry(other, &persistent->events, node) {
		used += other->store.header.ring_bytes;
		nr_events++;
	}
	if (nr_events >= MAX_EVENTS)
		return persistent_event__refuse(event, -EDQUOT,
						"over the budget of %d events; delete one",
						MAX_EVENTS);
	*size_bytes = event->spec.cpu_bytes * nr_online;
	if (used + *size_bytes <= total)
		return 0;
	return persistent_event__refuse(event, -EDQUOT,
		"over the budget: it needs %s on %u CPUs, and other events have %s of the %s for all; give a smaller --size, or delete one",
		units__size(*size_bytes).text, nr_online, units__size(used).text,
		units__size(total).text);
}

/* Opens the buffer that a daemon left, if its samples are what @description says they are. */
static bool take_back(struct persistent *persistent, struct persistent_event *event,
		      const struct varint_writer *description)
{
	struct store *store = &event->store;
	struct store_record gap = { .flags = STORE_RECORD__FIRST | STORE_RECORD__AFTER_GAP };
	void *stored = NULL;
	bool same;

	same = !store__open(store, persistent->dir_fd, persistent__file(event->spec.name).name,
			    true) &&
	       store->header.description_bytes == description->size &&
	       !store__read_description(store, &stored) &&
	       !memcmp(stored, description->data, description->size);
	free(stored);
	if (!same) {
		pr_warning("The persistent event '%s' has changed since its samples were taken; its buffer starts anew.\n",
			   event->spec.name);
		store__close(store);
		return false;
	}
	gap.start_ns = store->state.end_ns;
	gap.end_ns = live__now_ns();
	store__append(store, &gap, NULL);
	return true;
}

static int create_buffer(struct persistent *persistent, struct persistent_event *event,
			 const struct varint_writer *description, u64 size_bytes)
{
	struct store *store = &event->store;
	int err = store__create(store, persistent->dir_fd, persistent__file(event->spec.name).name,
				size_bytes, description->data, description->size);

	if (!err) {
		err = persistent->step(persistent);
		if (err)
			return err;
		store->state.end_ns = live__now_ns();
		err = store__commit(store);
	}
	return err ? persistent_event__refuse(event, err, "cannot create its buffer: %s",
					      strerror(-err)) : 0;
}

/* Committing the buffer is the last step that can fail, and the first that readers see. */
static int start_event(struct persistent *persistent, struct persistent_event *event, bool restore)
{
	struct varint_writer description = {};
	u64 size_bytes = 0;
	int err = persistent__check_descriptors(persistent, event);

	err = err ?: persistent_event__parse(event);
	err = err ?: check_size(persistent, event, &size_bytes);
	err = err ?: persistent__open_cpus(persistent, event);
	err = err ?: start_tracker(persistent, event->spec.name);
	err = err ?: persistent__check_descriptors(persistent, event);
	err = err ?: persistent__learn_tasks(persistent, event->has_symbols);
	err = err ?: persistent_event__describe(event, &description);
	if (!err && !(restore && take_back(persistent, event, &description)))
		err = create_buffer(persistent, event, &description, size_bytes);
	free(description.data);
	return err;
}

static int add_event(struct persistent *persistent, const struct persistent_spec *spec,
		     bool restore)
{
	struct persistent_event *event = persistent_event__new(spec);
	int err;

	if (!event)
		return -ENOMEM;
	persistent->adding = event;
	err = start_event(persistent, event, restore);
	persistent->adding = NULL;
	if (err) {
		delete_event(persistent, event);
		stop_tracker_if_alone(persistent);
		return err;
	}
	event->record_serial = ++persistent->record_serial;
	list_add_tail(&event->node, &persistent->events);
	persistent__enable(persistent, event, true);
	return 0;
}

static bool has_buffer(const struct persistent *persistent, const char *name)
{
	return !faccessat(persistent->dir_fd, persistent__file(name).name, F_OK, 0);
}

int persistent__add(struct persistent *persistent, const struct persistent_spec *spec)
{
	if (!schedmon__check_name("event", spec->name))
		return -EINVAL;
	if (!*spec->event) {
		pr_err("The persistent event '%s' is invalid: its event is empty.\n", spec->name);
		return -EINVAL;
	}
	if (has_buffer(persistent, spec->name)) {
		pr_err("A persistent event '%s' exists; delete it, or choose another name.\n",
		       spec->name);
		return -EEXIST;
	}
	return add_event(persistent, spec, false);
}

int persistent__del(struct persistent *persistent, const char *name)
{
	struct persistent_event *event;

	if (!schedmon__check_name("event", name))
		return -EINVAL;
	if (!has_buffer(persistent, name))
		return persistent__report_absent(name);

	/* One that could not be taken back is only a file. */
	list_for_each_entry(event, &persistent->events, node) {
		if (strcmp(event->spec.name, name))
			continue;
		persistent__enable(persistent, event, false);
		persistent__drain_rings(persistent);
		store__remove(persistent->dir_fd, event->store.name);
		delete_event(persistent, event);
		stop_tracker_if_alone(persistent);
		return 0;
	}
	store__remove(persistent->dir_fd, persistent__file(name).name);
	return 0;
}

static int serve(struct persistent *persistent, int argc, const char *const *argv)
{
	struct persistent_spec spec = {};

	if (argc == 3 && !strcmp(argv[1], "del"))
		return persistent__del(persistent, argv[2]);
	if (argc != 6 || strcmp(argv[1], "add") ||
	    strlcpy(spec.name, argv[2], sizeof(spec.name)) >= sizeof(spec.name) ||
	    units__parse_size(argv[4], &spec.cpu_bytes)) {
		pr_err("The request about persistent events is invalid.\n");
		return -EINVAL;
	}
	if (strlcpy(spec.event, argv[3], sizeof(spec.event)) >= sizeof(spec.event) ||
	    strlcpy(spec.filter, argv[5], sizeof(spec.filter)) >= sizeof(spec.filter)) {
		pr_err("An event or a filter may be at most %d bytes long.\n",
		       PERSISTENT_TEXT_LEN - 1);
		return -E2BIG;
	}
	return persistent__add(persistent, &spec);
}

int persistent__request(struct persistent *persistent, int argc, const char *const *argv)
{
	int err;

	persistent->keeping_up = true;
	err = serve(persistent, argc, argv);
	persistent->keeping_up = false;
	return err;
}

static int restore_event(void *persistent, const char *name)
{
	struct persistent_reader *reader;
	int err = persistent_reader__peek(((struct persistent *)persistent)->dir_fd, name, &reader);

	if (!err) {
		struct persistent_spec spec = persistent_reader__info(reader)->spec;

		/* First: closing any descriptor of a file drops the process's lock on it. */
		persistent_reader__delete(reader);
		strlcpy(spec.name, name, sizeof(spec.name));
		err = add_event(persistent, &spec, true);
	}
	if (err)
		pr_warning("It is not being recorded. 'perf schedmon event del %s' frees its buffer.\n",
			   name);
	return 0;
}

static void mark_stale(struct persistent_event *event, u32 cpu)
{
	if (event && event->cpus)
		event->cpus[cpu].stale = true;
}

/* The kernel leaves the events of a CPU dead when it returns. */
static void cpu_changed(struct live_cpu_listener *listener, u32 cpu, bool online __maybe_unused)
{
	struct persistent *persistent = container_of(listener, struct persistent, listener);
	struct persistent_event *event;

	mark_stale(persistent->tracker, cpu);
	mark_stale(persistent->adding, cpu);
	list_for_each_entry(event, &persistent->events, node)
		mark_stale(event, cpu);
	persistent->cpus_changed = true;
}

void persistent__drain(struct persistent *persistent)
{
	struct persistent_event *event;
	struct epoll_event ready[16];

	if (!persistent->tracker)
		return;
	/* Only to clear them: every ring is drained anyway. */
	epoll_wait(persistent->epoll_fd, ready, ARRAY_SIZE(ready), 0);
	persistent->keeping_up = true;
	persistent__relearn_tasks(persistent);
	persistent->keeping_up = false;
	persistent__drain_rings(persistent);
	if (!persistent->cpus_changed)
		return;
	persistent->cpus_changed = false;
	persistent__reopen_cpus(persistent, persistent->tracker);
	list_for_each_entry(event, &persistent->events, node)
		persistent__reopen_cpus(persistent, event);
}

static int keep_up(struct persistent *persistent)
{
	if (!persistent->keeping_up)
		return 0;
	if (!list_empty(&persistent->events))
		persistent__drain_rings(persistent);
	return live_session__drain(persistent->session);
}

int persistent__fd(const struct persistent *persistent)
{
	return persistent->epoll_fd;
}

int persistent__new(int dir_fd, struct live_session *session, persistent_fired_fn fired,
		    void *ctx, struct persistent **persistentp)
{
	struct persistent *persistent = zalloc(sizeof(*persistent));
	int err, epoll_fd = persistent ? epoll_create1(EPOLL_CLOEXEC) : -1;

	if (epoll_fd < 0) {
		err = -errno;
		pr_err("Cannot set up persistent events: %s.\n", strerror(-err));
		free(persistent);
		return err;
	}
	*persistent = (struct persistent) {
		.dir_fd = dir_fd, .epoll_fd = epoll_fd, .pid = getpid(), .session = session,
		.nr_cpus = live_session__source(session)->info.nr_cpus,
		.listener.changed = cpu_changed, .fired = fired, .ctx = ctx, .step = keep_up,
	};
	INIT_LIST_HEAD(&persistent->events);
	live_session__listen(session, &persistent->listener);

	err = persistent__for_each(dir_fd, restore_event, persistent);
	if (err)
		persistent__close(persistent);
	else
		*persistentp = persistent;
	return err;
}

void persistent__close(struct persistent *persistent)
{
	struct persistent_event *event, *next;

	if (!persistent)
		return;
	if (persistent->tracker)
		persistent__drain_rings(persistent);
	list_for_each_entry_safe(event, next, &persistent->events, node)
		delete_event(persistent, event);
	stop_tracker_if_alone(persistent);
	list_del(&persistent->listener.node);
	close(persistent->epoll_fd);
	free(persistent);
}
