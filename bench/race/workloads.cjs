// The work that is raced, written against TF.js's public API alone.
//
// A workload's prepare(tf) returns {step, check}. step(i) is timed, and ends by reading its results.
// check() returns results, on input that step never saw, to compare between contenders.
'use strict';
const {alternating, modelInput, noise, photo, sizeOf} = require('./inputs.cjs');
const {allModelNames, loadModel} = require('./models.cjs');
const {peerFile, requirePeer} = require('./peers.cjs');

/** The peers differ among themselves by up to 1e-3 on these. */
const ILL_CONDITIONED = /^(blazepose-(lite|full|heavy)|rvm)$/;

const pretrained = (name) => ({
  name,
  isModel: true,
  tolerance: ILL_CONDITIONED.test(name) ? 1e-2 : undefined,
  // This output ranks near-ties, which rounding may reorder.
  uncomparedOutput: name === 'centernet' ? 2 : undefined,
  async prepare(tf) {
    const {input, execute} = await loadModel(tf, name);
    return alternating((index) => modelInput(input, index), async (values) => {
      const x = tf.tensor(values, input.shape, input.dtype);
      const outputs = [await execute(x)].flat();
      const results = await Promise.all(outputs.map((y) => y.data()));
      tf.dispose([x, outputs]);
      return results;
    });
  },
});

/** A library that issues its ops one by one. */
const faceApi = (detector, optionsClass) => ({
  name: `face-api ${detector}`,
  tolerance: 0.05,  // Boxes are rounded to whole pixels between the stages.
  async prepare(tf) {
    const build = tf.getBackend() === 'tensorflow' ? 'face-api.node.js' : 'face-api.node-wasm.js';
    const api = requirePeer('@vladmandic/face-api/dist', build);
    for (const net of [detector, 'faceLandmark68Net', 'faceRecognitionNet']) {
      await api.nets[net].loadFromDisk(peerFile('@vladmandic/face-api/model'));
    }
    const describeFaces = async ({pixels, height, width}) => {
      const x = tf.tensor3d(pixels, [height, width, 3], 'int32');
      const faces = await api.detectAllFaces(x, new api[optionsClass]()).withFaceLandmarks().withFaceDescriptors();
      x.dispose();
      return faces.map(({descriptor}) => descriptor);
    };
    const [timed, checked] = [0, 1].map(photo).map((image) => ({...image, pixels: Int32Array.from(image.data)}));
    return {step: () => describeFaces(timed), check: () => describeFaces(checked)};
  },
});

const OPS = {
  transpose: (x) => x.transpose([0, 4, 1, 2, 3]),
  pad: (x) => x.pad([[0, 0], [1, 1], [1, 1], [1, 1], [0, 0]]),
  tile: (x) => x.tile([1, 1, 2, 1, 1]),
  reverse: (x) => x.reverse([1, 3]),
  slice: (x) => x.slice([0, 1, 1, 1, 0]),
  mean: (x) => x.mean([1, 2, 3]),
  square: (x) => x.square(),
  chain: (x) => x.mul(1.5).add(0.25).square().sub(x).abs().relu(),
};
const OP_SHAPES = [[2, 2, 2, 2, 2], [4, 8, 16, 16, 8], [8, 16, 64, 64, 32]];

const singleOp = (op, shape) => ({
  name: `${op} [${shape}]`,
  async prepare(tf) {
    const makeInput = (index) => tf.tensor(noise(sizeOf(shape), index + 1).map((value) => value - 0.25), shape);
    return alternating(makeInput, (x) => {
      const y = tf.tidy(() => OPS[op](x));
      const values = y.dataSync();
      y.dispose();
      return [values];
    });
  },
});

const CLASSES = 10;
const BATCHES_PER_STEP = 8;

function buildClassifier(tf, inputShape, hiddenLayers, optimizer) {
  const head = tf.layers.dense({units: CLASSES, activation: 'softmax'});
  const model = tf.sequential({layers: [tf.layers.inputLayer({inputShape}), ...hiddenLayers(tf.layers), head]});
  model.trainableWeights.forEach((weight, i) => {
    weight.write(tf.tensor(noise(sizeOf(weight.shape), i + 3).map((value) => (value - 0.5) / 5), weight.shape));
  });
  model.compile({optimizer, loss: 'categoricalCrossentropy'});
  return model;
}

/** How far `train` moves each weight, in hundredths. */
async function weightChanges(model, train) {
  const read = () => model.trainableWeights.map((weight) => Float32Array.from(weight.read().dataSync()));
  const before = read();
  await train(model);
  return read().map((after, k) => after.map((value, i) => 100 * (value - before[k][i])));
}

const meanMagnitude = (values) => values.reduce((sum, value) => sum + Math.abs(value), 0) / values.length;

const training = (name, batchSize, inputShape, hiddenLayers) => ({
  name,
  tolerance: 0.1,  // The peers differ by 0.04 on conv3d.
  comparesNorms: true,  // Rounding can flip a relu, which moves a few gradients a long way.
  async prepare(tf) {
    const examples = BATCHES_PER_STEP * batchSize;
    const x = tf.tensor(noise(examples * sizeOf(inputShape), 1), [examples, ...inputShape]);
    const y = tf.oneHot(Int32Array.from(noise(examples, 2), (value) => value * CLASSES), CLASSES).toFloat();
    const build = (optimizer) => buildClassifier(tf, inputShape, hiddenLayers, optimizer);
    const fitOn = (count) => (model) =>
      model.fit(x.slice(0, count), y.slice(0, count), {batchSize, shuffle: false, verbose: 0, yieldEvery: 'never'});
    const timed = build('adam');
    return {
      step: () => fitOn(examples)(timed),
      check: async () => [
        ...await weightChanges(build(tf.train.sgd(1)), fitOn(batchSize)),
        (await weightChanges(build('adam'), fitOn(examples))).map(meanMagnitude),
      ],
    };
  },
});

const activation = 'relu';

const SUITES = {
  models: () => [
    'blazeface', 'facemesh', 'movenet-lightning', 'mobilefacenet', 'faceres', 'centernet', 'nanodet', 'selfie',
    'handlandmark-full', 'blazepose-full', 'nsfw-mobilenet_v2', 'nsfw-inception_v3', 'basic-pitch', 'esrgan-x2',
  ].map(pretrained),
  pipelines: () => [
    faceApi('ssdMobilenetv1', 'SsdMobilenetv1Options'),
    faceApi('tinyFaceDetector', 'TinyFaceDetectorOptions'),
  ],
  training: () => [
    training('small mlp', 32, [16], ({dense}) => [dense({units: 32, activation}), dense({units: 32, activation})]),
    training('mlp', 64, [784], ({dense}) => [dense({units: 128, activation})]),
    training('cnn', 64, [28, 28, 1], ({conv2d, dense, flatten, maxPooling2d}) => [
      conv2d({filters: 32, kernelSize: 3, activation}), maxPooling2d({poolSize: 2}),
      conv2d({filters: 64, kernelSize: 3, activation}), maxPooling2d({poolSize: 2}),
      flatten(), dense({units: 128, activation}),
    ]),
    training('lstm', 32, [32, 32], ({lstm}) => [lstm({units: 64, recurrentInitializer: 'zeros'})]),
    training('conv3d', 8, [16, 16, 16, 1], ({conv3d, flatten, maxPooling3d}) => [
      conv3d({filters: 8, kernelSize: 3, padding: 'same', activation}), maxPooling3d({poolSize: 2}),
      conv3d({filters: 16, kernelSize: 3, padding: 'same', activation}), maxPooling3d({poolSize: 2}), flatten(),
    ]),
  ],
  ops: () => OP_SHAPES.flatMap((shape) => Object.keys(OPS).map((op) => singleOp(op, shape))),
  zoo: () => allModelNames().map(pretrained),
};

module.exports = {pretrained, SUITES};
