// TF.js's asynchronous forms of non-max suppression, which graph models use, never reach a backend: they sort
// and compare every box in JavaScript. These wait for the values and then run the kernel.
import * as tf from '@tensorflow/tfjs';

import {replaceMethod} from './replace';

type Suppress<Settings extends unknown[], Result> =
    (boxes: tf.Tensor2D|tf.TensorLike, scores: tf.Tensor1D|tf.TensorLike, ...settings: Settings) => Result;

function onceComputed<Settings extends unknown[], Result>(suppress: Suppress<Settings, Result>):
    Suppress<Settings, Promise<Result>> {
  return async (boxes, scores, ...settings) => {
    // The caller may dispose its tensors while this waits.
    const held = tf.tidy(() => [tf.clone(boxes), tf.clone(scores)]).map(tf.keep);
    try {
      await Promise.all(held.map((tensor) => tensor.data()));
      return suppress(held[0] as tf.Tensor2D, held[1] as tf.Tensor1D, ...settings);
    } finally {
      tf.dispose(held);
    }
  };
}

const plain = onceComputed(tf.image.nonMaxSuppression);
const padded = onceComputed(tf.image.nonMaxSuppressionPadded);
const withScore = onceComputed(tf.image.nonMaxSuppressionWithScore);

/** The boxes and scores, the most to keep, and the thresholds on overlap and on score. */
async function argumentsOf({inputs: [boxes, scores, ...settings]}: tf.GraphNode):
    Promise<[tf.Tensor2D, tf.Tensor1D, number, number, number, number]> {
  const [count, overlap, score, sigma] = await Promise.all(settings.map(async (each) => (await each?.data())?.[0]));
  return [boxes as tf.Tensor2D, scores as tf.Tensor1D, count, overlap, score, sigma];
}

const GRAPH_OPS: Record<string, tf.OpExecutor> = {
  async NonMaxSuppressionV2(node) {
    const [boxes, scores, count, overlap] = await argumentsOf(node);
    return [await plain(boxes, scores, count, overlap)];
  },
  async NonMaxSuppressionV3(node) {
    const [boxes, scores, count, overlap, score] = await argumentsOf(node);
    return [await plain(boxes, scores, count, overlap, score)];
  },
  async NonMaxSuppressionV4(node) {
    const [boxes, scores, count, overlap, score] = await argumentsOf(node);
    const result = await padded(boxes, scores, count, overlap, score, Boolean(node.attrs.pad_to_max_output_size));
    return [result.selectedIndices, result.validOutputs];
  },
  async NonMaxSuppressionV5(node) {
    const result = await withScore(...await argumentsOf(node));
    return [result.selectedIndices, result.selectedScores];
  },
};

export function suppressNatively(): void {
  replaceMethod(tf.image, 'nonMaxSuppressionAsync', 'kernel', () => plain);
  replaceMethod(tf.image, 'nonMaxSuppressionPaddedAsync', 'kernel', () => padded);
  replaceMethod(tf.image, 'nonMaxSuppressionWithScoreAsync', 'kernel', () => withScore);
  for (const [name, op] of Object.entries(GRAPH_OPS)) tf.registerOp(name, op);
}
