import {join} from 'node:path';

import {CustomCallback, LayersModel, Logs} from '@tensorflow/tfjs';

import {SummaryFileWriter, summaryFileWriter} from './writer';

export interface TensorBoardCallbackArgs {
  /** Whether the loss and metrics are written after every batch, or by default only after every epoch. */
  updateFreq?: 'batch'|'epoch';
  /** Writes histograms of the weights every so many epochs. The default, 0, never does. */
  histogramFreq?: number;
}

const COUNTERS = ['batch', 'size', 'num_steps'];
const VALIDATION_PREFIX = 'val_';

export class TensorBoardCallback extends CustomCallback {
  private trained?: LayersModel;
  private batchesSeen = 0;
  private readonly used = new Set<SummaryFileWriter>();

  constructor(readonly logdir = './logs', args?: TensorBoardCallbackArgs) {
    const updateFreq = args?.updateFreq ?? 'epoch';
    const histogramFreq = args?.histogramFreq ?? 0;
    if (updateFreq !== 'batch' && updateFreq !== 'epoch') {
      throw new Error(`tensorBoard: Expected updateFreq to be 'batch' or 'epoch', but got ${updateFreq}`);
    }
    if (!Number.isInteger(histogramFreq) || histogramFreq < 0) {
      throw new Error(`tensorBoard: Expected histogramFreq to be a positive integer, but got ${histogramFreq}`);
    }
    super({
      onBatchEnd: updateFreq === 'batch' ? (_, logs) => this.writeLogs('batch_', logs, ++this.batchesSeen) : undefined,
      onEpochEnd: (epoch, logs) => {
        this.writeLogs('epoch_', logs, epoch + 1);
        if (histogramFreq > 0 && epoch % histogramFreq === 0) this.writeWeights(epoch);
        this.used.forEach((writer) => writer.flush());
      },
    });
  }

  override setModel(model: LayersModel): void {
    this.trained = model;
  }

  private writer(run: 'train'|'val'): SummaryFileWriter {
    const writer = summaryFileWriter(join(this.logdir, run));
    this.used.add(writer);
    return writer;
  }

  private writeLogs(prefix: string, logs: Logs|undefined, step: number): void {
    for (const [name, value] of Object.entries(logs ?? {})) {
      if (name.startsWith(VALIDATION_PREFIX)) {
        this.writer('val').scalar(prefix + name.slice(VALIDATION_PREFIX.length), value, step);
      } else if (!COUNTERS.includes(name)) {
        this.writer('train').scalar(prefix + name, value, step);
      }
    }
  }

  private writeWeights(step: number): void {
    for (const weight of this.trained?.weights ?? []) this.writer('train').histogram(weight.name, weight.read(), step);
  }
}
