// Pentad as a server uses it: requests that overlap, workers, and ending at any moment.
'use strict';
const assert = require('node:assert/strict');
const {once} = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const {test} = require('node:test');
const {Worker} = require('node:worker_threads');

const tf = require('../..');
const {ROOT, runInProcess, scriptOf, temporaryFolder} = require('./support/fixtures');

test('requests in flight together get their own answers', async () => {
  const model = tf.sequential({layers: [
    tf.layers.conv2d({inputShape: [64, 64, 3], filters: 32, kernelSize: 3, kernelInitializer: 'ones'}),
    tf.layers.globalMaxPooling2d({}),
  ]});
  const tensorCount = tf.memory().numTensors;
  await Promise.all(Array.from({length: 48}, async (_, request) => {
    const upload = tf.fill([64, 64, 3], request);
    const image = await tf.node.decodeImageAsync(await tf.node.encodePng(upload));
    const scores = tf.tidy(() => model.predict(image.toFloat().expandDims()));
    const answer = scores.data();
    tf.dispose([upload, image, scores]);
    assert.deepEqual([...await answer].map(Math.round), new Array(32).fill(27 * request));
  }));
  assert.equal(tf.memory().numTensors, tensorCount);
});

test('workers that load at once compute their own answers, on the threads that there already are', async (t) => {
  // The same on any machine: a pool for each worker would show, and one background thread serves them all.
  const defaultCount = tf.pentad.threadCount();
  t.after(() => tf.pentad.setThreadCount(defaultCount));
  tf.pentad.setThreadCount(4);
  const compute = async (root, factor) => {
    const pentad = require(root);
    const {parentPort} = require('node:worker_threads');
    parentPort.postMessage((await pentad.fill([300, 300], factor).matMul(pentad.ones([300, 300])).data())[0]);
    parentPort.once('message', () => parentPort.close());
  };
  const threadCount = () => (process.platform === 'linux' ? fs.readdirSync('/proc/self/task').length : 0);
  await tf.ones([300, 300]).matMul(tf.ones([300, 300])).data();
  await fs.promises.stat(ROOT);
  const threadsBefore = threadCount();

  const workers = [1, 2, 3, 4].map((factor) => new Worker(scriptOf(compute, factor), {eval: true}));
  const answers = await Promise.all(workers.map((worker) => once(worker, 'message')));
  const threadsAdded = threadCount() - threadsBefore;
  workers.forEach((worker) => worker.postMessage('end'));
  assert.deepEqual(answers.flat(), [300, 600, 900, 1200]);
  assert.ok(threadsAdded <= workers.length, `${threadsAdded} new threads`);
  assert.deepEqual((await Promise.all(workers.map((worker) => once(worker, 'exit')))).flat(), [0, 0, 0, 0]);
});

/** Starts long jobs of every kind, then calls `whenBusy`. */
function keepBusy(root, whenBusy) {
  const pentad = require(root);
  const x = pentad.ones([700, 700]);
  const image = x.reshape([700, 700, 1]);
  const jobs = [
    () => {
      const product = pentad.tidy(() => x.matMul(x).matMul(x));
      return product.data().finally(() => product.dispose());
    },
    async () => (await pentad.node.decodePngAsync(await pentad.node.encodePng(image))).dispose(),
    () => pentad.node.decodeImageAsync(Buffer.from('not an image')).catch(() => undefined),
  ];
  for (const job of [...jobs, ...jobs]) {
    (async () => {
      // A result that is ready at once does not pass through the event loop.
      for (;;) await job().then(() => new Promise(setImmediate));
    })();
  }
  setTimeout(whenBusy, 30);
}

test('a worker that is ended in mid-computation leaves the process working', async () => {
  const tellParent = () => require('node:worker_threads').parentPort.postMessage('busy');
  const script = `(${keepBusy})(${JSON.stringify(ROOT)}, ${tellParent})`;
  const {stdout, stderr} = await runInProcess(async (root, busy) => {
    const {Worker: Thread} = require('node:worker_threads');
    for (let round = 0; round < 3; round++) {
      const worker = new Thread(busy, {eval: true});
      await new Promise((resolve) => worker.once('message', resolve));
      await worker.terminate();
    }
    const pentad = require(root);
    console.log((await pentad.ones([300, 300]).matMul(pentad.ones([300, 300])).data())[0]);
  }, script);
  assert.deepEqual({stdout, stderr}, {stdout: '300\n', stderr: ''});
});

test('a worker can be ended inside a capture, a profile or a long call of the addon', async () => {
  const spin = (root, place) => {
    const pentad = require(root);
    const forever = (step) => {
      require('node:worker_threads').parentPort.postMessage('inside');
      for (;;) step();
    };
    const x = pentad.ones([400]);
    const words = pentad.fill([50_000], 'word');
    const places = {
      capture: () => pentad.pentad.compile((y) => forever(() => y.exp().dispose()))(x),
      profile: () => pentad.pentad.profile(() => forever(() => x.exp().dispose())),
      strings: () => forever(() => words.dataSync()),
      refusals: () => forever(() => require('node:assert').throws(() => x.tile([-1]))),
    };
    places[place]();
  };
  const scripts = ['capture', 'profile', 'strings', 'refusals'].map((place) => scriptOf(spin, place));
  const {stdout, stderr} = await runInProcess(async (root, ...each) => {
    for (const script of each) {
      const worker = new (require('node:worker_threads').Worker)(script, {eval: true});
      await new Promise((resolve) => worker.once('message', () => setTimeout(resolve, 20)));
      await worker.terminate();
    }
    console.log(require(root).add(1, 2).arraySync());
  }, ...scripts);
  assert.deepEqual({stdout, stderr}, {stdout: '3\n', stderr: ''});
});

test('a process that exits in mid-computation does so silently, with its own status', async () => {
  await assert.rejects(runInProcess(`(root) => (${keepBusy})(root, () => process.exit(7))`),
                       {code: 7, stdout: '', stderr: ''});
});

test('two copies in one process both work, and loading prints nothing', async (t) => {
  const copy = temporaryFolder(t);
  for (const part of ['package.json', 'node/dist', 'prebuilds']) {
    fs.cpSync(path.join(ROOT, part), path.join(copy, part), {recursive: true});
  }
  fs.symlinkSync(path.join(ROOT, 'node_modules'), path.join(copy, 'node_modules'));
  const {stdout, stderr} = await runInProcess(async (root, other) => {
    const [a, b] = [require(root), require(other)];
    const model = b.sequential({layers: [a.layers.dense({units: 1, inputShape: [1], kernelInitializer: 'ones'})]});
    await model.save(`file://${other}/model`);
    const image = b.node.decodeImage(await b.node.encodePng(a.fill([1, 1, 1], 9)));
    const loaded = await b.loadLayersModel(`file://${other}/model`);
    console.log(a.getBackend(), (await loaded.predict(image.reshape([1, 1]).toFloat()).data())[0]);
  }, copy);
  assert.deepEqual({stdout, stderr}, {stdout: 'tensorflow 9\n', stderr: ''});
});

test('a copy that is loaded again, as test runners and hot reloaders do, leaves the first one working', async () => {
  const {stdout} = await runInProcess(async (root) => {
    const first = require(root);
    const x = first.tensor([[[1], [2]]], undefined, 'int32');
    delete require.cache[require.resolve(root)];
    const second = require(root);
    const image = second.node.decodePng(await second.node.encodePng(x.add(1)));
    console.log(first !== second, image.add(x).dataSync().join());
  });
  assert.equal(stdout, 'true 3,5\n');
});

test('a later copy of TF.js leaves the gradient rules of Pentad and of the program in place', async () => {
  const {stdout} = await runInProcess((root) => {
    const pentad = require(root);
    const constant = (kernelName) => ({kernelName, gradFunc: (dy) => ({x: () => dy.mul(7)})});
    pentad.registerGradient(constant('Sin'));
    for (const file of Object.keys(require.cache).filter((name) => name.includes('@tensorflow'))) {
      delete require.cache[file];
    }
    require(require.resolve('@tensorflow/tfjs', {paths: [root]})).registerGradient(constant('Cos'));
    const functions = [(x) => x.maximum([[0], [0]]), pentad.sin, pentad.cos];
    console.log(functions.map((f) => pentad.grad(f)(pentad.ones([1, 2])).dataSync()[0]).join());
  });
  assert.equal(stdout, '2,7,7\n');
});

test('a second copy of TF.js computes on Pentad, reads file:// and may reuse the names of weights', async (t) => {
  const {stdout} = await runInProcess(async (root, folder) => {
    const pentad = require(root);
    const tfjs = require.resolve('@tensorflow/tfjs', {paths: [root]});
    // Forgotten modules load afresh, as a library's own version would.
    for (const file of Object.keys(require.cache).filter((name) => name.includes('@tensorflow'))) {
      require.cache[`first/${file}`] = require.cache[file];
      delete require.cache[file];
    }
    const second = require(tfjs);
    const layer = pentad.layers.dense({units: 1, inputShape: [2], kernelInitializer: 'ones'});
    await pentad.sequential({layers: [layer]}).save(`file://${folder}`);
    const model = await second.loadLayersModel(`file://${folder}/model.json`);
    console.log(second.layers !== pentad.layers, second.getBackend(), model.predict(second.ones([1, 2])).arraySync());
  }, temporaryFolder(t));
  assert.equal(stdout, 'true tensorflow [ [ 2 ] ]\n');
});

test('an idle process lets go of the values that it read last', async () => {
  const {stdout} = await runInProcess(async (root) => {
    require('node:v8').setFlagsFromString('--expose-gc');
    const collectGarbage = require('node:vm').runInNewContext('gc');
    const result = new WeakRef(require(root).ones([100_000]).dataSync().buffer);
    await require('node:timers/promises').setTimeout(1500);
    collectGarbage();
    console.log(result.deref() === undefined);
  });
  assert.equal(stdout, 'true\n');
});
