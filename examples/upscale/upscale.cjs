// Shrinks a photo to a thumbnail, enlarges that four times with a pretrained ESRGAN, and writes the result beside
// the thumbnail's own pixels. The same model is then timed on stock TF.js.
//
//   node upscale.cjs [PHOTO [OUTPUT.png]]
'use strict';
const fs = require('node:fs');
const path = require('node:path');

const tf = require('../..');

const PACKAGES = path.join(__dirname, 'node_modules');
const MODEL = path.join(PACKAGES, '@upscalerjs/esrgan-slim/models/x4/model.json');
const SAMPLE_PHOTO = path.join(PACKAGES, '@vladmandic/face-api/demo/sample1.jpg');
const THUMBNAIL_SIDE = 128;

function readThumbnail(file) {
  return tf.tidy(() => {
    const photo = tf.node.decodeImage(fs.readFileSync(file), 3, 'int32', false).toFloat();
    const factor = Math.ceil(Math.max(...photo.shape.slice(0, 2)) / THUMBNAIL_SIDE);
    return tf.avgPool(photo, factor, factor, 'same').expandDims();
  });
}

async function timeOnce(model, input) {
  const start = performance.now();
  const output = model.predict(input);
  await output.data();
  output.dispose();
  return performance.now() - start;
}

async function writeComparison(file, thumbnail, upscaled) {
  const picture = tf.tidy(() => {
    const enlarged = tf.image.resizeNearestNeighbor(thumbnail, upscaled.shape.slice(1, 3));
    return tf.concat([enlarged, upscaled], 2).squeeze([0]).clipByValue(0, 255).round().toInt();
  });
  fs.writeFileSync(file, await tf.node.encodePng(picture));
}

async function main([photo = SAMPLE_PHOTO, output = 'upscaled.png']) {
  const thumbnail = readThumbnail(photo);
  const model = await tf.loadLayersModel(`file://${MODEL}`);
  const upscaled = model.predict(thumbnail);
  await writeComparison(output, thumbnail, upscaled);
  const sizeOf = ({shape: [, height, width]}) => `${width}x${height}`;
  console.log(`ESRGAN, ${sizeOf(thumbnail)} to ${sizeOf(upscaled)}: wrote ${output}`);

  const ours = await timeOnce(model, thumbnail);
  console.log(`Pentad       ${ours.toFixed(1).padStart(8)} ms`);

  console.log('Timing stock TF.js, which takes some seconds');
  // Without IS_NODE, the cpu backend leaves out its advice to install a native one.
  tf.env().set('IS_NODE', false);
  await tf.setBackend('cpu');
  const stock = await timeOnce(model, thumbnail);
  console.log(`Stock TF.js  ${stock.toFixed(1).padStart(8)} ms, ${Math.round(stock / ours)} times as long`);
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
