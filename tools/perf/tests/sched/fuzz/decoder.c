// SPDX-License-Identifier: GPL-2.0
/* The input is a perf.data, in file or pipe format, and then a struct fuzz_command. */
#include <fcntl.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <perf/event.h>
#include "tests/sched/lib/sampler.h"
#include "tests/sched/lib/synth.h"
#include "util/header.h"
#include "util/timehist/atomic-file.h"
#include "util/timehist/data-writer.h"
#include "util/timehist/file.h"
#include "util/timehist/source.h"
#include "fuzz.h"

#define INPUT_NAME	"perf.data"
/* Among a command's flags: -D. */
#define FLAG_DUMP	(1 << 15)

static void seed_file(const void *bytes, size_t size)
{
	static u8 turn;
	const struct fuzz_command command = { .view = turn++, .flags = 0xff };
	char *input = malloc(size + sizeof(command));

	REQUIRE(input);
	memcpy(mempcpy(input, bytes, size), &command, sizeof(command));
	fuzz__seed(input, size + sizeof(command));
	free(input);
}

/* Whole, and as a writer that was killed leaves it. Deletes @r. */
static void seed_recording(struct recording *r, const struct recording_options *options)
{
	size_t size, end = recording__offset(r);
	char *bytes = recording__finish(r, &size);

	seed_file(bytes, size);
	if (!options->pipe && !options->newer) {
		memset(bytes + offsetof(struct perf_file_header, data.size), 0, sizeof(u64));
		seed_file(bytes, end);
	}
	recording__delete(r);
}

static void add_maps(struct recording *r)
{
	recording__record(r, TIMELESS, PERF_RECORD_CGROUP, 0, "8s", 9010ULL, "/web");
	recording__record(r, TIMELESS, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, "44888s",
			  -1ULL, 0ULL, -0x7f000000ULL, 0x1000000ULL, 0ULL,
			  "[kernel.kallsyms]_text");
	recording__record(r, AT(200, 1, 10, 11), PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
			  "44888448844s", 10ULL, 11ULL, 0x1000ULL, 0x1000ULL, 0ULL, 8ULL, 1ULL,
			  2ULL, 0ULL, 5ULL, 2ULL, "/bin/old");
	recording__record(r, AT(201, 1, 10, 11), PERF_RECORD_KSYMBOL, 0, "8422s", -0x3f000000ULL,
			  64ULL, (u64)PERF_RECORD_KSYMBOL_TYPE_BPF, 0ULL, "bpf_prog");
}

/* Enough for a stall, and for the tracepoints to be recognized without their formats. */
static void add_stall(struct recording *r)
{
	recording__record(r, TIMELESS, PERF_RECORD_THREAD_MAP, 0, "8888", 1ULL, -1ULL, 0ULL, 0ULL);
	recording__record(r, TIMELESS, PERF_RECORD_ID_INDEX, 0, "88888", 1ULL, 7000ULL, 0ULL, 1ULL,
			  -1ULL);
	recording__sample(r, AT(210, 1, 0, 0), "sched_switch", "next_comm=new next_pid=11");
	recording__sample(r, AT(220, 1, 10, 11), "sched_switch",
			  "prev_comm=new prev_pid=11 prev_state=2 next_comm=hog next_pid=8");
	recording__sample(r, AT(9000000, 1, 7, 8), "sched_waking", "comm=new pid=11 target_cpu=1");
	recording__sample(r, AT(50000000, 1, 7, 8), "sched_switch",
			  "prev_comm=hog prev_pid=8 next_comm=new next_pid=11");
}

static void seed_samplers(void)
{
	for (u32 bits = 0; bits < 16; bits++) {
		struct recording_options options = sampler__variant(bits);
		struct recording *r;

		if (bits & 8)
			options.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CGROUP;
		r = sampler__new(&options);
		add_maps(r);
		add_stall(r);
		seed_recording(r, &options);
	}
}

static void seed_switch_records(bool per_task)
{
	const struct recording_options options = {
		{ { .name = "dummy" } }, .per_task = per_task,
		.sample_type = per_task ? 0 : PERF_SAMPLE_CPU,
	};
	u32 type = per_task ? PERF_RECORD_SWITCH : PERF_RECORD_SWITCH_CPU_WIDE;
	struct recording *r = recording__new(&options);

	for (u32 i = 0; i < 8; i++)
		recording__record(r, AT(10 + i, 0, 3, 3 + i / 2 % 2), type,
				  i % 2 ? PERF_RECORD_MISC_SWITCH_OUT : 0, per_task ? "" : "44",
				  3ULL, 4ULL - i / 2 % 2);
	seed_recording(r, &options);
}

/* As a dump is written: with a note, a clock and more features. */
static void seed_dump(bool pipe, bool compress)
{
	struct sched_source *source = synth__new(&(struct synth_options) {
		.seed = 1, .nr_cpus = 2, .nr_tasks = 5, .nr_events = 60, .churn = true,
	});
	struct atomic_file file = fuzz__output(pipe);
	struct data_writer *writer;
	char bytes[1 << 15];
	ssize_t size;

	REQUIRE(source && !data_writer__new(&file, compress, &writer));
	source->info.reason = "a reason";
	REQUIRE(!source->read(source, data_writer__sink(writer)) && !data_writer__finish(writer));
	size = pread(file.fd, bytes, sizeof(bytes), 0);
	REQUIRE(size > 0 && size < (ssize_t)sizeof(bytes));
	seed_file(bytes, size);
	data_writer__delete(writer);
	close(file.fd);
	sched_source__delete(source);
}

static void seed(void)
{
	seed_samplers();
	seed_switch_records(false);
	seed_switch_records(true);
	for (u32 bits = 0; bits < 4; bits++)
		seed_dump(bits & 1, bits & 2);
}

static void run(const u8 *data, size_t size)
{
	struct fuzz_command command;
	struct sched_source *source;
	int fd;

	if (size < sizeof(command))
		return;
	size -= sizeof(command);
	memcpy(&command, data + size, sizeof(command));
	fd = creat(INPUT_NAME, 0600);
	REQUIRE(writen(fd, data, size) == (ssize_t)size && !close(fd));

	dump_trace = command.flags & FLAG_DUMP;
	if (!sched_file__open(INPUT_NAME, /*force=*/false, &source)) {
		fuzz_command__run(command, source);
		sched_source__delete(source);
	}
	unlink(INPUT_NAME);
}

const struct fuzz_target fuzz_decoder = { "decoder", seed, run };
