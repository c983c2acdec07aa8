// SPDX-License-Identifier: GPL-2.0
// Paints the rows that are in sight. Nothing here changes the view.
'use strict';

const LABEL_WIDTH = 180, AXIS_HEIGHT = 26, ROW_HEIGHT = 24, PAD = 3, MAX_ARROWS = 120;
const COLOURS = { [UNKNOWN]: '#8a8f98', [RUNNING]: '#3f9c5a', [RUNNABLE]: '#f0a020',
                  [BLOCKED]: '#7a52a8', [SLEEPING]: '#dfe6f0', [STOPPED]: '#795548' };
const INK = '#1d2530', FAINT = '#e6e9ef', STALL_INK = '#c62828', BUSY = '#6f8fbf';

const canvas = document.getElementById('lanes');
const pen = canvas.getContext('2d');

// rows holds lanes, and a string for each heading; rowOf is its inverse.
const view = { from: 0, to: 1, top: 0, width: 0, height: 0, rows: [], rowOf: new Map(),
               matches: null, stall: null, hover: null };

const scale = () => (view.width - LABEL_WIDTH) / (view.to - view.from);
const xOf = time => LABEL_WIDTH + (time - view.from) * scale();
const timeOf = x => view.from + (x - LABEL_WIDTH) / scale();
const yOf = row => AXIS_HEIGHT + row * ROW_HEIGHT - view.top;
const rowAt = y => Math.floor((y - AXIS_HEIGHT + view.top) / ROW_HEIGHT);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const HATCH = (() => {
  const tile = new OffscreenCanvas(6, 6), tilePen = tile.getContext('2d');
  tilePen.strokeStyle = '#a9aeb7';
  tilePen.stroke(new Path2D('M0 6L6 0M-1 1L1 -1M5 7L7 5'));
  return pen.createPattern(tile, 'repeat');
})();

function fill(style, x, y, width, height) {
  pen.fillStyle = style;
  pen.fillRect(x, y, width, height);
}

function write(text, x, y, room, style = INK) {
  const width = pen.measureText(text).width;
  pen.fillStyle = style;
  if (width > room)
    text = text.slice(0, Math.max(0, Math.floor(text.length * room / width) - 2)) + '\u2026';
  pen.fillText(text, x, y);
}

function spanStyle(lane, i) {
  if (lane.kind(i) === UNKNOWN)
    return HATCH;
  const holder = lane.holder?.(i);
  if (holder)
    return view.matches && !view.matches.has(holder) ? FAINT : holder.colour;
  return COLOURS[lane.kind(i)];
}

function drawSpan(lane, i, left, right, y) {
  const style = spanStyle(lane, i), kind = lane.kind(i);
  if (!style)
    return;
  fill(style, left, y + PAD, right - left, ROW_HEIGHT - 2 * PAD);
  if (right - left < 44)
    return;
  const text = lane.holder?.(i)?.labelAt(lane.starts[i + 1]) ??
    `${KIND_NAMES[kind]} ${formatLength(lane.length(i))}`;
  const dark = !lane.holder && [RUNNING, BLOCKED, STOPPED].includes(kind);
  if (lane.holder || pen.measureText(text).width < right - left - 8)
    write(text, left + 4, y + ROW_HEIGHT / 2, right - left - 8, dark ? '#fff' : INK);
}

// Spans narrower than a pixel share a column, stacked by the time spent in each state.
function drawColumn(lane, x, y, shares) {
  const height = ROW_HEIGHT - 2 * PAD;
  let bottom = y + PAD + height;
  for (const kind of [RUNNING, RUNNABLE, BLOCKED, STOPPED, UNKNOWN, SLEEPING]) {
    if (!shares[kind])
      continue;
    const part = Math.min(Math.max(shares[kind] * height, 3), bottom - y - PAD);
    fill(lane.holder && kind === RUNNING ? BUSY : COLOURS[kind], x, bottom -= part, 1, part);
  }
  shares.fill(0);
}

function drawLane(lane, y) {
  const perNs = scale(), shares = new Float64Array(KIND_NAMES.length);
  let column = -1;
  for (let i = lane.indexAt(view.from); i < lane.count && lane.starts[i] < view.to; i++) {
    const left = LABEL_WIDTH + Math.max(lane.starts[i] - view.from, 0) * perNs;
    const right = Math.min(LABEL_WIDTH + (lane.starts[i + 1] - view.from) * perNs, view.width);
    if (right - left >= 1) {
      drawSpan(lane, i, left, right, y);
      continue;
    }
    if (column !== Math.floor(left)) {
      drawColumn(lane, column, y, shares);
      column = Math.floor(left);
    }
    if (!view.matches || !lane.holder || lane.kind(i) !== RUNNING ||
        view.matches.has(lane.holder(i)))
      shares[lane.kind(i)] += right - left;
  }
  drawColumn(lane, column, y, shares);
}

// From the waker's lane to the end of a sleep. An interrupt has no lane: it gets only the head.
function drawWakeup(lane, i, style) {
  const x = xOf(lane.starts[i + 1]), row = view.rowOf.get(lane);
  const fromRow = view.rowOf.get(lane.waker(i)), down = fromRow > row ? -1 : 1;
  const y = yOf(row) + ROW_HEIGHT / 2 - down * 3;
  if (fromRow !== undefined) {
    const fromY = yOf(fromRow) + ROW_HEIGHT / 2;
    fill(style, x - 0.5, fromY, 1.2, y - fromY);
    fill(style, x - 2, fromY - 2, 4, 4);
  }
  pen.fillStyle = style;
  pen.fill(new Path2D(`M${x} ${y}l-3.5 ${-7 * down}h7z`));
}

// The wakeups in sight; none if there are too many to tell apart.
function visibleWakeups(rows) {
  const wakeups = [];
  for (const lane of rows.filter(row => row instanceof ThreadLane)) {
    for (let i = lane.indexAt(view.from); i < lane.count && lane.starts[i + 1] <= view.to; i++) {
      if (lane.isAsleep(i) && lane.value(i) > 1 && wakeups.push([lane, i]) > MAX_ARROWS)
        return [];
    }
  }
  return wakeups;
}

function drawStall() {
  const { start, end, thread } = view.stall, row = view.rowOf.get(threads.get(thread));
  const left = Math.max(xOf(start), 0);
  const width = Math.max(Math.min(xOf(end), view.width + 9) - left, 2);
  if (end < view.from || start > view.to)
    return;
  fill('#c6282812', left, 0, width, view.height);
  fill('#c6282880', left, 0, 1, view.height);
  fill('#c6282880', left + width - 1, 0, 1, view.height);
  pen.strokeStyle = STALL_INK;
  pen.lineWidth = 2;
  if (row !== undefined)
    pen.strokeRect(left, yOf(row) + 2, width, ROW_HEIGHT - 4);
}

function axisTicks() {
  const least = 130 / scale(), decade = 10 ** Math.max(Math.floor(Math.log10(least)), 0);
  const step = [1, 2, 5, 10].map(n => n * decade).find(n => n >= least);
  const decimals = Math.max(9 - Math.floor(Math.log10(step)), 0), ticks = [];
  let time = Math.ceil((view.from + recording.origin_ns) / step) * step - recording.origin_ns;
  for (; time < view.to; time += step)
    ticks.push({ x: Math.round(xOf(time)), text: formatTime(time, decimals) });
  return ticks;
}

function drawLabel(row, y) {
  const heading = typeof row === 'string';
  const stalled = view.stall && row === threads.get(view.stall.thread);
  fill(heading ? '#f3f5f8' : '#fff', 0, y, heading ? view.width : LABEL_WIDTH, ROW_HEIGHT);
  pen.font = `${heading || stalled ? 'bold ' : ''}12px system-ui, sans-serif`;
  if (row.colour)
    fill(row.colour, 8, y + 8, 8, 8);
  write(row.label ?? row, row.colour ? 21 : 8, y + ROW_HEIGHT / 2,
        heading ? view.width : LABEL_WIDTH - 25, stalled ? STALL_INK : INK);
}

function draw() {
  const first = rowAt(AXIS_HEIGHT), rows = view.rows.slice(first, rowAt(view.height) + 1);
  const ticks = axisTicks();

  fill('#fff', 0, 0, view.width, view.height);
  pen.font = '11px system-ui, sans-serif';
  pen.textBaseline = 'middle';
  ticks.forEach(tick => fill(FAINT, tick.x, 0, 1, view.height));
  rows.forEach((row, i) => row instanceof Lane && drawLane(row, yOf(first + i)));
  if (view.stall)
    drawStall();
  visibleWakeups(rows).forEach(([lane, i]) => drawWakeup(lane, i, '#33415c'));
  if (view.hover?.lane.isAsleep?.(view.hover.index) && view.hover.lane.value(view.hover.index) > 1)
    drawWakeup(view.hover.lane, view.hover.index, '#0b57d0');
  rows.forEach((row, i) => drawLabel(row, yOf(first + i)));

  fill('#fff', 0, 0, view.width, AXIS_HEIGHT);
  pen.font = '11px system-ui, sans-serif';
  write(recording.zone ?? 'seconds', 8, AXIS_HEIGHT / 2, LABEL_WIDTH);
  for (const tick of ticks) {
    fill('#98a1b0', tick.x, 6, 1, AXIS_HEIGHT - 6);
    write(tick.text, tick.x + 4, AXIS_HEIGHT / 2, 126);
  }
}
