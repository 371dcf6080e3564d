// The .npy files that tests exchange with native code: version 1, little-endian and row-major.
'use strict';

const TYPES = {
  float32: ['<f4', Float32Array], int32: ['<i4', Int32Array], bool: ['|b1', Uint8Array],
  complex64: ['<c8', Float32Array],
};
const MAGIC = '\x93NUMPY\x01\x00';

function encodeElements(dtype, values) {
  if (dtype !== 'string') return [TYPES[dtype][0], Buffer.from(TYPES[dtype][1].from(values).buffer)];
  const width = Math.max(1, ...values.map((text) => Buffer.byteLength(text)));
  return [`|S${width}`, Buffer.concat(values.map((text) => Buffer.concat([Buffer.from(text)], width)))];
}

function encodeNpy({dtype, shape, values}) {
  const [descr, elements] = encodeElements(dtype, values);
  const header = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${shape.map((n) => `${n},`).join(' ')})}\n`;
  const length = Buffer.from(Uint16Array.of(header.length).buffer);
  return Buffer.concat([Buffer.from(MAGIC, 'latin1'), length, Buffer.from(header), elements]);
}

function decodeNpy(file) {
  const end = MAGIC.length + 2 + file.readUInt16LE(MAGIC.length);
  const [, descr, lengths] = /'descr': '(.*?)'.*'shape': \((.*)\)/.exec(file.toString('latin1', 0, end));
  const shape = lengths.match(/\d+/g)?.map(Number) ?? [];
  if (descr.startsWith('|S')) {
    const width = Number(descr.slice(2));
    const textAt = (_, i) => file.toString('utf8', end + i * width, end + (i + 1) * width).replace(/\0+$/, '');
    return {dtype: 'string', shape, values: Array.from({length: (file.length - end) / width}, textAt)};
  }
  const [dtype, [, Type]] = Object.entries(TYPES).find(([, [known]]) => known === descr);
  return {dtype, shape, values: Array.from(new Type(new Uint8Array(file.subarray(end)).buffer))};
}

module.exports = {decodeNpy, encodeNpy};
