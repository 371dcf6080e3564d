// What a busy server does. Each job is prepared once, and gives {step, dispose}. Sizes change with every step.
'use strict';
const {once} = require('node:events');
const fs = require('node:fs');
const {Worker} = require('node:worker_threads');

const tf = require('../..');
const {openModel} = require('../race/models.cjs');
const {peerFile} = require('../race/peers.cjs');

const between = (least, most) => least + Math.floor(Math.random() * (most - least + 1));
const pick = (choices) => choices[between(0, choices.length - 1)];
const photo = () => fs.readFileSync(peerFile('@vladmandic/face-api/demo', `sample${between(1, 6)}.jpg`));

const loadModel = (name) => openModel(tf, name);

/** A photo of the given size, which has been through a codec as an upload would have. */
async function upload(height, width) {
  const pixels = tf.tidy(() => tf.image.resizeBilinear(tf.node.decodeJpeg(photo(), 3, 4), [height, width]).toInt());
  const file = await pick([tf.node.encodeJpeg, tf.node.encodePng])(pixels);
  pixels.dispose();
  return tf.node.decodeImageAsync(file, 3);
}

async function answer(model, [batch, height, width]) {
  const image = await upload(height, width);
  const x = tf.tidy(() => tf.stack(new Array(batch).fill(image)).cast(model.inputs[0].dtype));
  const outputs = [await (model.predictAsync?.(x) ?? model.predict(x))].flat();
  await Promise.all(outputs.map((y) => y.data()));
  tf.dispose([image, x, outputs]);
}

const serving = (name, nextSize) => async () => {
  const model = await loadModel(name);
  return {step: () => answer(model, nextSize()), dispose: () => model.dispose()};
};

const reloading = async () => ({
  async step() {
    const [name, side] = pick([['blazeface', 256], ['facemesh', 192], ['selfie', 256], ['mobilefacenet', 112]]);
    const model = await loadModel(name);
    for (let request = 0; request < 2; request++) await answer(model, [1, side, side]);
    model.dispose();
  },
});

/** Ops issued one by one, on images of any size, as in a library's own preprocessing. */
const processing = async () => ({
  async step() {
    const image = await upload(between(50, 1200), between(50, 1200));
    const edges = tf.tidy(() => {
      const blurred = tf.avgPool(image.toFloat(), between(2, 5), 1, 'same');
      return tf.conv2d(blurred, tf.randomNormal([3, 3, 3, between(1, 8)]), 1, 'same').abs().max(-1);
    });
    await edges.data();
    tf.dispose([image, edges]);
  },
});

const failing = async () => ({
  async step() {
    const rows = tf.ones([between(300, 900), 300]);
    const outOfRange = tf.tidy(() => tf.gather(rows, rows.sum(1).add(1000).toInt()));
    const outcomes = await Promise.allSettled([tf.node.decodeImageAsync(photo().subarray(0, 9000)), outOfRange.data()]);
    tf.dispose([rows, outOfRange]);
    if (outcomes.some(({status}) => status !== 'rejected')) throw new Error('a bad request was answered');
  },
});

function classifier(side) {
  const {conv2d, dense, dropout, globalAveragePooling2d} = tf.layers;
  const model = tf.sequential({layers: [
    conv2d({inputShape: [side, side, 3], filters: 16, kernelSize: 3, activation: 'relu'}),
    globalAveragePooling2d({}), dropout({rate: 0.1}), dense({units: 10, activation: 'softmax'}),
  ]});
  model.compile({optimizer: 'adam', loss: 'meanSquaredError'});
  return model;
}

async function train(model, side) {
  const examples = between(40, 120);
  const [x, y] = [tf.randomUniform([examples, side, side, 3]), tf.randomUniform([examples, 10])];
  await model.fit(x, y, {batchSize: between(4, 24), epochs: 2, verbose: 0});
  tf.dispose([x, y]);
}

/** One model trains throughout, and another is made and dropped at each step. */
async function training() {
  const lasting = classifier(24);
  await train(lasting, 24);
  return {
    async step() {
      const side = between(8, 32);
      const brief = classifier(side);
      await Promise.all([train(lasting, 24), train(brief, side)]);
      brief.dispose();
    },
    dispose: () => lasting.dispose(),
  };
}

/** Each worker disposes nothing, and is ended with a read in flight. */
const passingWorkers = async () => ({
  async step() {
    const worker = new Worker(require.resolve('./worker.cjs'), {workerData: {side: between(32, 96)}});
    await once(worker, 'message');
    await worker.terminate();
  },
});

const JOBS = [
  serving('movenet-lightning', () => [1, 192, 192]),
  serving('movenet-multipose', () => [1, 32 * between(3, 9), 32 * between(3, 9)]),
  serving('faceboxes', () => [1, between(200, 500), between(200, 500)]),
  serving('nsfw-mobilenet_v2', () => [between(1, 4), 224, 224]),
  serving('esrgan-x2', () => [1, between(16, 128), between(16, 128)]),
  reloading, processing, failing, training, passingWorkers,
];

module.exports = {answer, JOBS, loadModel};
