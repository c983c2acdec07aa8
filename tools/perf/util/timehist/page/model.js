// SPDX-License-Identifier: GPL-2.0
// The recording as view-html.c writes it. Times are nanoseconds from its start.
'use strict';

// enum span_kind and the layout of a span's value, from lane.h.
const [UNKNOWN, ABSENT, IDLE, RUNNING, RUNNABLE, BLOCKED, SLEEPING, STOPPED] = Array(8).keys();
const KIND_NAMES = ['unknown', 'not alive', 'idle', 'running', 'runnable', 'blocked', 'asleep',
                    'stopped'];
const KIND_BITS = 4, KIND_MASK = (1 << KIND_BITS) - 1;
const CPU_BITS = 14, NO_CPU = (1 << CPU_BITS) - 1, PRIO_BASE = 120, NO_PRIO = 127;
const WAKER_NAMES = ['not woken yet', 'its wakeup was not recorded', 'woken by an interrupt',
                     'woken by a software interrupt'];

class Lane {
  // spans holds a length and a word for each span; stacks a span's index and a stack's.
  constructor({ spans, stacks }) {
    this.count = spans.length / 2;
    this.starts = new Float64Array(pool.starts, 8 * pool.used, this.count + 1);
    this.words = new Uint32Array(pool.words, 4 * pool.used, this.count);
    this.stacks = stacks;
    pool.used += this.count + 1;

    const { starts, words } = this;
    let time = 0, runTime = 0;
    for (let i = 0; 2 * i < spans.length; i++) {
      starts[i + 1] = time += spans[2 * i];
      words[i] = spans[2 * i + 1];
      if ((words[i] & KIND_MASK) === RUNNING)
        runTime += spans[2 * i];
    }
    this.runTime = runTime;
  }

  stack(i) {
    const at = this.stacks.findIndex((index, at) => at % 2 === 0 && index === i);
    return at < 0 ? [] : recording.stacks[this.stacks[at + 1]];
  }

  kind(i) { return this.words[i] & KIND_MASK; }
  value(i) { return this.words[i] >>> KIND_BITS; }
  length(i) { return this.starts[i + 1] - this.starts[i]; }

  // The span that holds the time, or the nearest one.
  indexAt(time) {
    let low = 0, high = this.count - 1;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.starts[middle] <= time)
        low = middle;
      else
        high = middle - 1;
    }
    return low;
  }
}

class CpuLane extends Lane {
  constructor(data) {
    super(data);
    this.label = `CPU ${data.cpu}`;
  }

  holder(i) { return this.kind(i) === RUNNING ? threads.get(this.value(i)) : undefined; }
}

class ThreadLane extends Lane {
  constructor(data) {
    super(data);
    this.tid = data.tid;
    this.pid = data.pid;
    this.names = data.names;
    this.shown = data.shown;
  }

  get label() { return this.labelAt(Infinity); }

  // The golden angle keeps neighbouring ids apart.
  get colour() { return `hsl(${this.tid * 137.508 % 360} 52% 66%)`; }

  matches(text) {
    return [this.label, ...this.names.flatMap(name => [name.comm, name.cgroup])]
      .some(field => field?.toLowerCase().includes(text));
  }

  nameAt(time) { return this.names.findLast(name => name.since < time) ?? this.names[0]; }

  labelAt(time) {
    const process = this.pid > 0 && this.pid !== this.tid ? `/${this.pid}` : '';
    return `${this.nameAt(time).comm}[${this.tid}${process}]`;
  }

  isAsleep(i) { return this.kind(i) >= BLOCKED; }
  cpu(i) { return this.value(i) & NO_CPU; }
  prioOffset(i) { return this.value(i) >> CPU_BITS << 24 >> 24; }
  waker(i) { return threads.get(this.value(i) - WAKER_NAMES.length); }

  // Calls visit(start, length) for each wait for a CPU; a migration does not end one.
  forEachDelay(visit) {
    for (let i = 0; i < this.count; i++) {
      if (this.kind(i) !== RUNNABLE)
        continue;
      const start = this.starts[i];
      while (i + 1 < this.count && this.kind(i + 1) === RUNNABLE)
        i++;
      visit(start, this.starts[i + 1] - start);
    }
  }
}

function formatLength(ns) {
  const [unit, size] = [['s', 1e9], ['ms', 1e6], ['\u00b5s', 1e3]].find(u => ns >= u[1]) ??
    ['ns', 1];
  return `${Number((ns / size).toPrecision(3))} ${unit}`;
}

// On the wall clock where the recording has one, or else as perf sched timehist prints it.
function formatTime(time, decimals) {
  const ns = recording.origin_ns + Math.round(time);
  const seconds = recording.origin_s + Math.floor(ns / 1e9);
  const whole = recording.zone ? new Date(seconds * 1000).toISOString().slice(11, 19) : seconds;
  return `${whole}.${String(ns % 1e9).padStart(9, '0').slice(0, decimals)}`.replace(/\.$/, '');
}

const recording = JSON.parse(document.getElementById('recording').textContent);
// One allocation for all lanes, of which there may be a hundred thousand.
const places = recording.cpus.concat(recording.threads)
  .reduce((sum, data) => sum + data.spans.length / 2 + 1, 0);
const pool = { starts: new ArrayBuffer(8 * places), words: new ArrayBuffer(4 * places), used: 0 };
const cpus = recording.cpus.map(data => new CpuLane(data));
const threads = new Map(recording.threads.map(data => [data.id, new ThreadLane(data)]));
delete recording.cpus;
delete recording.threads;
