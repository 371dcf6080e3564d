// Writes graph models as tfjs-converter does.
'use strict';
const {tf} = require('./native');

const DATA_TYPES = {
  float32: 'DT_FLOAT', int32: 'DT_INT32', bool: 'DT_BOOL', string: 'DT_STRING', complex64: 'DT_COMPLEX64',
};

/** An AttrValue. Objects pass as they are, for floats that are whole, shapes and functions. */
function attribute(value) {
  if (Array.isArray(value)) {
    const items = value.map(attribute);
    const [field] = Object.keys(items[0]);
    return {list: {[field]: items.map((item) => item[field])}};
  }
  if (typeof value === 'string') {
    return value.startsWith('DT_') ? {type: value} : {s: Buffer.from(value).toString('base64')};
  }
  if (typeof value === 'number') return Number.isInteger(value) ? {i: String(value)} : {f: value};
  return typeof value === 'boolean' ? {b: value} : value;
}

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([k, v]) => [k, change(v)]));

const numbered = (prefix, index) => `${prefix}${String(index).padStart(2, '0')}`;

/** Collects nodes. An input is a node's name, a tensor to feed, or numbers, which become an int32 constant. */
class GraphBuilder {
  nodes = [];
  inputs = new Map();
  functions = [];
  /** More entries for the signature's inputs, and for model.json. */
  captured = {};
  extras;

  constructor(weights = {}, prefix = '') {
    Object.assign(this, {weights, prefix});
  }

  op(op, inputs = [], attributes = {}, name = `${this.prefix}${op}_${this.nodes.length}`) {
    const node = {name, op, attr: mapValues(attributes, attribute)};
    this.nodes.push(node);
    node.input = inputs.map((input) => {
      if (typeof input === 'string') return input;
      return input instanceof tf.Tensor ? this.feed(input) : this.constant(tf.tensor(input, undefined, 'int32'));
    });
    return name;
  }

  feed(value) {
    const name = this.op('Placeholder', [], {dtype: DATA_TYPES[value.dtype]}, numbered('x', this.inputs.size));
    this.inputs.set(name, value);
    return name;
  }

  constant(value, controls = []) {
    const name = this.op('Const', controls, {dtype: DATA_TYPES[value.dtype]});
    this.weights[name] = value;
    return name;
  }

  /** Adds a library function, and returns the attribute that names it. */
  func(name, argumentTypes, body) {
    const inner = new GraphBuilder(this.weights, `${name}/`);
    const inputArg = argumentTypes.map((type, i) => ({name: `arg${i}`, type}));
    const results = body(inner, ...inputArg.map((arg) => arg.name));
    const outputArg = results.map((_, i) => ({name: `out${i}`}));
    const ret = Object.fromEntries(results.map((result, i) => [`out${i}`, result]));
    this.functions.push({signature: {name, inputArg, outputArg}, nodeDef: inner.nodes, ret});
    return {func: {name}};
  }

  async toArtifacts(outputs) {
    const {data, specs} = await tf.io.encodeWeights(this.weights);
    const signature = {
      inputs: {...Object.fromEntries([...this.inputs.keys()].map((name) => [name, {name}])), ...this.captured},
      outputs: Object.fromEntries(outputs.map((name, i) => [numbered('y', i), {name}])),
    };
    const modelTopology = {node: this.nodes, library: {function: this.functions}, versions: {}};
    return {modelTopology, signature, weightSpecs: specs, weightData: data, ...this.extras};
  }
}

/** A case for testCases. `build(graph)` names the outputs. They come from stock TF.js unless `expect()` gives them. */
const graphCase = (build, expect) => async () => {
  const graph = new GraphBuilder();
  const outputs = [build(graph)].flat().map((output) => graph.op('Identity', [output]));
  const artifacts = await graph.toArtifacts(outputs);
  const inputs = [...graph.inputs.values()];
  if (expect) return {artifacts, inputs, expected: [await expect()].flat()};

  const rerun = async (model) => {
    const loaded = await tf.loadGraphModel(tf.io.fromMemory(structuredClone(model)));
    const feeds = Object.fromEntries([...graph.inputs].map(([name, value]) => [name, value.clone()]));
    return [await loaded.executeAsync(feeds, outputs)].flat();
  };
  return {artifacts, inputs, expected: await rerun(artifacts), rerun};
};

module.exports = {GraphBuilder, graphCase};
