// Times tf.tensor5d from nested JavaScript arrays, on stock TF.js and then with Pentad loaded.
'use strict';

const SHAPES = [[4, 8, 16, 16, 8], [8, 16, 64, 64, 32]];

const nest = ([length, ...rest]) => Array.from({length}, () => (rest.length > 0 ? nest(rest) : Math.random()));

function nanosecondsPerElement(tf, values) {
  let best = Infinity;
  const end = performance.now() + 1000;
  while (performance.now() < end) {
    const start = performance.now();
    const tensor = tf.tensor5d(values);
    best = Math.min(best, (performance.now() - start) * 1e6 / tensor.size);
    tensor.dispose();
  }
  return best;
}

const inputs = SHAPES.map(nest);
const [stock, pentad] = ['@tensorflow/tfjs', '..'].map((name) => {
  const tf = require(name);
  return inputs.map((values) => nanosecondsPerElement(tf, values));
});
SHAPES.forEach((shape, i) => {
  console.log(`[${shape}]: ${stock[i].toFixed(1)} ns an element on TF.js, ${pentad[i].toFixed(1)} on Pentad`);
});
