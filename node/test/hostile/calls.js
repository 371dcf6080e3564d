// Generated calls of every kernel, every op, the image codecs and `tf.pentad`. Each generator returns a call's
// name, its arguments and a function that makes it.
'use strict';
const {runSpecs} = require('../support/tfjs_specs');

const EXAMPLES_PER_KERNEL = 40;
const LARGEST_EXAMPLE = 2000;

/** Replaces each tensor in an input or a list of inputs. */
const mapTensors = (input, change) => (Array.isArray(input) ? input.map(change) : input && change(input));

/** Loads Pentad, and collects the specs' calls of each kernel, since a bad call goes furthest near a good one. */
async function collectExamples() {
  const examples = new Map();
  const restorers = [];
  let tf;
  await runSpecs('', (pentad) => {
    tf = pentad;
    for (const kernel of tf.getKernelsForBackend('tensorflow')) {
      const {kernelName, kernelFunc} = kernel;
      const calls = [];
      examples.set(kernelName, calls);
      const describe = ({dataId, shape, dtype}) => ({values: tf.engine().readSync(dataId), shape, dtype});
      kernel.kernelFunc = (call) => {
        const result = kernelFunc(call);
        const inputs = Array.isArray(call.inputs) ? {tensors: call.inputs} : call.inputs;
        if (Object.values(inputs).flat().some((input) => input?.size > LARGEST_EXAMPLE)) return result;
        const described = Object.entries(inputs).map(([name, input]) => [name, mapTensors(input, describe)]);
        if (calls.push({inputs: described, attrs: call.attrs}) === EXAMPLES_PER_KERNEL) kernel.kernelFunc = kernelFunc;
        return result;
      };
      restorers.push(() => kernel.kernelFunc = kernelFunc);
    }
  });
  for (const restore of restorers) restore();
  return {tf, examples};
}

/** For the few kernels that no spec reaches. */
function inventedExample(values) {
  const x = () => ({values: new Float32Array(4), shape: [2, 2], dtype: 'float32'});
  const attrs = {shape: values.shape(), seed: 1, axis: values.number()};
  return {inputs: ['x', 'a', 'b', 'logits', 'dy', 'y'].map((name) => [name, x()]), attrs};
}

function kernelCall(values, name, examples) {
  const {tf} = values;
  const example = examples.length > 0 ? values.pick(examples) : inventedExample(values);
  const make = ({values: data, shape, dtype}) => tf.engine().makeTensor(data, shape, dtype);
  const inputs = Object.fromEntries(example.inputs.map(([key, input]) => [key, mapTensors(input, make)]));
  const [x] = Object.values(inputs).flat();
  const attrs = {...example.attrs};
  const fields = [inputs, attrs].flatMap((owner) => Object.keys(owner).map((key) => [owner, key]));
  const change = (how) => {
    const [owner, key] = values.pick(fields);
    owner[key] = how(owner[key]);
  };
  do change((value) => values.mutated(value)); while (values.oneIn(3));
  if (values.oneIn(40)) change(() => values.endless());

  const whole = (object) => (values.oneIn(30) ? values.pick([values.reentrant(object), values.scalar()]) : object);
  const args = [whole(inputs.tensors ?? inputs), whole(attrs)];
  const run = () => tf.engine().runKernel(name, ...args);
  const differentiate = () => tf.engine().gradients(() => [run()].flat()[0], [x]).grads;
  return {name: `runKernel ${name}`, args, run: values.oneIn(5) ? differentiate : run};
}

/** By name: the ops of TF.js and the functions that make tensors. `signal` is left out: it loops in JavaScript. */
function listOps(tf) {
  const makers = /^(tensor(\dd)?|scalar|fill|linspace|range|zeros|ones|random\w+|truncatedNormal)$/;
  const spaces = ['image', 'linalg', 'losses', 'sparse', 'spectral', 'string'].map((name) => tf[name]);
  return [tf, ...spaces].flatMap(Object.entries).filter(
      ([name, op]) => typeof op === 'function' && (op.name.endsWith('__op') || makers.test(name)));
}

function opCall(values, ops) {
  const [name, op] = values.pick(ops);
  const shape = values.shape();
  const tensors = values.listOf(3, () => (values.oneIn(4) ? values.tensor() : values.tensor(shape, 'float32')));
  const args = [...tensors, ...values.listOf(4, () => values.anything())];
  return {name, args, run: () => op(...args)};
}

/** `files` are a good PNG and JPEG. */
function imageCall(values, files) {
  const {node} = values.tf;
  const name = values.pick(Object.keys(node).filter((each) => /^(en|de)code/.test(each)));
  const file = values.pick(files).slice();
  while (values.oneIn(2)) file[values.below(file.length)] = values.below(256);
  const image = () => values.mutated(values.tensor([3, 2, 1 + values.below(4)], 'int32'));
  const contents = () => values.either(() => file, () => values.view(file), () => values.anything());
  const first = name.startsWith('encode') ? image() : contents();
  const args = [first, ...values.listOf(values.below(9), () => (values.oneIn(2) ? undefined : values.scalar()))];
  return {name, args, run: () => node[name](...args)};
}

/** What a function may do while it is being captured, profiled or timed. */
function misbehaviour(values, compiled, x) {
  const {tf} = values;
  const {pentad} = tf;
  return values.either(
      () => x.add(1).dataSync(), () => x.dispose(), () => compiled.dispose(), () => pentad.synchronize(),
      () => compiled(values.tensor()), () => pentad.profile(() => x.square()), () => tf.grad(tf.exp)(x),
      () => values.onAnotherBackend(() => x.mul(2)), () => values.anything(), () => JSON.parse('{'),
      () => pentad.setThreadCount(1 + values.below(4)), () => void x.neg().data().catch(() => {}));
}

function compiledCall(values) {
  const {tf} = values;
  let deedsLeft = values.below(4);
  const compiled = tf.pentad.compile((x) => {
    const y = x.mul(3);
    const other = deedsLeft-- > 0 ? misbehaviour(values, compiled, x) : y;
    return values.oneIn(4) ? other : y.tanh();
  });
  const x = values.tensor(values.shape(), 'float32');
  const args = [x, x, values.mutated(x), x];
  const run = () => {
    try {
      return args.map((each) => compiled(each));
    } finally {
      compiled.dispose();
    }
  };
  return {name: 'compile', args, run};
}

/** The calls under TF.js's ops, which check less, and the settings. */
function engineCall(values) {
  const {tf} = values;
  const args = [values.anything(), values.oneIn(2) ? values.shape() : values.anything(), values.scalar()];
  const calls = {
    makeTensor: () => tf.engine().makeTensor(...args),
    readSync: () => tf.backend().readSync(args[0]?.dataId ?? args[0]),
    read: () => tf.backend().read(args[0]?.dataId ?? args[0]),
    nestedTensor: () => tf.tensor(values.endless()),
    compile: () => tf.pentad.compile(args[0])(args[1]),
    profile: () => tf.pentad.profile(args[0]),
    setDevice: () => tf.pentad.setDevice(args[2]),
    setEvalMode: () => tf.pentad.setEvalMode(args[2]),
    setThreadCount: () => tf.pentad.setThreadCount(args[2]),
  };
  const name = values.pick(Object.keys(calls));
  return {name, args, run: calls[name]};
}

module.exports = {collectExamples, compiledCall, engineCall, imageCall, kernelCall, listOps, opCall};
