// The TensorBoard functions of `tf.node`. Their code is loaded on first use, to keep `require('pentad')` quick.
/* eslint-disable @typescript-eslint/no-require-imports */
import type * as callback from './callback';
import type * as writer from './writer';

/** The one writer of a folder. It writes when more than `maxQueue` summaries wait, or one has for `flushMillis`. */
export function summaryFileWriter(
    logdir: string, maxQueue?: number, flushMillis?: number, filenameSuffix?: string): writer.SummaryFileWriter {
  return (require('./writer') as typeof writer).summaryFileWriter(logdir, maxQueue, flushMillis, filenameSuffix);
}

/** A callback for `fit` that writes the loss and metrics to `train/` and `val/` under `logdir`. */
export function tensorBoard(logdir?: string, args?: callback.TensorBoardCallbackArgs): callback.TensorBoardCallback {
  return new (require('./callback') as typeof callback).TensorBoardCallback(logdir, args);
}
