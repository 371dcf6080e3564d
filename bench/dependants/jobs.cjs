// The main job of each library that depends on tfjs-node. Copied into a project, it is run as
// `node jobs.cjs JOB require|import`, and its last line of output is the result as nested lists of numbers.
'use strict';
const fs = require('node:fs');
const path = require('node:path');

const installed = (...parts) => path.join(__dirname, 'node_modules', ...parts);
const photo = () => fs.readFileSync(installed('@vladmandic/face-api/demo/sample1.jpg'));
const TFJS_NODE = '@tensorflow/tfjs-node';

/** nsfwjs ships its models wrapped in JavaScript. */
function unwrapNsfwModel(folder) {
  const source = installed('nsfwjs/dist/models/mobilenet_v2');
  const model = require(`${source}/model.min.js`);
  fs.mkdirSync(folder, {recursive: true});
  fs.writeFileSync(`${folder}/model.json`, JSON.stringify(model));
  for (const shard of model.weightsManifest.flatMap((group) => group.paths)) {
    fs.writeFileSync(`${folder}/${shard}`, require(`${source}/${shard}.min.js`), 'base64');
  }
}

const JOBS = {
  async 'face-api'(load) {
    const api = await load('@vladmandic/face-api');
    const nets = ['ssdMobilenetv1', 'faceLandmark68Net', 'faceExpressionNet', 'ageGenderNet', 'faceRecognitionNet'];
    for (const net of nets) await api.nets[net].loadFromDisk(installed('@vladmandic/face-api/model'));
    const faces = await api.detectAllFaces(api.tf.node.decodeImage(photo(), 3))
        .withFaceLandmarks().withFaceExpressions().withAgeAndGender().withFaceDescriptors();
    return faces.map(({detection: {score, relativeBox: box}, age, expressions, descriptor}) =>
      [score, box.x, box.y, box.width, age / 100, expressions.happy, ...descriptor.slice(0, 8)]);
  },

  async human(load) {
    const {Human} = await load('@vladmandic/human');
    const human = new Human({
      modelBasePath: `file://${installed('@vladmandic/human/models')}`,
      face: {detector: {maxDetected: 3}},
      object: {enabled: true},
    });
    await human.load();
    const {face, body, hand, object, error} = await human.detect(human.tf.node.decodeImage(photo(), 3));
    if (error || face.length === 0) throw new Error(error ?? 'human found no face');
    return [
      face.map(({boxRaw, age, embedding}) => [...boxRaw, age / 100, ...embedding.slice(0, 8)]),
      [...body, ...hand, ...object].map(({boxRaw, score}) => [...boxRaw, score]),
    ];
  },

  async nsfwjs(load) {
    // Loaded first, so that where the project has another TF.js, the shared engine is that version's.
    const nsfw = await load('nsfwjs');
    const tf = await load(TFJS_NODE);
    unwrapNsfwModel(path.join(__dirname, 'nsfw'));
    // tfjs-node routes file:// only in its own copy of TF.js.
    const model = await nsfw.load(tf.pentad ? `file://${__dirname}/nsfw/model.json` : 'MobileNetV2');
    const classes = await model.classify(tf.node.decodeImage(photo(), 3));
    return classes.sort((a, b) => a.className.localeCompare(b.className)).map(({probability}) => probability);
  },

  async upscaler(load) {
    const tf = await load(TFJS_NODE);
    // Its package offers this entry only to `require`.
    const Upscaler = require('upscaler/node');
    const small = await tf.node.encodePng(tf.node.decodeJpeg(photo(), 3, 8).slice([40, 80], [48, 48]));
    const large = await new Upscaler().upscale(Buffer.from(small), {output: 'tensor', patchSize: 32, padding: 2});
    return large.div(255).array();
  },

  async danfojs(load) {
    const {DataFrame, MinMaxScaler, StandardScaler} = await load('danfojs-node');
    const frame = new DataFrame({group: [1, 2, 1, 2], a: [1.5, -2, 3, 8], b: [10, 20, 30, 45]});
    const results = [
      frame.describe(), frame.mul(2).sub(frame.mean({axis: 0}), {axis: 1}), frame.groupby(['group']).mean(),
      frame.gt(2), frame.transpose().cumSum(), new StandardScaler().fitTransform(frame),
      new MinMaxScaler().fitTransform(frame),
    ];
    return results.map(({values}) => values.flat().map(Number));
  },
};

async function main(job, style) {
  const load = async (name) => {
    if (style === 'require') return require(name);
    const exported = await import(name);
    // Node finds the named exports of tfjs-node, but not of every bundled library.
    return name === TFJS_NODE ? exported : Object.assign({}, exported.default, exported);
  };
  const result = await JOBS[job](load);
  const backend = (await load(TFJS_NODE)).getBackend();
  if (backend !== 'tensorflow') throw new Error(`${job} ran on the ${backend} backend`);
  console.log(JSON.stringify(result));
}

main(...process.argv.slice(2));
