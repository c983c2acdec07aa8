// SPDX-License-Identifier: GPL-2.0
#ifdef HAVE_BPF_SKEL
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "backend.h"
#include "bpf-load.h"
#include "proc.h"
#include "session.h"

#define KERNEL_BTF	"/sys/kernel/btf/vmlinux"
#define OR_USE_RINGS	"Use --capture perf."

/* The hard interrupt and NMI counts, which moved up when the kernel began to count irq-disables. */
#define HARDIRQ_MASK		0x00ff0000
#define HARDIRQ_MASK_MOVED	0x7f000000

static int __printf(2, 0) log_if_verbose(enum libbpf_print_level level, const char *fmt,
					 va_list args)
{
	return veprintf(level == LIBBPF_DEBUG ? 3 : 1, verbose, fmt, args);
}

static const struct btf_type *find_type(const struct btf *btf, const char *name, u32 kind)
{
	int id = btf__find_by_name_kind(btf, name, kind);

	return id > 0 ? btf__type_by_id(btf, id) : NULL;
}

/* In bytes, or -1. It looks into nameless members too. */
static s64 member_offset(const struct btf *btf, const struct btf_type *type, const char *name)
{
	for (u32 i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		s64 within = -1;

		if (!member->name_off)
			within = member_offset(btf, btf__type_by_id(btf, member->type), name);
		else if (!strcmp(btf__name_by_offset(btf, member->name_off), name))
			within = 0;
		if (within >= 0)
			return btf_member_bit_offset(type, i) / 8 + within;
	}
	return -1;
}

static s64 field_offset(const struct btf *btf, const char *structure, const char *name)
{
	return member_offset(btf, find_type(btf, structure, BTF_KIND_STRUCT), name);
}

static s64 percpu_offset(const struct btf *btf, const char *name)
{
	const struct btf_type *section = find_type(btf, ".data..percpu", BTF_KIND_DATASEC);

	for (u32 i = 0; section && i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *variable = &btf_var_secinfos(section)[i];

		if (!strcmp(btf__name_by_offset(btf,
						btf__type_by_id(btf, variable->type)->name_off),
			    name))
			return variable->offset;
	}
	return -1;
}

/* See preempt_count() in sched_capture.bpf.c. */
static bool locate_preempt_count(const struct btf *btf, struct sched_capture_bpf *skel)
{
	s64 count = percpu_offset(btf, "__preempt_count"), rq = percpu_offset(btf, "runqueues");
	s64 hot = percpu_offset(btf, "pcpu_hot");

	skel->rodata->hardirq_mask = percpu_offset(btf, "local_interrupt_disable_state") < 0 ?
		HARDIRQ_MASK : HARDIRQ_MASK_MOVED;
	if (field_offset(btf, "thread_info", "preempt_count") >= 0)
		return true;
	/* Linux 6.2 to 6.14 */
	if (hot >= 0)
		count = hot + field_offset(btf, "pcpu_hot", "preempt_count");
	skel->rodata->rq_to_preempt_count = count - rq;
	return count >= 0 && rq >= 0 && field_offset(btf, "cfs_rq", "rq") >= 0;
}

static bool has_perf_event_cgroups(const struct btf *btf)
{
	return find_type(btf, "perf_cgroup", BTF_KIND_STRUCT);
}

/* Before Linux 5.18, sched_switch does not pass the state that the scheduler acted on. */
static bool switch_has_state(const struct btf *btf)
{
	const struct btf_type *type = find_type(btf, "btf_trace_sched_switch", BTF_KIND_TYPEDEF);

	/* A pointer to a function of the probe's data and the tracepoint's arguments. */
	return type && btf_vlen(btf__type_by_id(btf, btf__type_by_id(btf, type->type)->type)) >= 5;
}

static int fit_kernel(struct live_host *host, struct sched_capture_bpf *skel)
{
	struct btf *btf = btf__parse_raw(KERNEL_BTF);
	int err = 0;

	if (!btf)
		return live_host__fail(host, -EOPNOTSUPP,
				       "BPF needs the kernel's type information, and " KERNEL_BTF
				       ": %s\n"
				       "Boot a kernel built with CONFIG_DEBUG_INFO_BTF, or use --capture perf.",
				       strerror(errno));
	if (!switch_has_state(btf))
		err = live_host__fail(host, -EOPNOTSUPP,
				      "BPF capture needs Linux 5.18 or later\n" OR_USE_RINGS);
	else if (!locate_preempt_count(btf, skel))
		err = live_host__fail(host, -EOPNOTSUPP,
				      "BPF cannot tell interrupts from tasks on this kernel\n"
				      "On x86 that needs CONFIG_FAIR_GROUP_SCHED. " OR_USE_RINGS);
	skel->rodata->has_cgroups = has_perf_event_cgroups(btf);
	skel->rodata->has_rdonly_cast = find_type(btf, "bpf_rdonly_cast", BTF_KIND_FUNC);
	bpf_program__set_autoload(skel->progs.on_hotplug,
				  find_type(btf, "btf_trace_cpuhp_exit", BTF_KIND_TYPEDEF));
	btf__free(btf);
	return err;
}

static void configure(const struct live_host *host, const struct bpf_sizes *sizes,
		      struct sched_capture_bpf *skel)
{
	struct stat ns;

	skel->rodata->ring_slots = sizes->ring_slots;
	skel->rodata->shared_ring_bytes = sizes->shared_bytes;
	if (proc__in_pid_namespace() && !stat("/proc/self/ns/pid", &ns))
		skel->rodata->pid_namespace = ns.st_ino;

	bpf_map__set_max_entries(skel->maps.sched_cpus, host->nr_cpus);
	bpf_map__set_max_entries(skel->maps.sched_rings, sizes->nr_rings * sizes->ring_slots);
	bpf_map__set_max_entries(skel->maps.sched_late, host->nr_cpus);
	bpf_map__set_max_entries(skel->maps.sched_shared, sizes->shared_bytes);

	bpf_program__set_autoload(skel->progs.on_signal, host->options->crashes);
	bpf_program__set_autoload(skel->progs.on_cgroup_move, skel->rodata->has_cgroups);
	bpf_program__set_autoload(skel->progs.on_cgroup_mkdir, skel->rodata->has_cgroups);
}

static int refused(struct live_host *host, int err, const char *step)
{
	if (err == -EPERM || err == -EACCES)
		return live_host__fail(host, -EPERM,
				       "no permission to %s BPF programs, which takes CAP_BPF and CAP_PERFMON\n"
				       "Run as root, outside any user namespace, or use --capture perf.",
				       step);
	return live_host__fail(host, err,
			       "the kernel would not %s the BPF programs: %s\n"
			       "`perf --debug verbose=1 ...` shows what it said. " OR_USE_RINGS,
			       step, strerror(-err));
}

/* Takes microseconds, where finding out by a real load would take a tenth of a second. */
int sched_capture__permitted(struct live_host *host)
{
	const struct bpf_insn nothing[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	libbpf_print_fn_t print = libbpf_set_print(log_if_verbose);
	int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", nothing,
			       ARRAY_SIZE(nothing), NULL);

	libbpf_set_print(print);
	if (fd < 0)
		return refused(host, fd, "load");
	close(fd);
	return 0;
}

static int open_and_load(struct live_host *host, const struct bpf_sizes *sizes,
			 struct sched_capture_bpf **skelp)
{
	struct sched_capture_bpf *skel = sched_capture_bpf__open();
	int err;

	if (!skel)
		return refused(host, -errno, "load");
	*skelp = skel;
	err = fit_kernel(host, skel);
	if (err)
		return err;
	configure(host, sizes, skel);
	err = sched_capture_bpf__load(skel);
	/* We are permitted, so this is the verifier's way to reject a program. */
	return err ? refused(host, err == -EACCES ? -EINVAL : err, "load") : 0;
}

int sched_capture__load(struct live_host *host, const struct bpf_sizes *sizes,
			struct sched_capture_bpf **skelp)
{
	libbpf_print_fn_t print = libbpf_set_print(log_if_verbose);
	int err = open_and_load(host, sizes, skelp);

	libbpf_set_print(print);
	return err;
}

int sched_capture__attach(struct live_host *host, struct sched_capture_bpf *skel)
{
	libbpf_print_fn_t print = libbpf_set_print(log_if_verbose);
	int err = sched_capture_bpf__attach(skel);

	libbpf_set_print(print);
	return err ? refused(host, err, "attach") : 0;
}

int sched_capture__new_ring(u32 ring_slots)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE | BPF_F_INNER_MAP);

	return bpf_map_create(BPF_MAP_TYPE_ARRAY, "sched_ring", sizeof(u32),
			      sizeof(union capture_slot), ring_slots, &options);
}

u64 sched_capture__misses(const struct sched_capture_bpf *skel)
{
	/* The others run with interrupts off. */
	const struct bpf_program *programs[] = {
		skel->progs.on_waking, skel->progs.on_exit, skel->progs.on_rename,
	};
	u64 misses = 0;

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		struct bpf_prog_info info = {};
		u32 size = sizeof(info);

		if (!bpf_prog_get_info_by_fd(bpf_program__fd(programs[i]), &info, &size))
			misses += info.recursion_misses;
	}
	return misses;
}
#endif /* HAVE_BPF_SKEL */
