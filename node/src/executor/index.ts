// Mends TF.js's graph executor.
import {endEndlessRuns} from './endless_runs';
import {containFailures} from './failures';
import {protectPassedTensors} from './passed_tensors';
import {Executor} from './types';

/** Holds for all executors. It takes one because TF.js does not export their class. */
export function mendExecutors(executor: Executor): void {
  const prototype = Object.getPrototypeOf(executor);
  containFailures(prototype);
  protectPassedTensors(prototype);
  endEndlessRuns(prototype);
}
