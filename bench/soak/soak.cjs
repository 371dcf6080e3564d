// Repeats all of the jobs at once for some minutes, and judges the process's memory. scripts/soak starts it.
'use strict';
const {setTimeout: sleep} = require('node:timers/promises');

const tf = require('../..');
const {judge, median} = require('../figures.cjs');
const {JOBS} = require('./jobs.cjs');

const MB = 2 ** 20;
const REPORTS = 20;
const FEWEST_ROUNDS = 40;
/** The last quarter's median over the second's. The first quarter fills the caches. */
const MOST_GROWTH = 1.1;
/** The pool swings with the sizes of the latest requests. The rest does not, so a smaller leak shows there. */
const MOST_GROWTH_UNPOOLED = 1.05;
/** The pool gives a block back after at most six idle seconds. */
const IDLE_MS = 7000;
/** What may stay of the memory that the work added: compiled code, cached plans, and gaps in the two heaps. */
const MOST_KEPT_SHARE = 0.35;

const megabytes = (bytes) => `${(bytes / MB).toFixed(0)} MB`;

function sample(label) {
  globalThis.gc();
  const {rss, heapUsed} = process.memoryUsage();
  const {numTensors, bytesInUse, bytesPooled} = tf.memory();
  if (label) {
    const {user, system} = process.cpuUsage();
    const seconds = Math.round((user + system) / 1e6);
    const sizes = {resident: rss, engine: bytesInUse, pooled: bytesPooled, heap: heapUsed};
    const parts = Object.entries(sizes).map(([name, bytes]) => `${name} ${megabytes(bytes)}`);
    console.log(`${label.padEnd(22)}${parts.join(', ')}, ${numTensors} tensors, ${seconds} CPU s`);
  }
  return {rss, numTensors, bytesInUse, bytesPooled};
}

/** Returns the late median. */
function judgeFlat(name, series, mostGrowth) {
  const quarter = series.length >> 2;
  const [early, late] = [series.slice(quarter, 2 * quarter), series.slice(-quarter)].map(median);
  judge(late <= mostGrowth * early, `${name} is flat: ${megabytes(early)}, then ${megabytes(late)}`);
  return late;
}

async function runRounds(minutes) {
  const jobs = await Promise.all(JOBS.map((prepare) => prepare()));
  const samples = [];
  const start = performance.now();
  for (let reports = 0, elapsed = 0; elapsed < minutes;) {
    await Promise.all(jobs.map(({step}) => step()));
    elapsed = (performance.now() - start) / 60_000;
    const isDue = elapsed >= reports * minutes / REPORTS;
    if (isDue) reports++;
    samples.push(sample(isDue && `${elapsed.toFixed(1)} min, round ${samples.length + 1}`));
  }
  for (const {dispose} of jobs) dispose?.();
  return samples;
}

async function main(minutes) {
  if (!(minutes > 0)) throw new Error('usage: scripts/soak [MINUTES]');
  const before = sample('start');
  const samples = await runRounds(minutes);
  // Each collection may free recordings, whose blocks then wait in the pool in their turn.
  for (let collection = 0; collection < 2; collection++) {
    globalThis.gc();
    await sleep(IDLE_MS);
  }
  const idle = sample('idle');

  judge(samples.length >= FEWEST_ROUNDS, `${samples.length} rounds ran, of the ${FEWEST_ROUNDS} needed to judge`);
  const busyRss = judgeFlat('resident memory', samples.map(({rss}) => rss), MOST_GROWTH);
  judgeFlat('unpooled memory', samples.map(({rss, bytesPooled}) => rss - bytesPooled), MOST_GROWTH_UNPOOLED);
  judge(samples.at(-1).numTensors === samples[0].numTensors, 'the count of tensors is flat');
  judge(idle.bytesPooled === 0, 'the pool is empty when idle');
  judge(idle.rss - before.rss <= MOST_KEPT_SHARE * (busyRss - before.rss),
        `idle memory goes back: ${megabytes(before.rss)} at the start, ${megabytes(idle.rss)} at the end`);
}

main(Number(process.argv[2]));
