// SPDX-License-Identifier: GPL-2.0
// What the reader can do. Recorded text reaches the page only through textContent and fillText.
'use strict';

const MIN_RANGE = 200, MAX_FRAMES = 10;
const byId = id => document.getElementById(id);
const scroller = byId('scroller'), tooltip = byId('tooltip'), search = byId('search');
let framePending = false, dragX = null;

function element(tag, text, ...children) {
  const node = document.createElement(tag);
  node.append(text, ...children);
  return node;
}

function redraw() {
  if (framePending)
    return;
  framePending = true;
  requestAnimationFrame(() => {
    framePending = false;
    draw();
  });
}

function show(from, to) {
  const range = clamp(to - from, MIN_RANGE, Math.max(recording.length, MIN_RANGE));
  view.from = clamp(from, 0, Math.max(recording.length - range, 0));
  view.to = view.from + range;
  byId('range').textContent = `${formatLength(range)} from ${formatTime(view.from, 6)}`;
  redraw();
}

const fit = (start, end) => show(start - (end - start) / 3, end + (end - start) / 3);

function zoom(factor, around = (view.from + view.to) / 2) {
  factor = Math.max(factor, MIN_RANGE / (view.to - view.from));
  show(around - (around - view.from) * factor, around + (view.to - around) * factor);
}

const pan = pixels => show(view.from + pixels / scale(), view.to + pixels / scale());

function layOut() {
  const ratio = devicePixelRatio;
  view.width = Math.max(scroller.clientWidth, 2 * LABEL_WIDTH);
  view.height = scroller.clientHeight;
  canvas.width = view.width * ratio;
  canvas.height = view.height * ratio;
  canvas.style.width = `${view.width}px`;
  canvas.style.height = `${view.height}px`;
  pen.scale(ratio, ratio);
  byId('spacer').style.height =
    `${Math.max(AXIS_HEIGHT + view.rows.length * ROW_HEIGHT - view.height, 0)}px`;
  view.top = scroller.scrollTop;
  draw();
}

const listedThreads = () => [...view.matches ?? threads.values()].filter(lane => lane.shown);

// The threads that the explanation names come first, so that many CPUs cannot hide them.
function arrangeRows() {
  const named = new Set(view.matches ? [] : view.stall?.named.map(id => threads.get(id)));
  const rest = listedThreads().filter(lane => !named.has(lane))
    .sort((a, b) => b.runTime - a.runTime);
  const stallRows = named.size ? ['In this stall', ...named] : [];
  const cpuRows = ['CPUs', ...cpus];
  view.rows = view.matches ? [`Matching threads (${rest.length})`].concat(rest, cpuRows) :
    stallRows.concat(cpuRows, `${named.size ? 'Other threads' : 'Threads'}, busiest first`, rest);
  view.rowOf = new Map(view.rows.map((row, i) => [row, i]));
  view.hover = null;
  scroller.scrollTop = 0;
  layOut();
}

function histogramRow(bucket, power, most) {
  const bar = element('i', ''), low = power ? formatLength(2 ** (power - 1) * 1000) : '0';
  const row = element('button', element('span', `${low} to ${formatLength(2 ** power * 1000)}`),
                      element('span', bucket?.count ?? 0), bar);
  bar.style.width = bucket ? `${100 * Math.log1p(bucket.count) / Math.log1p(most)}%` : 0;
  if (bucket) {
    row.title = `Show the longest: ${bucket.lane.label}, ${formatLength(bucket.length)}`;
    row.onclick = () => {
      fit(bucket.start, bucket.start + bucket.length);
      scroller.scrollTop = view.rowOf.get(bucket.lane) * ROW_HEIGHT - view.height / 2;
    };
  }
  return row;
}

function fillHistogram() {
  const buckets = [];
  let total = 0, most = 0;
  for (const lane of listedThreads()) {
    lane.forEachDelay((start, length) => {
      const bucket = buckets[32 - Math.clz32(length / 1000)] ??= { count: 0, length: -1 };
      most = Math.max(most, ++bucket.count);
      total++;
      if (length > bucket.length)
        Object.assign(bucket, { lane, start, length });
    });
  }
  byId('histogram').replaceChildren(...Array.from(buckets, (b, i) => histogramRow(b, i, most))
    .slice(buckets.findIndex(Boolean)));
  byId('histogram-note').textContent = `${total} waits for a CPU, log scale`;
}

function selectStall(stall) {
  view.stall = stall;
  recording.stalls.forEach(other => other.button.setAttribute('aria-pressed', other === stall));
  byId('explanation').textContent = `${stall?.text ?? ''}\n${recording.notes}`.trim();
  arrangeRows();
  if (stall)
    fit(stall.start, stall.end);
}

function describeThreadSpan(lane, i) {
  const kind = lane.kind(i), end = lane.starts[i + 1];
  if (kind === RUNNING || kind === RUNNABLE) {
    return [lane.cpu(i) !== NO_CPU && `on CPU ${lane.cpu(i)}`,
            lane.prioOffset(i) !== NO_PRIO && `kernel priority ${PRIO_BASE + lane.prioOffset(i)}`];
  }
  if (!lane.isAsleep(i))
    return [];
  return [lane.waker(i) ? `woken by ${lane.waker(i).labelAt(end)}` : WAKER_NAMES[lane.value(i)],
          ...lane.stack(i).slice(0, MAX_FRAMES).map(frame => `  ${frame}`)];
}

function describe({ lane, index: i }) {
  const start = lane.starts[i], end = lane.starts[i + 1];
  const thread = lane.holder ? lane.holder(i) : lane, cgroup = thread?.nameAt(end).cgroup;
  return [thread?.labelAt(end) ?? lane.label,
          `${KIND_NAMES[lane.kind(i)]} for ${formatLength(end - start)} from ${formatTime(start, 6)}`,
          lane.kind(i) === UNKNOWN && recording.reasons[lane.value(i)],
          cgroup && `cgroup ${cgroup}`,
          ...lane.holder ? [] : describeThreadSpan(lane, i)].filter(Boolean).join('\n');
}

function spanAt({ offsetX: x, offsetY: y }) {
  const lane = view.rows[rowAt(y)];
  if (x < LABEL_WIDTH || y < AXIS_HEIGHT || !(lane instanceof Lane) || !lane.count)
    return null;
  return { lane, index: lane.indexAt(timeOf(x)) };
}

function hover(span, event) {
  view.hover = span;
  tooltip.hidden = !span;
  if (span) {
    tooltip.textContent = describe(span);
    tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth)}px`;
    tooltip.style.top = `${Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight)}px`;
  }
  redraw();
}

canvas.onpointerdown = event => dragX = event.clientX;
onpointerup = onpointercancel = () => dragX = null;
onpointermove = event => {
  if (dragX !== null) {
    pan(dragX - event.clientX);
    dragX = event.clientX;
  }
  if (view.hover || event.target === canvas)
    hover(dragX === null && event.target === canvas ? spanAt(event) : null, event);
};
canvas.ondblclick = event => {
  const span = spanAt(event);
  if (span)
    fit(span.lane.starts[span.index], span.lane.starts[span.index + 1]);
};
canvas.addEventListener('wheel', event => {
  if (event.ctrlKey || event.metaKey)
    zoom(2 ** (event.deltaY / 240), timeOf(Math.max(event.offsetX, LABEL_WIDTH)));
  else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
    pan(event.deltaX || event.deltaY);
  else
    return;
  event.preventDefault();
}, { passive: false });

const KEYS = {
  'w': () => zoom(1 / 2), 's': () => zoom(2), 'a': () => pan(-100), 'd': () => pan(100),
  '0': () => show(0, recording.length), '/': () => search.focus(),
};
onkeydown = event => {
  const action = KEYS[event.key.toLowerCase()];
  if (action && event.target !== search && !event.ctrlKey && !event.metaKey && !event.altKey) {
    action();
    event.preventDefault();
  }
};
byId('zoom-in').onclick = KEYS.w;
byId('zoom-out').onclick = KEYS.s;
byId('zoom-all').onclick = KEYS[0];

search.oninput = () => {
  const text = search.value.trim().toLowerCase();
  view.matches = text ? new Set([...threads.values()].filter(lane => lane.matches(text))) : null;
  arrangeRows();
  fillHistogram();
};
scroller.onscroll = () => {
  view.top = scroller.scrollTop;
  hover(null);
};
onresize = layOut;

document.title = byId('title').textContent =
  recording.host ? `Scheduling on ${recording.host}` : 'Scheduling';
for (const kind of [RUNNING, RUNNABLE, BLOCKED, SLEEPING, STOPPED, UNKNOWN]) {
  const swatch = element('i', '');
  swatch.style.background = kind === UNKNOWN ?
    'repeating-linear-gradient(135deg, #8a8f98 0 1px, #fff 1px 4px)' : COLOURS[kind];
  byId('legend').append(element('span', swatch, KIND_NAMES[kind]));
}
for (const stall of recording.stalls) {
  stall.button = element('button',
    `${threads.get(stall.thread).labelAt(stall.end)} ${stall.ms.toFixed(1)} ms`);
  stall.button.onclick = () => selectStall(stall);
  byId('stalls').append(stall.button);
}
show(0, recording.length);
selectStall(recording.stalls[0]);
fillHistogram();
