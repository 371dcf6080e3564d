// Writes a TF.js model as a static-shape ONNX graph, so that ONNX Runtime races on the same work.
// It traces one run on the wasm backend, kernel by kernel.
//
//   node convert.cjs MODEL FILE
'use strict';
const fs = require('node:fs');
const path = require('node:path');

const {modelInput} = require('../inputs.cjs');
const {loadModel} = require('../models.cjs');
const {loadWasmTfjs} = require('../peers.cjs');
const {Graph} = require('./graph.cjs');
const {RULES} = require('./kernels.cjs');

function record(graph, kernel, inputs, attrs, result) {
  if (!Object.values(inputs).some((tensor) => graph.traced.has(tensor?.id))) return;
  if (!RULES[kernel]) throw new Error(`no ONNX form for the kernel ${kernel}`);
  const values = RULES[kernel](graph, inputs, attrs ?? {}, result);
  if (values) [result].flat().forEach((tensor, i) => graph.traced.set(tensor.id, [values].flat()[i]));
}

/** Leaves out the kernels that other kernels, and the rules, call. */
function traceInto(graph, engine) {
  const {runKernel} = engine;
  let depth = 0;
  engine.runKernel = (kernel, inputs, attrs) => {
    depth++;
    const result = runKernel.call(engine, kernel, inputs, attrs);
    if (depth === 1) record(graph, kernel, inputs, attrs, result);
    depth--;
    return result;
  };
}

async function main([name, file]) {
  const tf = await loadWasmTfjs();
  const {input, execute} = await loadModel(tf, name);
  const graph = new Graph(tf.tensor(modelInput(input, 0), input.shape, input.dtype));
  traceInto(graph, tf.engine());
  const outputs = [await execute(graph.input)].flat();
  if (!outputs.every(({id}) => graph.traced.has(id))) throw new Error('an output does not follow from the input');

  fs.mkdirSync(path.dirname(file), {recursive: true});
  fs.writeFileSync(`${file}.json`, JSON.stringify(input));
  fs.writeFileSync(file, graph.encode(name, outputs));
}

main(process.argv.slice(2));
