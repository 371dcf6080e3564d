// Graphs of several nodes: branches, loops, tensor arrays and lists, and hash tables. Each is [name, build, expect].
'use strict';
const {GraphBuilder} = require('./graphs');
const {countTo} = require('./loops');
const {ints, noise, tf} = require('./native');

const rows = noise([3, 2]);
const FLOATS = {element_dtype: 'DT_FLOAT'};

const switchAndMerge = (choice) => (g) => {
  const branch = g.op('Switch', [rows, tf.scalar(choice)]);
  return g.op('Merge', [g.op('Neg', [branch]), g.op('Square', [`${branch}:1`])]);
};

const shapeOf = (...sizes) => ({shape: {dim: sizes.map((size) => ({size}))}});

const newArray = (g, size, ...elementShape) =>
  g.op('TensorArrayV3', [size], {dtype: 'DT_FLOAT', clear_after_read: false, element_shape: shapeOf(...elementShape)});

function mapOverArray(g) {
  const [from, to] = [newArray(g, 3, 2), newArray(g, 3, 2)];
  const filled = g.op('TensorArrayScatterV3', [from, [0, 1, 2], rows, `${from}:1`]);
  const [flow] = countTo(g, 'map', 0, 3, [`${to}:1`], (i, [written], enter) => {
    const row = g.op('TensorArrayReadV3', [enter(from), i, enter(filled)], {dtype: 'DT_FLOAT'});
    return [g.op('TensorArrayWriteV3', [enter(to), i, g.op('Exp', [row]), written])];
  });
  const gathered = g.op('TensorArrayGatherV3', [to, [0, 1, 2], flow], {dtype: 'DT_FLOAT'});
  return [gathered, g.op('TensorArraySizeV3', [to, flow])];
}

function splitAndJoinArray(g) {
  const array = newArray(g, 2, 2, 2);
  const flow = g.op('TensorArraySplitV3', [array, noise([4, 2]), [2, 2], `${array}:1`]);
  const joined = g.op('TensorArrayConcatV3', [array, flow], {dtype: 'DT_FLOAT'});
  g.op('TensorArrayCloseV3', [array, `^${joined}`], {}, 'close');
  return g.op('Identity', [joined, '^close']);
}

function nestedLoops(g) {
  return countTo(g, 'outer', 0, 4, [rows], (i, [x]) => countTo(
    g, 'inner', g.constant(ints(0), [`^${i}`]), i, [x], (_, [y]) => [g.op('Add', [y, y])]));
}

const branchBy = (op, choice) => (g) => g.op(op, [tf.scalar(choice), rows], {
  then_branch: g.func('then', ['DT_FLOAT'], (f, x) => [`${f.op('Exp', [x])}:y:0`]),
  else_branch: g.func('else', ['DT_FLOAT'], (f, x) => [f.op('Identity', [`${f.op('TopKV2', [x, 1])}:values:0`])]),
});

const mapOverList = (op) => (g) => {
  const types = ['DT_INT32', 'DT_VARIANT', 'DT_VARIANT'];
  const from = g.op('TensorListFromTensor', [rows, [2]], FLOATS);
  const loop = g.op(op, [0, from, g.op('TensorListReserve', [[2], 3], FLOATS)], {
    cond: g.func('cond', types, (f, i) => [f.op('Less', [i, 3])]),
    body: g.func('body', types, (f, i, source, target) => {
      const row = f.op('Square', [`${f.op('TensorListGetItem', [source, i, [2]], FLOATS)}:item:0`]);
      return [f.op('AddV2', [i, 1]), f.op('Identity', [source]), f.op('TensorListSetItem', [target, i, row], FLOATS)];
    }),
  });
  return g.op('TensorListStack', [`${loop}:2`, [2]], {...FLOATS, num_elements: 3});
};

function pushAndPop(g) {
  const empty = g.op('EmptyTensorList', [[3, 2], -1], FLOATS);
  const list = g.op('TensorListPushBack', [g.op('TensorListPushBack', [empty, noise([3, 2])]), rows]);
  const popped = g.op('TensorListPopBack', [list, [3, 2]], FLOATS);
  return [`${popped}:1`, g.op('TensorListLength', [popped]), g.op('TensorListLength', [list])];
}

const scatterIntoList = (op, ...size) => (g) =>
  g.op('TensorListGather', [g.op(op, [rows, [2, 0, 1], [2], ...size], FLOATS), [0, 2], [2]], FLOATS);

const splitAndJoinList = (op) => (g) => {
  const list = g.op('TensorListSplit', [rows, [1, 2], [1, 1, 1]], FLOATS);
  return g.op(op, [g.op('TensorListResize', [list, 2])], {...FLOATS, element_shape: shapeOf(1, 2)});
};

const TABLE = {key_dtype: 'DT_STRING', value_dtype: 'DT_INT64'};

/** Fills a table in the model's initializer. The graph finds it by its node's name, or takes it as an input. */
const lookUp = (version, fill, isCaptured = false) => (g) => {
  const setup = new GraphBuilder(g.weights, 'setup/');
  setup.op(`HashTable${version}`, [], TABLE, 'table');
  setup.op(`${fill}${version}`, ['table', setup.constant(tf.tensor(['cat', 'dog'])), [4, 7]]);
  g.extras = {modelInitializer: {node: setup.nodes, versions: {}}};
  if (isCaptured) {
    g.extras.initializerSignature = {outputs: {table: {name: 'table:0', resourceId: 5}}};
    g.captured = {handle: {name: 'handle:0', resourceId: 5}};
  }
  const table = isCaptured ? g.op('Placeholder', [], {dtype: 'DT_RESOURCE'}, 'handle')
                           : g.op(`HashTable${version}`, [], TABLE, 'table');
  return [
    g.op(`LookupTableFind${version}`, [table, tf.tensor(['dog', 'eel', 'cat']), -1]),
    g.op(`LookupTableSize${version}`, [table]),
  ];
};

const foundInTable = () => [ints([7, -1, 4]), ints(2)];

const callFunction = (op) => (g) =>
  g.op(op, [rows], {f: g.func('best', ['DT_FLOAT'], (f, x) => [`${f.op('TopKV2', [x, 1])}:indices:0`])});

module.exports = [
  ['Switch to false', switchAndMerge(false)],
  ['Switch to true', switchAndMerge(true)],
  ['a control dependency', (g) => g.op('Neg', [rows, `^${g.op('NoOp', [`^${g.op('Abs', [rows])}`])}`])],
  ['Assert', (g) => g.op('Neg', [rows, `^${g.op('Assert', [tf.scalar(true), rows])}`]), () => rows.neg()],
  ['a loop over tensor arrays', mapOverArray],
  ['splitting and joining a tensor array', splitAndJoinArray],
  ['nested loops', nestedLoops, () => rows.mul(2 ** 6)],
  ['If', branchBy('If', true)],
  ['StatelessIf', branchBy('StatelessIf', false)],
  // TF.js disposes of the tensors that a loop's body puts in a list.
  ['While', mapOverList('While'), () => rows.square()],
  ['StatelessWhile', mapOverList('StatelessWhile'), () => rows.square()],
  ['PartitionedCall', callFunction('PartitionedCall'), () => rows.topk(1).indices],
  ['StatefulPartitionedCall', callFunction('StatefulPartitionedCall'), () => rows.topk(1).indices],
  // TF.js changes lists in place, and leaves out the list that TensorListPopBack gives.
  ['pushing and popping', pushAndPop, () => [rows, ints(1), ints(2)]],
  ['TensorListScatter', scatterIntoList('TensorListScatter')],
  ['TensorListScatterV2', scatterIntoList('TensorListScatterV2', 3)],
  // TF.js's TensorListSplit refuses the elements' true shape.
  ['TensorListConcat', splitAndJoinList('TensorListConcat'), () => rows.slice(0, 2)],
  ['TensorListConcatV2', splitAndJoinList('TensorListConcatV2'), () => rows.slice(0, 2)],
  ['LookupTableImport', lookUp('', 'LookupTableImport')],
  ['LookupTableImportV2', lookUp('V2', 'LookupTableImport')],
  ['InitializeTable', lookUp('', 'InitializeTable')],
  ['InitializeTableV2', lookUp('V2', 'InitializeTable')],
  ['a table as an input', lookUp('V2', 'LookupTableImport', true), foundInTable],
];
