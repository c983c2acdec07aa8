// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include "bpf-machine.h"

int bpf_machine__init(struct bpf_machine *machine, u32 nr_cpus, u32 ring_slots,
		      struct sched_sink *sink)
{
	*machine = (struct bpf_machine) {
		.inlet.owner = sink,
		.host = { .queue = &machine->queue, .sink = &machine->inlet.sink,
			  .nr_cpus = nr_cpus },
		.all = { .host = &machine->host, .ring_slots = ring_slots,
			 .epoch = &machine->epoch },
		.streams = calloc(nr_cpus, sizeof(*machine->streams)),
		.rings = calloc(nr_cpus, sizeof(*machine->rings)),
		.slots = calloc((size_t)nr_cpus * ring_slots, sizeof(*machine->slots)),
	};
	live_queue__init(&machine->queue, &machine->inlet.sink);
	if (!machine->streams || !machine->rings || !machine->slots)
		return -ENOMEM;
	for (u32 cpu = 0; cpu < nr_cpus; cpu++)
		bpf_stream__init(&machine->streams[cpu], &machine->all, cpu, &machine->rings[cpu],
				 machine->slots + cpu * ring_slots);
	return live_inlet__init(&machine->inlet, NULL);
}

void bpf_machine__exit(struct bpf_machine *machine)
{
	live_queue__exit(&machine->queue);
	live_inlet__exit(&machine->inlet);
	free(machine->streams);
	free(machine->rings);
	free(machine->slots);
}

union capture_slot *bpf_machine__slot(struct bpf_machine *machine, u32 cpu)
{
	u32 ring_slots = machine->all.ring_slots;
	u32 index = cpu * ring_slots + machine->rings[cpu].head++ % ring_slots;

	return memset(&machine->slots[index], 0, sizeof(*machine->slots));
}

int bpf_machine__drain(struct bpf_machine *machine, u64 until_ns)
{
	int err = 0;

	for (u32 cpu = 0; !err && cpu < machine->host.nr_cpus; cpu++)
		err = bpf_stream__drain(&machine->streams[cpu]);
	return err ?: live_queue__flush(&machine->queue, until_ns);
}
