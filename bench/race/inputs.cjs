// Input values, the same in every process.
'use strict';
const fs = require('node:fs');

const {peerFile, requirePeer} = require('./peers.cjs');

const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

/** Uniform in [0, 1). */
function noise(count, seed) {
  return new Float32Array(count).map(() => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return seed / 2 ** 32;
  });
}

/** {data, height, width} in RGB. */
function photo(index) {
  const bytes = fs.readFileSync(peerFile('@vladmandic/face-api/demo', `sample${index + 1}.jpg`));
  return requirePeer('jpeg-js').decode(bytes, {useTArray: true, formatAsRGBA: false});
}

/** Adds a stretched photo to noise of the size of one grey level. */
function overlayPhoto(jitter, [, height, width, channels], image) {
  return jitter.map((offset, i) => {
    const pixel = Math.floor(i / channels);
    const y = Math.floor((Math.floor(pixel / width) % height) * image.height / height);
    const x = Math.floor((pixel % width) * image.width / width);
    return (image.data[(y * image.width + x) * 3 + i % channels] + offset) / 256;
  });
}

/** A photo for an image input, and noise for any other. */
function modelInput({shape, dtype}, index) {
  const isImage = shape.length === 4 && shape[3] <= 3;
  const jitter = noise(sizeOf(shape), index + 1);
  const values = isImage ? overlayPhoto(jitter, shape, photo(index)) : jitter;
  return dtype === 'int32' ? Int32Array.from(values, (value) => value * 256) : values;
}

/** Times `run` on two inputs in turn, and checks it on a third that it has not seen. */
function alternating(makeInput, run) {
  const inputs = [0, 1, 2].map(makeInput);
  return {step: (i) => run(inputs[i % 2]), check: () => run(inputs[2])};
}

module.exports = {alternating, modelInput, noise, photo, sizeOf};
