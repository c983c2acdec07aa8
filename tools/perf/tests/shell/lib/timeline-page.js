// SPDX-License-Identifier: GPL-2.0
// Uses the page of timehist_views.sh's story as a reader would, and says what it finds.
const service = [...threads.values()].find(lane => lane.tid === 10);
const holder = [...threads.values()].find(lane => lane.tid === 11);
const MS = 1e6;

function pointAt(lane, time) {
  const box = canvas.getBoundingClientRect();
  return { clientX: box.left + xOf(time), bubbles: true,
           clientY: box.top + yOf(view.rowOf.get(lane)) + ROW_HEIGHT / 2 };
}

function colourAt(x, y) {
  draw();
  return '#' + [...pen.getImageData(x, y, 1, 1).data.slice(0, 3)]
    .map(value => value.toString(16).padStart(2, '0')).join('');
}

function hoverOver(lane, time) {
  canvas.dispatchEvent(new PointerEvent('pointermove', pointAt(lane, time)));
  return tooltip.hidden ? 'nothing' : tooltip.textContent.replaceAll('\n', '|');
}

const range = () => `${Math.round(view.from / MS)} ${Math.round(view.to / MS)}`;
const rowNames = () => view.rows.map(row => row.label ?? row).join('|');
const press = key => dispatchEvent(new KeyboardEvent('keydown', { key }));

say('rows', rowNames());
say('explanation', byId('explanation').textContent.split('\n')[2].trim());
say('opens on', range());
say('highlight', colourAt(xOf(120 * MS), yOf(view.rowOf.get(service)) + 2));
say('histogram', [...byId('histogram').children].filter(row => row.title)
  .map(row => `${row.children[0].textContent}=${row.children[1].textContent}`).join('|'));
say('sleep', hoverOver(service, 120 * MS));
say('run', hoverOver([...threads.values()].find(lane => lane.tid === 20), 120 * MS));
say('cpu', hoverOver(cpus[0], 120 * MS));

view.stall = null;
show(139 * MS, 141 * MS);
const between = yOf(view.rowOf.get(holder));
say('arrow', colourAt(xOf(140.2 * MS), between + 1) !== colourAt(xOf(140.2 * MS) + 5, between + 1));
say('runnable', colourAt(xOf(139.9 * MS), between + 5));

press('0');
say('all', range());
say('gap', hoverOver(cpus[2], 30 * MS));
press('w');
say('zoomed', range());
canvas.dispatchEvent(new PointerEvent('pointerdown', pointAt(service, 100 * MS)));
canvas.dispatchEvent(new PointerEvent('pointermove', pointAt(service, 80 * MS)));
dispatchEvent(new PointerEvent('pointerup'));
say('dragged', range());
canvas.dispatchEvent(new WheelEvent('wheel', { ...pointAt(service, view.from), ctrlKey: true,
                                               deltaY: -240 }));
say('wheeled', range());

search.value = 'HOLD';
search.dispatchEvent(new Event('input'));
say('found', rowNames());
say('images', document.images.length);
