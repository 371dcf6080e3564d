#!/usr/bin/env node
// Times Pentad beside tfjs-node, TF.js's wasm backend and ONNX Runtime, and checks its results against tfjs-node's.
// Run install-peers first, and race on an idle machine.
//
//   node bench/race/race.cjs models|pipelines|training|ops|zoo [--grep REGEX] [--rounds N] [--check-only] [--json FILE]
//
// Each figure is the best of the rounds, and tfjs-node's is also its best of three settings. A column "x PEER" is
// the peer's time over Pentad's. "x first" (the first call) and "x memory" (its peak) are against tfjs-node.
// The exit status is 1 if any result is wrong.
'use strict';
const {spawnSync} = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const {parseArgs} = require('node:util');
const v8 = require('node:v8');

const {PEERS} = require('./peers.cjs');
const {SUITES} = require('./workloads.cjs');

/** The largest difference allowed, as a share of the output's largest magnitude or of SMALLEST_SCALE. */
const TOLERANCE = 1e-3;
const SMALLEST_SCALE = 0.01;
const BUDGET_MILLISECONDS = 400;

const KEEP_FREED_MEMORY = {MALLOC_MMAP_MAX_: '0', MALLOC_TRIM_THRESHOLD_: '4000000000'};
const ONE_THREAD = {...KEEP_FREED_MEMORY, TF_NUM_INTRAOP_THREADS: '1', TF_NUM_INTEROP_THREADS: '1'};
const REFERENCE = {runtime: 'tfjs-node', env: KEEP_FREED_MEMORY};
const PENTAD = {runtime: 'Pentad'};
const OTHERS = [
  {runtime: 'tfjs-node', env: ONE_THREAD},
  {runtime: 'tfjs-node', env: {...ONE_THREAD, TF_ENABLE_ONEDNN_OPTS: '0'}},
  // It needs minutes for some large inputs, and is then no contender.
  {runtime: 'wasm', timeout: 5000},
  {runtime: 'onnx'},
];
const RUNTIMES = ['Pentad', 'tfjs-node', 'wasm', 'onnx'];

const {values: options, positionals: [suite]} = parseArgs({
  allowPositionals: true,
  options: {
    'grep': {type: 'string', default: ''},
    'rounds': {type: 'string', default: '1'},
    'check-only': {type: 'boolean'},
    'json': {type: 'string'},
  },
});

function onnxFileOf({name, isModel}) {
  const file = path.join(PEERS, 'onnx', `${name}.onnx`);
  if (isModel && !fs.existsSync(file)) spawnSync(process.execPath, [require.resolve('./onnx/convert.cjs'), name, file]);
  return fs.existsSync(file) ? file : undefined;
}

function run({runtime, env, timeout = 300_000}, workload) {
  const onnxFile = runtime === 'onnx' ? onnxFileOf(workload) : undefined;
  if (runtime === 'onnx' && !onnxFile) return {error: 'it has no ONNX form'};
  const job = {runtime, suite, name: workload.name, onnxFile, budget: options['check-only'] ? 0 : BUDGET_MILLISECONDS};
  const child = spawnSync(process.execPath, [require.resolve('./contender.cjs'), JSON.stringify(job)], {
    env: {...process.env, ...env}, stdio: ['ignore', 'ignore', 'ignore', 'pipe'], maxBuffer: Infinity, timeout,
  });
  return child.status === 0 ? v8.deserialize(child.output[3]) : {error: `ended with ${child.signal ?? child.status}`};
}

const largestMagnitude = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
const rootMeanSquare = (values) => Math.sqrt(values.reduce((sum, value) => sum + value ** 2, 0) / values.length);

function difference(outputs, reference, {uncomparedOutput, comparesNorms}) {
  if (reference.length === 0 || outputs.length !== reference.length) return Infinity;
  const sizeOf = comparesNorms ? rootMeanSquare : largestMagnitude;
  return Math.max(...reference.map((wanted, k) => {
    if (outputs[k].length !== wanted.length) return Infinity;
    if (k === uncomparedOutput) return 0;
    return sizeOf(wanted.map((value, i) => value - outputs[k][i])) / Math.max(sizeOf(wanted), SMALLEST_SCALE);
  }));
}

function race(workload) {
  const row = {name: workload.name, milliseconds: {}, firstMilliseconds: {}, peakMegabytes: {}, difference: 0};
  const enter = (contender) => {
    const result = run(contender, workload);
    for (const [figure, value] of Object.entries(result.figures ?? {})) {
      row[figure][contender.runtime] = Math.min(row[figure][contender.runtime] ?? Infinity, value);
    }
    return result;
  };
  for (let round = 0; round < Number(options.rounds); round++) {
    const [reference, ours] = [REFERENCE, PENTAD].map(enter);
    if (reference.error || ours.error) return {...row, error: ours.error ?? `tfjs-node failed: ${reference.error}`};
    row.difference = Math.max(row.difference, difference(ours.outputs, reference.outputs, workload));
    if (!options['check-only']) OTHERS.forEach(enter);
  }
  return row.difference <= (workload.tolerance ?? TOLERANCE) ? row : {...row, error: 'wrong result'};
}

const format = (value) => (Number.isFinite(value) ? String(Number(value.toPrecision(3))) : '-');
const printLine = (name, cells) => console.log(name.padEnd(30) + cells.map((cell) => cell.padStart(12)).join(''));

function ratiosOf({milliseconds, firstMilliseconds, peakMegabytes}) {
  const over = (figure, peer) => figure[peer] / figure.Pentad;
  return [
    over(milliseconds, 'tfjs-node'), over(milliseconds, 'onnx'), over(firstMilliseconds, 'tfjs-node'),
    over(peakMegabytes, 'tfjs-node'),
  ];
}

function geometricMean(values) {
  const known = values.filter(Number.isFinite);
  return Math.exp(known.reduce((sum, value) => sum + Math.log(value), 0) / known.length);
}

function main() {
  if (!Object.hasOwn(SUITES, suite)) throw new Error(`name a suite: ${Object.keys(SUITES).join(', ')}`);
  if (!fs.existsSync(PEERS)) throw new Error('run bench/race/install-peers first');
  printLine('milliseconds', [...RUNTIMES, 'x tfjs-node', 'x onnx', 'x first', 'x memory', 'difference']);
  const rows = SUITES[suite]().filter(({name}) => new RegExp(options.grep).test(name)).map((workload) => {
    const row = race(workload);
    const figures = [...RUNTIMES.map((runtime) => row.milliseconds[runtime]), ...ratiosOf(row)].map(format);
    printLine(row.name, [...figures, row.error ? `  ${row.error}` : row.difference.toExponential(0)]);
    return row;
  });

  const right = rows.filter(({error}) => !error);
  const means = [0, 1, 2, 3].map((column) => geometricMean(right.map((row) => ratiosOf(row)[column])));
  printLine('geometric mean', [...RUNTIMES.map(() => ''), ...means.map(format)]);
  console.log(`${right.length} of ${rows.length} right`);
  if (options.json) {
    const machine = `${os.cpus()[0].model.trim()}, ${os.availableParallelism()} cores`;
    fs.writeFileSync(options.json, `${JSON.stringify({suite, machine, rows}, null, 2)}\n`);
  }
  return rows.length > 0 && right.length === rows.length;
}

try {
  process.exitCode = main() ? 0 : 1;
} catch (error) {
  console.error(`race: ${error.message}`);
  process.exitCode = 2;
}
