// Gradients of convolutions, pools and resizes with all their attributes, and of their backward kernels in turn.
import * as tf from '@tensorflow/tfjs';

import {BACKEND_NAME} from '../backend';
import {defineRule, runKernel} from './rule';

interface WindowAttrs {
  dilations?: number|number[];
}

/** Throws what TF.js throws for the gradient of a dilated convolution. */
export function refuseDilation(kernel: string, {dilations}: WindowAttrs): void {
  if ([dilations ?? 1].flat().every((rate) => rate === 1)) return;
  throw new Error(`Error in gradient of ${kernel}: dilation rates greater than 1 are not yet supported. ` +
      `Got dilations '${dilations}'`);
}

/** A convolution is linear in x and in its filter, so its three kernels are each other's gradients. */
function defineConvolution(forward: string, backpropInput: string, backpropFilter: string): void {
  const convolve = (x: tf.Tensor, filter: tf.Tensor, attrs: object) => runKernel(forward, {x, filter}, attrs);
  const toInput = (dy: tf.Tensor, filter: tf.Tensor, {shape}: tf.Tensor, attrs: object) =>
    runKernel(backpropInput, {dy, filter}, {...attrs, inputShape: shape});
  const toFilter = (x: tf.Tensor, dy: tf.Tensor, {shape}: tf.Tensor, attrs: object) =>
    runKernel(backpropFilter, {x, dy}, {...attrs, filterShape: shape});

  defineRule<WindowAttrs>(forward, ['x', 'filter'], (dy, {x, filter}, attrs) => {
    // The backward kernels of other backends ignore dilation.
    if (tf.getBackend() !== BACKEND_NAME) refuseDilation(forward, attrs);
    return {x: () => toInput(dy, filter, x, attrs), filter: () => toFilter(x, dy, filter, attrs)};
  });
  defineRule(backpropInput, ['dy', 'filter'], (ddx, {dy, filter}, attrs) => ({
    dy: () => convolve(ddx, filter, attrs),
    filter: () => toFilter(ddx, dy, filter, attrs),
  }));
  defineRule(backpropFilter, ['x', 'dy'], (ddFilter, {x, dy}, attrs) => ({
    x: () => toInput(dy, ddFilter, x, attrs),
    dy: () => convolve(x, ddFilter, attrs),
  }));
}

/** For an op that is linear in its one input, and whose backward kernel takes that input for its shape. */
function defineLinear(forward: string, forwardInput: string, backwardInput: string): void {
  const backward = `${forward}Grad`;
  defineRule(forward, [forwardInput], (dy, inputs, attrs) => ({
    [forwardInput]: () => runKernel(backward, {dy, [backwardInput]: inputs[forwardInput]}, attrs),
  }));
  defineRule(backward, [], (ddx, _, attrs) => ({
    dy: () => runKernel(forward, {[forwardInput]: ddx}, attrs),
    [backwardInput]: () => tf.zerosLike(ddx),
  }));
}

type AtMaxima = (values: tf.Tensor, x: tf.Tensor, attrs: object) => tf.Tensor;

/** The element of `values` at the first maximum of each of x's windows. */
const atMaxima2d: AtMaxima = (values, x, attrs) => {
  const call = {...attrs, includeBatchInIndex: true};
  const [, positions] = runKernel('MaxPoolWithArgmax', {x}, call) as unknown as tf.Tensor[];
  return tf.gather(tf.reshape(values, [-1]), positions);
};

/** A maximum over depth, height and width is one over height and width, and then one over depth. */
const atMaxima3d: AtMaxima = (values, x, attrs) => {
  const {filterSize, strides, pad, dimRoundingMode} = attrs as tf.MaxPool3DAttrs;
  const triple = (value: number|number[]) => (Array.isArray(value) ? value : [value, value, value]);
  const [[filterDepth, ...filterPlane], [strideDepth, ...stridePlane]] = [filterSize, strides].map(triple);
  const overPlanes = {filterSize: filterPlane, strides: stridePlane, pad, dimRoundingMode};
  const depthPad = typeof pad === 'number' ? [[0, 0], [pad, pad], [0, 0], [0, 0]] : pad;
  const overDepth = {filterSize: [filterDepth, 1], strides: [strideDepth, 1], pad: depthPad, dimRoundingMode};

  const [batch, depth, height, width, channels] = x.shape;
  const planes = (tensor: tf.Tensor) => tf.reshape(tensor, [batch * depth, height, width, channels]);
  const columns = (tensor: tf.Tensor) => tf.reshape(tensor, [batch, depth, -1, channels]);
  const planeMaxima = columns(runKernel('MaxPool', {x: planes(x)}, overPlanes));
  return atMaxima2d(columns(atMaxima2d(planes(values), planes(x), overPlanes)), planeMaxima, overDepth);
};

function defineMaxPool(forward: string, atMaxima: AtMaxima): void {
  const backward = `${forward}Grad`;
  defineRule(forward, ['x'], (dy, {x, y0}, attrs) => ({
    x: () => runKernel(backward, {dy, input: x, output: y0}, attrs),
  }), [true]);
  defineRule(backward, ['input', 'output'], (ddx, {input, output}, attrs) => ({
    dy: () => tf.reshape(atMaxima(ddx, input, attrs), output.shape),
    input: () => tf.zerosLike(input),
    output: () => tf.zerosLike(output),
  }));
}

export function registerWindowRules(): void {
  defineConvolution('Conv2D', 'Conv2DBackpropInput', 'Conv2DBackpropFilter');
  defineConvolution('Conv3D', 'Conv3DBackpropInputV2', 'Conv3DBackpropFilterV2');
  const depthwise = 'DepthwiseConv2dNative';
  defineConvolution(depthwise, `${depthwise}BackpropInput`, `${depthwise}BackpropFilter`);
  defineLinear('AvgPool', 'x', 'input');
  defineLinear('AvgPool3D', 'x', 'input');
  defineLinear('ResizeBilinear', 'images', 'images');
  defineLinear('ResizeNearestNeighbor', 'images', 'images');
  defineMaxPool('MaxPool', atMaxima2d);
  defineMaxPool('MaxPool3D', atMaxima3d);
  defineRule<object, tf.Tensor[]>('MaxPoolWithArgmax', ['x'], ([dy], {x, y0}, attrs) => ({
    x: () => runKernel('MaxPoolGrad', {dy, input: x, output: y0}, attrs),
  }), [true]);
}
