#!/usr/bin/env node
// Draws what `race.cjs --json` wrote as an SVG chart of speeds, with tfjs-node's as 1.
//
//   node bench/race/chart.cjs RESULTS.json CHART.svg
'use strict';
const fs = require('node:fs');

const SERIES = [
  {runtime: 'Pentad', label: 'Pentad', colour: '#1f6feb'},
  {runtime: 'onnx', label: 'ONNX Runtime', colour: '#d97706'},
  {runtime: 'tfjs-node', label: 'tfjs-node', colour: '#8b949e'},
];
const WIDTH = 760;
const LEFT = 190;
const RIGHT = 110;
const TOP = 76;
const BAR_HEIGHT = 11;
const ROW_GAP = 10;

const escapeXml = (words) => words.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
const text = (x, y, words, style = '') => `<text x="${x}" y="${y}" ${style}>${escapeXml(words)}</text>`;
const box = (x, y, width, height, colour) =>
  `<rect x="${x}" y="${y}" width="${width}" height="${height}" fill="${colour}"/>`;

const speedOf = ({milliseconds}, runtime) => milliseconds['tfjs-node'] / milliseconds[runtime];

function drawRow(row, top, series, scale) {
  const bars = series.map(({runtime, colour}, i) => {
    const speed = speedOf(row, runtime);
    if (!Number.isFinite(speed)) return '';
    const [y, length] = [top + i * BAR_HEIGHT, Math.round(speed * scale)];
    const caption = `${speed.toFixed(1)}x, ${Number(row.milliseconds[runtime].toPrecision(3))} ms`;
    return box(LEFT, y, length, BAR_HEIGHT - 1, colour) + text(LEFT + length + 4, y + 9, caption, 'font-size="10"');
  });
  return [text(LEFT - 8, top + series.length * BAR_HEIGHT / 2 + 4, row.name, 'text-anchor="end"'), ...bars];
}

function draw({suite, machine, rows: allRows}) {
  const rows = allRows.filter(({error}) => !error);
  const series = SERIES.filter(({runtime}) => rows.some(({milliseconds}) => runtime in milliseconds));
  const speeds = rows.flatMap((row) => series.map(({runtime}) => speedOf(row, runtime))).filter(Number.isFinite);
  const scale = (WIDTH - LEFT - RIGHT) / Math.max(...speeds);
  const rowHeight = series.length * BAR_HEIGHT + ROW_GAP;
  const height = TOP + rows.length * rowHeight;
  const legend = series.map(({label, colour}, i) =>
    box(LEFT + 130 * i, 52, 10, 10, colour) + text(LEFT + 130 * i + 15, 61, label));
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" font-family="sans-serif" ` +
        'font-size="12">',
    box(0, 0, WIDTH, height, 'white'),
    text(LEFT, 22, `Speed on ${suite}, with tfjs-node as 1 (longer is faster)`, 'font-size="15" font-weight="bold"'),
    text(LEFT, 40, machine, 'fill="#57606a"'),
    ...legend,
    ...rows.flatMap((row, i) => drawRow(row, TOP + i * rowHeight, series, scale)),
    '</svg>\n',
  ].join('\n');
}

const [results, chart] = process.argv.slice(2);
if (chart) {
  fs.writeFileSync(chart, draw(JSON.parse(fs.readFileSync(results))));
} else {
  console.error('usage: chart.cjs RESULTS.json CHART.svg');
  process.exitCode = 2;
}
