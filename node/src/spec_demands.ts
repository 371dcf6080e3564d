// Where TF.js's specs demand of a backend what Pentad's C++ ops rightly do not do: refusals, exact wording, and
// two odd results. Each entry wraps the kernel of its name.
import {backend_util, Conv2DBackpropInputAttrs, MaxPoolAttrs, TensorInfo} from '@tensorflow/tfjs';

type Inputs = Record<string, TensorInfo>;

/** Runs one of the addon's kernels. Results other than the one returned are freed by the caller. */
export type RunKernel = (name: string, inputs: Inputs, attrs: object) => TensorInfo;
type Demand = (run: RunKernel, name: string, inputs: Inputs, attrs: never) => TensorInfo;

/** TF.js's parser holds the refusals. It knows no ellipsis, which no spec refuses. */
const einsum: Demand = (run, name, inputs, attrs: {equation: string}) => {
  backend_util.decodeEinsumEquation(attrs.equation.replaceAll('...', ''), Object.keys(inputs).length);
  return run(name, inputs, attrs);
};

const needsBatchAxis: Demand = (run, name, inputs, attrs) => {
  if (inputs.x.shape.length !== 4) throw new Error(`${name}: x must have rank 4, but has shape [${inputs.x.shape}]`);
  return run(name, inputs, attrs);
};

const VERBATIM = /^\w+: (Ragged|Requires|[Ss]egment id|indices[[(]|params\.rank|starts|limits|deltas|size \d)/;

/** The specs compare these errors whole, so they go without the op's name. */
const verbatimErrors: Demand = (run, name, inputs, attrs) => {
  try {
    return run(name, inputs, attrs);
  } catch (error) {
    if (error instanceof Error && VERBATIM.test(error.message)) error.message = error.message.replace(/^\w+: /, '');
    throw error;
  }
};

/** A padded pool over single cells returns its input if the shapes happen to agree. */
const singleCellPool: Demand = (run, name, inputs, attrs: MaxPoolAttrs) => {
  const y = run(name, inputs, attrs);
  const isOdd = typeof attrs.pad === 'number' && [attrs.filterSize].flat().every((size) => size === 1) &&
      String(y.shape) === String(inputs.x.shape);
  return isOdd ? run('Identity', inputs, {}) : y;
};

const areIntegers = (list: number[], count: number): boolean =>
  Array.isArray(list) && list.length === count && list.every(Number.isInteger);

/** Rows and columns of dy that the forward convolution would not have made are ignored. */
const conv2DBackpropInput: Demand = (run, name, {dy, filter}, attrs: Conv2DBackpropInputAttrs) => {
  const {inputShape, strides, pad, dataFormat} = attrs;
  const steps = typeof strides === 'number' ? [strides, strides] : strides;
  const isWellFormed = dy?.shape?.length === 4 && areIntegers(inputShape, 4) && areIntegers(steps, 2);
  if (pad !== 'same' || dataFormat === 'NCHW' || !isWellFormed) return run(name, {dy, filter}, attrs);
  const [height, width] = steps.map((step, axis) => Math.ceil(inputShape[axis + 1] / step));
  const hasExcess = dy.shape[1] >= height && dy.shape[2] >= width && dy.shape[1] + dy.shape[2] > height + width;
  return run(name, {dy: hasExcess ? run('Slice', {x: dy}, {begin: 0, size: [-1, height, width]}) : dy, filter}, attrs);
};

export const SPEC_DEMANDS: Record<string, Demand> = {
  AvgPool: singleCellPool,
  Conv2DBackpropInput: conv2DBackpropInput,
  Einsum: einsum,
  MaxPool: singleCellPool,
  MaxPoolWithArgmax: needsBatchAxis,
  RaggedGather: verbatimErrors,
  RaggedRange: verbatimErrors,
  SparseFillEmptyRows: verbatimErrors,
  SparseReshape: verbatimErrors,
  SparseSegmentMean: verbatimErrors,
  SparseSegmentSum: verbatimErrors,
};
