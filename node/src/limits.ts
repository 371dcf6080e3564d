// The limits of include/pentad/types.h, for the tensors that JavaScript shapes without the addon.
import {replaceExport} from './replace';

export const MAX_RANK = 32;
const MAX_ELEMENTS = 2 ** 31 - 1;

export function checkRank(op: string, shape: readonly number[]): void {
  if (shape.length > MAX_RANK) throw new Error(`${op}: rank ${shape.length} is past the limit of ${MAX_RANK}`);
}

/** The number of elements in a shape. As in the engine, lengths of zero do not excuse the others. */
export function checkedSize(op: string, shape: readonly number[]): number {
  checkRank(op, shape);
  let size = 1;
  let nonZeroSize = 1;
  for (const length of shape) {
    size *= length;
    nonZeroSize *= length || 1;
  }
  if (nonZeroSize > MAX_ELEMENTS) {
    throw new Error(`${op}: shape [${shape}] is past the limit of ${MAX_ELEMENTS} elements`);
  }
  return size;
}

/** These take a shape first, and fill an array of that size before the engine hears of it. */
const FILLED_BY_TFJS = [
  'ones', 'rand', 'randomGamma', 'randomNormal', 'randomStandardNormal', 'randomUniform', 'randomUniformInt',
  'truncatedNormal', 'zeros',
] as const;

type Make = (shape: number[], ...rest: unknown[]) => unknown;

export function refuseHugeShapesEarly(): void {
  for (const op of FILLED_BY_TFJS) {
    replaceExport(op, 'limits', (make) => ((shape: number[], ...rest: unknown[]) => {
      if (Array.isArray(shape)) checkedSize(op, shape);
      return (make as Make)(shape, ...rest);
    }) as typeof make);
  }
}
