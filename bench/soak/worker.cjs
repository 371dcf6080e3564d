'use strict';
const {parentPort, workerData: {side}} = require('node:worker_threads');

const {answer, loadModel} = require('./jobs.cjs');

async function main() {
  const model = await loadModel('esrgan-x2');
  await answer(model, [1, side, side]);
  parentPort.postMessage('busy');
  for (;;) await answer(model, [1, side, side]);
}

main();
