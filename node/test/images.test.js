'use strict';
const assert = require('node:assert/strict');
const {createHash} = require('node:crypto');
const {test} = require('node:test');
const crc32 = require('crc-32');

const tf = require('../..');
const {readFixtures} = require('./support/fixtures');

const IMAGES = readFixtures('images.jsonl');
const fileOf = (name) => Buffer.from(IMAGES.find((image) => image.name === name).file, 'base64');

function summarize(image) {
  assert.equal(image.dtype, 'int32');
  return {shape: image.shape, sha1: createHash('sha1').update(Uint8Array.from(image.dataSync())).digest('hex')};
}

for (const {name, expected} of IMAGES) {
  test(`${name} has the reference's pixels`, async () => {
    for (const {call, shape, sha1} of expected) {
      const [op, ...args] = call;
      assert.deepEqual(summarize(tf.node[op](fileOf(name), ...args)), {shape, sha1}, String(call));
      assert.deepEqual(summarize(await tf.node[`${op}Async`](fileOf(name), ...args)), {shape, sha1}, String(call));
    }
  });
}

test('a file that is cut anywhere is refused as truncated', () => {
  for (const {name} of IMAGES) {
    const file = fileOf(name);
    // The last bytes of a JPEG or a BMP are only its end mark or padding.
    for (let length = 12; length < file.length - 4; length++) {
      assert.throws(() => tf.node.decodeImage(file.subarray(0, length)), /^Error: decodeImage: .*truncated/,
                    `${name} at ${length}`);
    }
  }
});

test('recovering a truncated JPEG keeps the rows that it holds', () => {
  const recovered = tf.node.decodeJpeg(fileOf('truncated JPEG'), 3, 1, true, true);
  const whole = tf.node.decodeJpeg(fileOf('JPEG'));
  assert.deepEqual(recovered.shape, whole.shape);
  assert.deepEqual(recovered.arraySync().slice(0, 40), whole.arraySync().slice(0, 40));
});

test('a file with any byte damaged is decoded or refused', () => {
  for (const {name} of IMAGES) {
    for (let i = 0; i < fileOf(name).length; i++) {
      const file = fileOf(name);
      file[i] ^= 0x15;
      try {
        tf.node.decodeImage(file).dispose();
      } catch (error) {
        assert.match(error.message, /^decodeImage: /, `${name} at ${i}`);
      }
    }
  }
});

test('an image past 2^28 pixels is refused', () => {
  const jpeg = fileOf('JPEG');
  jpeg.writeUInt32BE(0x40014001, jpeg.indexOf('ffc0', 0, 'hex') + 5);
  const png = fileOf('PNG');
  png.writeBigUInt64BE(0x7fffffff_7fffffffn, 16);
  png.writeInt32BE(crc32.buf(png.subarray(12, 29)), 29);
  const gif = fileOf('animated GIF');
  gif.writeUInt32LE(0xffffffff, 6);
  const bmp = fileOf('BMP');
  bmp.writeBigUInt64LE(0x80000000_7fffffffn, 18);
  const webp = fileOf('animated WebP');
  webp.fill('ff7f00', 24, 30, 'hex');
  for (const file of [jpeg, png, gif, bmp, webp]) assert.throws(() => tf.node.decodeImage(file), /too large.*2\^28/);
});

test('bad arguments get errors that name the op and the cause', async () => {
  const jpeg = fileOf('JPEG');
  assert.throws(() => tf.node.decodeImage(Buffer.from('<html></html>')), /decodeImage: .*unsupported image type/);
  assert.throws(() => tf.node.decodeImage(new Uint8Array()), /empty/);
  assert.throws(() => tf.node.decodeImage('photo.jpg'), /Buffer or Uint8Array/);
  assert.throws(() => tf.node.decodeImage(jpeg, 5), /channels is 5/);
  assert.throws(() => tf.node.decodeImage(jpeg, 3, 'float32'), /dtype is 'float32'/);
  assert.throws(() => tf.node.decodeJpeg(jpeg, 3, 3), /ratio is 3/);
  assert.throws(() => tf.node.decodeBmp(jpeg), /decodeBmp: the file is a JPEG/);
  await assert.rejects(tf.node.decodePngAsync(fileOf('PNG').subarray(0, 50)), /decodePng: the PNG is truncated/);
  await assert.rejects(tf.node.encodePng(tf.zeros([2, 2])), /encodePng: image has shape \[2,2\]/);
  await assert.rejects(tf.node.encodeJpeg(tf.zeros([2, 2, 4])), /encodeJpeg: image has 4 channels/);
  await assert.rejects(tf.node.encodeJpeg(tf.zeros([2, 2, 3]), 'rgb', 101), /quality is 101/);
  await assert.rejects(tf.node.encodeJpeg(tf.zeros([2, 2, 3]), 'grayscale'), /format 'grayscale'/);
});

test('a program can lower the limit on pixels, for every format', async (t) => {
  assert.equal(tf.pentad.maxImagePixels(), 2 ** 28);
  t.after(() => tf.pentad.setMaxImagePixels(2 ** 28));
  tf.pentad.setMaxImagePixels(1);
  assert.equal(tf.pentad.maxImagePixels(), 1);
  for (const {name} of IMAGES) {
    await assert.rejects(tf.node.decodeImageAsync(fileOf(name)), /too large.*the limit is 1$/, name);
  }
  assert.throws(() => tf.pentad.setMaxImagePixels(1.5), /needs a whole number/);
  assert.throws(() => tf.pentad.setMaxImagePixels(2 ** 40), /must be from 1 to 268435456/);
});

test('an asynchronous decode reads the bytes as they were at the call', async () => {
  const file = fileOf('PNG');
  const pending = tf.node.decodeImageAsync(file);
  file.fill(0);
  assert.deepEqual(summarize(await pending), summarize(tf.node.decodeImage(fileOf('PNG'))));
});

test('PNG keeps every value, clamped to a byte, of an image that is pending and then disposed', async () => {
  for (const channels of [1, 2, 3, 4]) {
    const image = tf.range(0, 90 * 80 * channels).mod(300).sub(20.5).reshape([90, 80, channels]);
    const expected = image.clipByValue(0, 255).toInt();
    const file = tf.node.encodePng(image, 6);
    image.dispose();
    assert.deepEqual(summarize(tf.node.decodePng(await file)), summarize(expected));
  }
});

test('JPEG keeps an image closely and writes its options', async () => {
  const image = tf.range(0, 32 * 32 * 3).div(16).reshape([32, 32, 3]);
  const file = Buffer.from(await tf.node.encodeJpeg(image, 'rgb', 98, true, true, false, 'cm', 40, 50, '<xmp/>'));
  assert.ok(tf.node.decodeJpeg(file).sub(image).abs().max().arraySync() < 6);
  assert.ok(file.includes('ffc2', 0, 'hex'), 'progressive');
  assert.ok(file.includes('0200280032', 0, 'hex'), 'density');
  assert.ok(file.includes('http://ns.adobe.com/xap/1.0/\0<xmp/>'));
});
