// Builds loops as TensorFlow 1 writes them.
'use strict';
const {ints} = require('./native');

/** `body` gets the variables and a way to bring an outer value in. */
function whileLoop(g, frame, initial, condition, body) {
  const enter = (value, isConstant = true) => g.op('Enter', [value], {frame_name: frame, is_constant: isConstant});
  const merges = initial.map((value, i) => g.op('Merge', [enter(value, false), `${frame}/next${i}`]));
  const proceed = g.op('LoopCond', [condition(merges, enter)]);
  const switches = merges.map((merge) => g.op('Switch', [merge, proceed]));
  const nexts = body(switches.map((node) => g.op('Identity', [`${node}:1`])), enter);
  nexts.forEach((next, i) => g.op('NextIteration', [next], {}, `${frame}/next${i}`));
  return switches.map((node) => g.op('Exit', [node]));
}

function countTo(g, frame, zero, limit, values, body) {
  const step = ([i, ...rest], enter) => [g.op('Add', [i, g.constant(ints(1), [`^${i}`])]), ...body(i, rest, enter)];
  return whileLoop(g, frame, [zero, ...values], ([i], enter) => g.op('Less', [i, enter(limit)]), step).slice(1);
}

module.exports = {countTo};
