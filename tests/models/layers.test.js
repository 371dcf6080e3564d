// Every layer class, against stock TF.js, and against fixtures from Keras 3 for what TF.js lacks.
'use strict';
const assert = require('node:assert/strict');
const {test} = require('node:test');

const {KERAS_CASES, MODELS, TFJS_CASES} = require('./support/layer_cases');
const {testCases, tf} = require('./support/native');

testCases("TF.js's layers", TFJS_CASES);
testCases("Keras 3's layers", KERAS_CASES);

test('the cases use every class that tfjs-layers registers', () => {
  const topologies = MODELS.map(({model}) => model.toJSON()).join();
  const {classNameMap} = tf.serialization.SerializationMap.getMap();
  const {Layer} = tf.layers;
  const classes = Object.keys(classNameMap).filter((name) => classNameMap[name][0].prototype instanceof Layer);
  assert.equal(classes.length, 69);
  const unused = classes.filter((name) => !topologies.includes(`"class_name":"${name}"`));
  // Keras's fixtures are of the class Functional.
  assert.deepEqual(unused.filter((name) => !TFJS_CASES.some(([other]) => other === name)), ['Functional']);
});
