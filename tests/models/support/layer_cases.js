// A small model for each layer class, made by stock TF.js or, for what that lacks, by Keras 3.
'use strict';
const fs = require('node:fs');
const path = require('node:path');

const {noise, ROOT, tf} = require('./native');

const l = tf.layers;
const [VECTOR, SEQUENCE, IMAGE, VOLUME] = [[4], [5, 3], [6, 5, 3], [4, 3, 4, 2]];
const ACTIVATIONS =
    'elu selu relu relu6 linear sigmoid hardSigmoid softplus softsign tanh softmax logSoftmax gelu mish swish';

const tokens = tf.tensor([[3, 0, 1, 2, 0], [0, 0, 2, 2, 1]]);
const embedding = () => l.embedding({inputDim: 4, outputDim: 3, maskZero: true});
const chain = (...layers) => (x) => layers.reduce((y, layer) => layer.apply(y), x);
const merge = (layer) => (...inputs) => layer.apply(inputs);
const steps = {units: 2, returnSequences: true};
const first = {dataFormat: 'channelsFirst'};

function shareAndNest(a, b) {
  const x = tf.input({shape: VECTOR});
  const inner = tf.model({inputs: x, outputs: l.dense({units: 4}).apply(x)});
  const tail = tf.sequential({layers: [l.dense({units: 2, inputShape: VECTOR})]});
  const shared = l.dense({units: 4});
  return [l.add().apply([inner.apply(a), inner.apply(b)]), tail.apply(shared.apply(shared.apply(a)))];
}

function encodeAndDecode(a, b) {
  const [, ...state] = l.lstm({units: 2, returnState: true}).apply(a);
  return l.lstm({...steps, returnState: true}).apply(b, {initialState: state});
}

// The inputs, each a shape without its batch axis or a tensor, and a layer or a function of the inputs.
const MODELS = [
  ...ACTIVATIONS.split(' ').map((activation) => [[noise([2, 6], -8, 8)], l.activation({activation})]),
  [[VECTOR], l.dense({units: 3, activation: 'relu'})],
  [[IMAGE], l.dense({units: 2, useBias: false})],
  [[VECTOR], l.reLU({maxValue: 0.3})],
  [[VECTOR], l.leakyReLU({alpha: 0.1})],
  [[IMAGE], l.prelu({sharedAxes: [1, 2]})],
  [[VECTOR], l.elu()],
  [[VECTOR], l.thresholdedReLU({theta: 0.2})],
  [[IMAGE], l.softmax({axis: -1})],
  [[SEQUENCE], chain(l.dropout({rate: 0.5}), l.spatialDropout1d({rate: 0.5}), l.gaussianNoise({stddev: 1}),
                     l.gaussianDropout({rate: 0.5}), l.alphaDropout({rate: 0.5}))],
  [[IMAGE], l.flatten(first)],
  [[VECTOR], l.repeatVector({n: 3})],
  [[IMAGE], l.reshape({targetShape: [null, 9]})],
  [[IMAGE], l.permute({dims: [3, 1, 2]})],
  ...[l.add(), l.multiply(), l.average(), l.maximum(), l.minimum(), l.concatenate({axis: 1})]
    .map((layer) => [[SEQUENCE, SEQUENCE, SEQUENCE], merge(layer)]),
  [[SEQUENCE, [3]], merge(l.multiply())],
  [[VECTOR, VECTOR], merge(l.dot({axes: -1, normalize: true}))],
  [[SEQUENCE, [3, 2]], merge(l.dot({axes: [2, 1]}))],
  [[IMAGE], l.batchNormalization()],
  [[IMAGE], l.batchNormalization({scale: false})],
  [[IMAGE], l.layerNormalization({axis: [1, 3]})],

  [[SEQUENCE], l.conv1d({filters: 2, kernelSize: 2, dilationRate: 2})],
  [[IMAGE], l.conv2d({filters: 4, kernelSize: [3, 2], strides: 2, padding: 'same', activation: 'relu'})],
  [[IMAGE], l.conv2d({filters: 2, kernelSize: 2, ...first})],
  [[VOLUME], l.conv3d({filters: 2, kernelSize: 2})],
  [[IMAGE], l.conv2dTranspose({filters: 2, kernelSize: 3, strides: 2, padding: 'same'})],
  [[IMAGE], l.conv2dTranspose({filters: 2, kernelSize: [1, 3], strides: 2})],
  [[VOLUME], l.conv3dTranspose({filters: 2, kernelSize: 2, strides: 2})],
  [[IMAGE], l.separableConv2d({filters: 2, kernelSize: 2})],
  [[IMAGE], l.depthwiseConv2d({kernelSize: 3, depthMultiplier: 2, padding: 'same'})],
  [[IMAGE], l.cropping2D({cropping: [[1, 2], [0, 1]]})],
  [[IMAGE], l.zeroPadding2d({padding: [[1, 2], [0, 1]]})],
  [[IMAGE], l.upSampling2d({size: [2, 3]})],
  [[IMAGE], l.upSampling2d({interpolation: 'bilinear', ...first})],
  ...['maxPooling', 'averagePooling'].flatMap((kind) => [
    [[SEQUENCE], l[`${kind}1d`]({poolSize: 2, padding: 'same'})],
    [[IMAGE], l[`${kind}2d`]({poolSize: [3, 2], strides: 2, padding: 'same'})],
    [[VOLUME], l[`${kind}3d`]({poolSize: 2})],
  ]),
  [[SEQUENCE], l.globalAveragePooling1d()],
  [[SEQUENCE], l.globalMaxPooling1d()],
  [[IMAGE], l.globalAveragePooling2d(first)],
  [[IMAGE], l.globalMaxPooling2d({})],
  [[IMAGE], l.rescaling({scale: 2, offset: -1})],

  [[SEQUENCE], l.simpleRNN({...steps, goBackwards: true})],
  [[SEQUENCE], l.gru({units: 3, returnState: true})],
  [[SEQUENCE], l.lstm({...steps, recurrentActivation: 'sigmoid'})],
  [[SEQUENCE], l.rnn({cell: l.simpleRNNCell({units: 2})})],
  [[SEQUENCE], l.rnn({cell: [l.lstmCell({units: 2}), l.gruCell({units: 3})], returnState: true})],
  [[[3, ...IMAGE]], l.convLstm2d({filters: 2, kernelSize: 3, returnSequences: true, returnState: true})],
  [[SEQUENCE], l.timeDistributed({layer: l.dense({units: 2})})],
  ...['concat', 'sum', 'ave', 'mul']
    .map((mergeMode) => [[SEQUENCE], l.bidirectional({layer: l.gru(steps), mergeMode})]),
  [[SEQUENCE], l.bidirectional({layer: l.lstm({units: 2, returnState: true})})],
  [[tokens], chain(embedding(), l.lstm(steps), l.gru({units: 2}))],
  [[tokens], chain(embedding(), l.bidirectional({layer: l.simpleRNN(steps)}))],
  [[noise([2, 5, 3]).mul(tokens.sign().expandDims(2))], chain(l.masking({maskValue: 0}), l.lstm(steps))],
  [[SEQUENCE, SEQUENCE], encodeAndDecode],
  [[VECTOR, VECTOR], shareAndNest],
].map(([given, body]) => {
  const inputs = given.map((input) => (input instanceof tf.Tensor ? input : noise([2, ...input])));
  const symbols = inputs.map(({shape}) => tf.input({shape: shape.slice(1)}));
  const outputs = body instanceof l.Layer ? body.apply(symbols[0]) : body(...symbols);
  return {inputs, model: tf.model({inputs: symbols, outputs})};
});

async function toArtifacts(model) {
  let artifacts;
  await model.save(tf.io.withSaveHandler(async (saved) => {
    artifacts = saved;
  }));
  return artifacts;
}

const stockCase = ({inputs, model}) => async () => {
  model.setWeights(model.weights.map(({name, shape}) => noise(shape, /variance/.test(name) ? 0.5 : -1)));
  const rerun = async (artifacts) => [(await tf.loadLayersModel(tf.io.fromMemory(artifacts))).predict(inputs)].flat();
  return {artifacts: await toArtifacts(model), inputs, expected: [model.predict(inputs)].flat(), rerun};
};

/** TF.js makes a cell only inside a recurrent layer, so a case for one by itself is that layer's first step. */
const cellCase = (recurrent, className, shape) => async () => {
  const x = noise([2, 1, ...shape]);
  const model = tf.sequential({layers: [l.inputLayer({inputShape: x.shape.slice(1)}), recurrent]});
  const {artifacts, expected: [output]} = await stockCase({inputs: [x], model})();
  const [input, layer] = artifacts.modelTopology.config.layers;
  input.config.batch_input_shape = [null, ...shape];
  layer.class_name = className;
  return {artifacts, inputs: [x.squeeze([1])], expected: [output]};
};

const snakeCase = (value) => value.replace?.(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`) ?? value;

/** For a layer that TF.js can apply to a tensor, but cannot run in a model or cannot load again. */
const appliedCase = (className, make, settings, x = noise([2, ...IMAGE])) => [className, async () => {
  const config = Object.fromEntries(Object.entries(settings).map((entry) => entry.map(snakeCase)));
  const layer = {class_name: className, config: {...config, name: 'only', batch_input_shape: x.shape}};
  const modelTopology = {class_name: 'Sequential', config: [layer]};
  return {artifacts: {modelTopology}, inputs: [x], expected: [make(settings).apply(x)]};
}];

const OTHER_CASES = [
  ['ConvLSTM2DCell', cellCase(l.convLstm2d({filters: 2, kernelSize: 2}), 'ConvLSTM2DCell', IMAGE)],
  ['LSTMCell', cellCase(l.lstm({units: 2}), 'LSTMCell', VECTOR)],
  appliedCase('Activation', l.activation, {activation: 'gelu_new'}),
  appliedCase('Resizing', l.resizing, {height: 4, width: 7}),
  appliedCase('CenterCrop', l.centerCrop, {height: 3, width: 3}),
  appliedCase('CenterCrop', l.centerCrop, {height: 8, width: 8}),
  appliedCase('CategoryEncoding', l.categoryEncoding, {numTokens: 4, outputMode: 'count'}, tokens),
  appliedCase('CategoryEncoding', l.categoryEncoding, {numTokens: 4, outputMode: 'multiHot'}, tokens),
  appliedCase('CategoryEncoding', l.categoryEncoding, {numTokens: 4, outputMode: 'oneHot'}, tf.tensor([[2], [0]])),
  appliedCase('RandomWidth', l.randomWidth, {factor: [0, 0]}),
  // TF.js lacks these, and Keras 3 cannot save them for it. At inference they do what a Dropout does.
  appliedCase('RandomBrightness', l.dropout, {rate: 0.5}),
  appliedCase('RandomHeight', l.dropout, {rate: 0.5}),
];

const titleOf = (model) => model.layers.slice(model.inputs.length).map((layer) => layer.getClassName()).join(' ');

const TFJS_CASES = [...MODELS.map((each) => [titleOf(each.model), stockCase(each)]), ...OTHER_CASES];

/** The formula of tests/fixtures/make_keras3.py. */
function fixtureValues({shape, dtype = 'float32', name = ''}, seed) {
  const numbers = Array.from({length: tf.util.sizeFromShape(shape)},
                             (_, i) => (((i + seed) * (i + 3 * seed) * 7 + i * 5) % 37 - 18) / 32);
  return tf.tensor(name.endsWith('variance') ? numbers.map((n) => Math.abs(n) + 0.5) : numbers, shape, dtype);
}

const kerasCase = ({modelTopology, weightSpecs, inputShapes, outputs}) => async () => {
  const weights = weightSpecs.map((spec, i) => ({...spec, tensor: fixtureValues(spec, i + 1)}));
  const {data} = await tf.io.encodeWeights(weights);
  return {
    artifacts: {modelTopology, weightSpecs, weightData: data},
    inputs: inputShapes.map((shape, i) => fixtureValues({shape}, i + 1)),
    expected: outputs.map((output) => ({...output, dtype: 'float32'})),
  };
};

const FIXTURES = ['keras3.jsonl', 'keras3_native.jsonl'].flatMap(
  (file) => fs.readFileSync(path.join(ROOT, 'tests', 'fixtures', file), 'utf8').trim().split('\n').map(JSON.parse));

const KERAS_CASES = FIXTURES.map((fixture) => [fixture.name, kerasCase(fixture)]);

module.exports = {KERAS_CASES, MODELS, TFJS_CASES};
