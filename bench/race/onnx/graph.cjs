// An ONNX graph under construction, and which of its values stands for each traced TF.js tensor.
//
// A traced value is {plain} in TF.js's layout, or {planar} as NCHW, the layout that ONNX Runtime optimises.
// Images stay planar between convolutions, and are transposed only when an op needs the other form.
'use strict';
const {requirePeer} = require('../peers.cjs');

const {onnx} = requirePeer('onnx-proto');

const DATA_TYPES = {float32: 1, int32: 6, int64: 7, bool: 9};
const FLOAT_ATTRIBUTES = new Set(['alpha', 'epsilon']);
const TO_PLANAR = [0, 3, 1, 2];
const TO_PLAIN = [0, 2, 3, 1];

function encodeAttribute([name, value]) {
  const {FLOAT, INT, INTS, STRING} = onnx.AttributeProto.AttributeType;
  if (Array.isArray(value)) return {name, type: INTS, ints: value};
  if (typeof value === 'string') return {name, type: STRING, s: Buffer.from(value)};
  return FLOAT_ATTRIBUTES.has(name) ? {name, type: FLOAT, f: value} : {name, type: INT, i: Number(value)};
}

function describe(name, {dtype, shape}) {
  const dim = shape.map((dimValue) => ({dimValue}));
  return {name, type: {tensorType: {elemType: DATA_TYPES[dtype], shape: {dim}}}};
}

class Graph {
  #nodes = [];
  #initializers = [];
  #nextName = 0;
  /** By tensor id. What is not here does not depend on the input, and becomes a constant. */
  traced = new Map();

  constructor(input) {
    this.input = input;
    this.traced.set(input.id, {plain: 'input'});
  }

  nodeWithOutputs(opType, input, attributes, count) {
    const output = Array.from({length: count}, () => `v${this.#nextName++}`);
    const attribute = Object.entries(attributes).map(encodeAttribute);
    this.#nodes.push({opType, input, output, name: `n${this.#nextName}`, attribute});
    return output;
  }

  node(opType, input, attributes = {}) {
    return this.nodeWithOutputs(opType, input, attributes, 1)[0];
  }

  #initializer(values, dims, dtype) {
    const name = `c${this.#nextName++}`;
    this.#initializers.push({name, dims, dataType: DATA_TYPES[dtype], rawData: new Uint8Array(values.buffer)});
    return name;
  }

  constant(tensor, shape = tensor.shape) {
    return this.#initializer(tensor.dataSync().slice(), shape, tensor.dtype);
  }

  number(value) {
    return this.#initializer(Float32Array.of(value), [], 'float32');
  }

  integers(values) {
    return this.#initializer(BigInt64Array.from(values, BigInt), [values.length], 'int64');
  }

  reshape(value, shape) {
    return this.node('Reshape', [value, this.integers(shape)]);
  }

  cast(value, dtype) {
    return this.node('Cast', [value], {to: DATA_TYPES[dtype]});
  }

  isPlanar(tensor) {
    return this.traced.get(tensor.id)?.planar !== undefined;
  }

  plain(tensor) {
    const value = this.traced.get(tensor.id);
    if (!value) return this.constant(tensor);
    return value.plain ??= this.node('Transpose', [value.planar], {perm: TO_PLAIN});
  }

  planar(tensor) {
    const value = this.traced.get(tensor.id);
    const imageShape = [1, 1, 1, 1, ...tensor.shape].slice(-4);
    if (!value && tensor.size === 1) return this.constant(tensor, []);
    if (!value) return this.constant(tensor.reshape(imageShape).transpose(TO_PLANAR));
    const image = () => (tensor.rank === 4 ? value.plain : this.reshape(value.plain, imageShape));
    return value.planar ?? (value.transposed ??= this.node('Transpose', [image()], {perm: TO_PLANAR}));
  }

  encode(name, outputs) {
    const output = outputs.map((tensor) => describe(this.node('Identity', [this.plain(tensor)]), tensor));
    const input = [describe('input', this.input)];
    const graph = {name, node: this.#nodes, initializer: this.#initializers, input, output};
    const model = onnx.ModelProto.fromObject({irVersion: 8, opsetImport: [{version: 17}], graph});
    return onnx.ModelProto.encode(model).finish();
  }
}

module.exports = {Graph, TO_PLAIN, TO_PLANAR};
