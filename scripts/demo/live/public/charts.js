import uPlot from './uplot.js';

/** @typedef {import('../timeline.js').TimelineView} TimelineView */

const STRATEGIES = {
  none: { label: 'No cache', fill: '#fdf0ee' },
  ttl: { label: 'Plain TTL', fill: '#fdf8e7' },
  xfetch: { label: 'XFetch', fill: '#eff9f1' },
};
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const px = (length) => length * devicePixelRatio;

/** @type {TimelineView} */
let view = { from: 0, to: 1, samples: [], stretches: [], expiries: [], refreshes: [], actions: [] };

const queries = chart('queries-chart', [{ stroke: colour('queries'), fill: `${colour('queries')}22` }], {
  // The top of the chart is kept for labels and refreshes.
  scale: { range: (_, __, max) => [0, Math.max(10, max ?? 0) * 1.6] },
  draw: [drawLabels, drawRefreshes],
});
const latency = chart('latency-chart', [{ stroke: colour('p50') }, { stroke: colour('p99') }], {
  scale: { distr: 3, range: () => [0.1, 10_000] },
  axis: { splits: () => [0.1, 1, 10, 100, 1000, 10_000], filter: (_, splits) => splits },
});

/** @param {TimelineView} timeline */
export function draw(timeline) {
  view = timeline;
  const column = (name) => view.samples.map((sample) => sample[name]);
  queries.setData([column('at'), column('queriesPerSecond')]);
  latency.setData([column('at'), column('p50Ms'), column('p99Ms')]);
}

function chart(id, series, { scale, axis = {}, draw = [] }) {
  const element = document.getElementById(id);
  const size = () => ({ width: element.clientWidth, height: 230 });
  const secondsAgo = (at) => (at === view.to ? 'now' : `${Math.round((at - view.to) / 1000)} s`);
  const ticks = ({ width }) => {
    const stepMs = width < 600 ? 15_000 : 5000;
    return Array.from({ length: (view.to - view.from) / stepMs + 1 }, (_, n) => view.from + n * stepMs);
  };
  const plot = new uPlot(
    {
      ...size(),
      legend: { show: false },
      cursor: { show: false },
      padding: [8, 16, 0, 0],
      scales: { x: { time: false, range: () => [view.from, view.to] }, y: scale },
      axes: [
        { size: 30, grid: { show: false }, splits: ticks, values: (_, splits) => splits.map(secondsAgo) },
        { size: 56, grid: { width: 1 }, ...axis },
      ],
      series: [{}, ...series.map((line) => ({ width: 2, points: { show: false }, ...line }))],
      hooks: { drawClear: [drawStrategies, drawExpiries].map(clipped), draw: draw.map(clipped) },
    },
    [[], ...series.map(() => [])],
    element,
  );
  new ResizeObserver(() => plot.setSize(size())).observe(element);
  return plot;
}

/** Gives a painter the canvas, clipped to the plot, with the plot's box and a map from time to x. */
function clipped(paint) {
  return (plot) => {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    paint(ctx, bbox, (at) => Math.round(plot.valToPos(at, 'x', true)));
    ctx.restore();
  };
}

/** Cut to the time in view, so that a long one keeps its label. */
function stretches() {
  return view.stretches.map(({ strategy, from, to = view.to }) => ({
    from: Math.max(from, view.from),
    to,
    ...STRATEGIES[strategy],
  }));
}

function drawStrategies(ctx, { top, height }, x) {
  for (const { from, to, fill } of stretches()) {
    ctx.fillStyle = fill;
    ctx.fillRect(x(from), top, x(to) - x(from), height);
  }
}

function drawExpiries(ctx, { top, height }, x) {
  ctx.strokeStyle = `${colour('muted')}99`;
  ctx.lineWidth = px(1);
  ctx.setLineDash([px(4), px(4)]);
  ctx.beginPath();
  for (const { at } of view.expiries) {
    ctx.moveTo(x(at), top + px(54));
    ctx.lineTo(x(at), top + height);
  }
  ctx.stroke();
}

function drawLabels(ctx, { top }, x) {
  ctx.fillStyle = colour('ink');
  ctx.textAlign = 'left';
  ctx.textBaseline = 'top';
  ctx.font = `600 ${px(13)}px system-ui, sans-serif`;
  for (const { from, to, label } of stretches()) {
    if (ctx.measureText(label).width + px(8) < x(to) - x(from)) ctx.fillText(label, x(from) + px(6), top + px(4));
  }
  ctx.font = `${px(12)}px system-ui, sans-serif`;
  for (const [n, { at, label }] of view.actions.entries()) {
    const y = top + px(22 + (n % 2) * 15);
    ctx.fillRect(x(at), y, px(2), px(13));
    ctx.fillText(label, x(at) + px(5), y);
  }
}

function drawRefreshes(ctx, { top }, x) {
  for (const { at, onWorker } of view.refreshes) {
    ctx.fillStyle = colour(onWorker ? 'worker' : 'api');
    ctx.beginPath();
    ctx.roundRect(x(at) - px(5), top + px(58), px(10), px(10), onWorker ? px(5) : 0);
    ctx.fill();
  }
}
