// Makes tensors from nested arrays of numbers in one pass. Anything else within the limits is left to TF.js.
import {DataType, Tensor, Tensor1D, util} from '@tensorflow/tfjs';

import {isInstrumented} from './internals';
import {checkedSize, MAX_RANK} from './limits';
import {replaceExport} from './replace';

type Flat = Float32Array|Int32Array;
type MakeTensor = (values: unknown, shape?: number[], dtype?: DataType) => Tensor;

/** The shape that the first elements imply. */
function impliedShape(values: unknown[]): number[] {
  const shape: number[] = [];
  let level: unknown = values;
  while (Array.isArray(level) || level instanceof Float32Array) {
    // TF.js would follow a list that holds itself until the heap was full.
    if (shape.length === MAX_RANK) throw new Error(`tensor: the values are nested past the limit of ${MAX_RANK} axes`);
    shape.push(level.length);
    level = level[0];
  }
  return shape;
}

function copyRow(row: unknown, length: number, flat: Flat, at: number): boolean {
  if (!Array.isArray(row)) {
    const fits = row instanceof Float32Array && row.length === length;
    if (fits) flat.set(row, at);
    return fits;
  }
  if (row.length !== length) return false;
  for (let i = 0; i < length; i++) {
    const value: unknown = row[i];
    if (typeof value !== 'number') return false;
    flat[at + i] = value;
  }
  return true;
}

/** Returns the next place in `flat`, or -1 unless the values are numbers of exactly this shape. */
function copyLevel(values: unknown, shape: number[], axis: number, flat: Flat, at: number): number {
  const length = shape[axis];
  if (axis === shape.length - 1) return copyRow(values, length, flat, at) ? at + length : -1;
  if (!Array.isArray(values) || values.length !== length) return -1;
  for (let i = 0; i < length && at >= 0; i++) at = copyLevel(values[i], shape, axis + 1, flat, at);
  return at;
}

function withFastNesting(original: MakeTensor, rank?: number): MakeTensor {
  return (values, shape, dtype) => {
    const isNumeric = dtype == null || dtype === 'float32' || dtype === 'int32';
    if (!Array.isArray(values)) return original(values, shape, dtype);

    const implied = impliedShape(values);
    const size = checkedSize('tensor', implied);
    const isFlat = implied.length === 1;
    const agrees = implied.length === (rank ?? implied.length) && (shape == null || util.arraysEqual(shape, implied));
    if (size > 0 && isNumeric && (isFlat || agrees) && !isInstrumented()) {
      const flat = dtype === 'int32' ? new Int32Array(size) : new Float32Array(size);
      if (copyLevel(values, implied, 0, flat, 0) >= 0) return original(flat, isFlat ? shape : implied, dtype);
    }
    return original(values, shape, dtype);
  };
}

export function speedUpNestedArrays(): void {
  const ranks = {tensor: undefined, tensor2d: 2, tensor3d: 3, tensor4d: 4, tensor5d: 5, tensor6d: 6};
  for (const [name, rank] of Object.entries(ranks)) {
    replaceExport(name as 'tensor', 'nesting', (make) => withFastNesting(make as MakeTensor, rank) as typeof make);
  }
  replaceExport('tensor1d', 'nesting', (tensor1d) => {
    const make = withFastNesting((values, _, dtype) => tensor1d(values as number[], dtype), 1);
    return (values, dtype) => make(values, undefined, dtype) as Tensor1D;
  });
}
