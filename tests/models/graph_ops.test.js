// Every graph op, against stock TF.js's graph executor.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const {test} = require('node:test');

const CASES = require('./support/graph_cases');
const {GraphBuilder, graphCase} = require('./support/graphs');
const {testCases} = require('./support/native');

testCases('graph ops', CASES.map(([name, build, expect]) => [name, graphCase(build, expect)]));

test('the cases use every op that tfjs-converter knows', () => {
  const used = new Set(CASES.flatMap(([, build]) => {
    const graph = new GraphBuilder();
    build(graph);
    const initializer = graph.extras?.modelInitializer.node ?? [];
    return [...graph.nodes, ...initializer, ...graph.functions.flatMap((each) => each.nodeDef)].map(({op}) => op);
  }));
  const folder = path.join(path.dirname(require.resolve('@tensorflow/tfjs-converter')), 'operations', 'op_list');
  // The decision forests' ops belong to another package.
  const known = fs.readdirSync(folder).filter((file) => file.endsWith('.js') && file !== 'tfdf.js')
    .flatMap((file) => fs.readFileSync(path.join(folder, file), 'utf8').match(/(?<='tfOpName': ')\w+/g));
  assert.ok(known.length >= 245, `only ${known.length} ops were found`);
  assert.deepEqual(known.filter((op) => !used.has(op)), []);
});
