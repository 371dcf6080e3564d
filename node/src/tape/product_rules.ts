// Gradients of matMul with broadcasting, einsum and cumulative ops.
import * as tf from '@tensorflow/tfjs';

import {defineRule, runKernel, sumTo} from './rule';

const LETTERS = [...'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'];

/** The letters of each operand and of the result, with unused letters in place of any ellipsis. */
function parseEquation(equation: string, tensors: tf.Tensor[], dy: tf.Tensor): {operands: string[], result: string} {
  const unused = LETTERS.filter((letter) => !equation.includes(letter));
  const [operands, result] = equation.replace(/\s/g, '').split('->');
  const spellOut = (term: string, {shape}: tf.Tensor) => term.replace('...', (_, start: number) => {
    const sizes = shape.slice(start, start + shape.length - (term.length - '...'.length));
    // An axis of size 1 may be broadcast, so it shares its letter with no other.
    return sizes.map((size, axis) => (size === 1 ? unused.pop() : unused[sizes.length - 1 - axis])).join('');
  });
  return {operands: operands.split(',').map((term, i) => spellOut(term, tensors[i])), result: spellOut(result, dy)};
}

/** Contracts dy with the other operands, then spreads that along the axes that only this operand has. */
function einsumGradient(dy: tf.Tensor, tensors: tf.Tensor[], equation: string, index: number): tf.Tensor {
  const {operands, result} = parseEquation(equation, tensors, dy);
  const isOther = (_: unknown, i: number) => i !== index;
  const sources = [result, ...operands.filter(isOther)];
  const letters = [...operands[index]];
  const isShared = (letter: string) => sources.some((source) => source.includes(letter));
  const contracted = tf.einsum(`${sources}->${letters.filter(isShared).join('')}`, dy, ...tensors.filter(isOther));
  const {shape} = tensors[index];
  return tf.broadcastTo(tf.reshape(contracted, shape.map((size, axis) => (isShared(letters[axis]) ? size : 1))), shape);
}

/** Zeros need care, since the usual form divides by x. Only the first zero along the scan has a gradient. */
function cumprodGradient(dy: tf.Tensor, x: tf.Tensor, {axis, exclusive, reverse}: tf.CumprodAttrs): tf.Tensor {
  const weightOfLaterOutputs = (values: tf.Tensor) =>
    tf.cumsum(tf.mul(dy, tf.cumprod(values, axis, exclusive, reverse)), axis, exclusive, !reverse);
  const isZero = tf.equal(x, 0);
  const isFirstZero = tf.logicalAnd(isZero, tf.equal(tf.cumsum(tf.cast(isZero, 'int32'), axis, false, reverse), 1));
  const atFirstZero = weightOfLaterOutputs(tf.add(x, tf.cast(isFirstZero, 'float32')));
  return tf.where(isFirstZero, atFirstZero, tf.div(weightOfLaterOutputs(x), tf.where(isZero, 1, x)));
}

export function registerProductRules(): void {
  defineRule<tf.BatchMatMulAttrs>('BatchMatMul', ['a', 'b'], (dy, {a, b}, {transposeA, transposeB}) => ({
    a: () => sumTo(transposeA ? tf.matMul(b, dy, transposeB, true) : tf.matMul(dy, b, false, !transposeB), a.shape),
    b: () => sumTo(transposeB ? tf.matMul(dy, a, true, transposeA) : tf.matMul(a, dy, !transposeA, false), b.shape),
  }));

  tf.registerGradient({
    kernelName: 'Einsum',
    saveAllInputs: true,
    gradFunc: (dy, tensors, {equation}) => Object.fromEntries(
        tensors.map((_, i) => [i, () => einsumGradient(dy as tf.Tensor, tensors, equation as string, i)])),
  });

  defineRule<tf.CumsumAttrs>('Cumsum', [], (dy, _, attrs) => ({
    x: () => runKernel('Cumsum', {x: dy}, {...attrs, reverse: !attrs.reverse}),
  }));
  defineRule<tf.CumprodAttrs>('Cumprod', ['x'], (dy, {x}, attrs) => ({x: () => cumprodGradient(dy, x, attrs)}));

  // elu's own gradient is a kernel, so its second derivative needs this.
  defineRule('EluGrad', ['dy', 'y'], (ddx, {dy, y}) => ({
    dy: () => runKernel('EluGrad', {dy: ddx, y}, {}),
    y: () => tf.where(tf.less(y, 0), tf.mul(ddx, dy), 0),
  }));
}
