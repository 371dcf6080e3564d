// What `fit` shows with `verbose: 1`: two lines an epoch, and on a terminal a bar between them.
import {CustomCallback, nextFrame, Scalar} from '@tensorflow/tfjs';

type PendingLogs = Record<string, number|Scalar>;

/** Reading a loss waits for the engine, so it is done no more often than anyone can read it. */
const REDRAW_MS = 100;
const BAR_WIDTH = 30;
const CLEAR_LINE = '\r\x1b[K';

/** Three significant digits. */
function brief(value: number): string {
  const magnitude = Math.abs(value);
  if (!(magnitude > 0 && magnitude < 1)) return value.toFixed(2);
  return magnitude < 0.01 ? value.toExponential(2) : value.toPrecision(3);
}

async function describe(logs: PendingLogs): Promise<string> {
  const names = Object.keys(logs).filter((name) => name !== 'batch' && name !== 'size').sort();
  const parts = await Promise.all(names.map(async (name) => {
    const value = logs[name];
    return `${name}=${brief(typeof value === 'number' ? value : (await value.data())[0])}`;
  }));
  return parts.join(' ');
}

export class ProgressReporter extends CustomCallback {
  private epochStart = 0;
  private lastRedraw = 0;
  private batchesDone = 0;

  constructor() {
    super({});
  }

  override async onEpochBegin(epoch: number): Promise<void> {
    console.log(`Epoch ${epoch + 1} / ${this.params.epochs}`);
    this.epochStart = performance.now();
    this.lastRedraw = -Infinity;
    this.batchesDone = 0;
  }

  override async onBatchEnd(_batch: number, logs: PendingLogs = {}): Promise<void> {
    this.batchesDone++;
    if (performance.now() - this.lastRedraw < REDRAW_MS) return;
    if (process.stderr.isTTY) {
      const line = `${this.bar()} ${await describe(logs)}`;
      process.stderr.write(CLEAR_LINE + line.slice(0, (process.stderr.columns || Infinity) - 1));
    }
    await nextFrame();
    this.lastRedraw = performance.now();
  }

  override async onEpochEnd(_epoch: number, logs: PendingLogs = {}): Promise<void> {
    const metrics = await describe(logs);
    const milliseconds = performance.now() - this.epochStart;
    const steps = (this.params.samples as number|null) ?? this.batchesDone;
    if (process.stderr.isTTY) process.stderr.write(CLEAR_LINE);
    console.log(`${milliseconds.toFixed(0)}ms ${(1000 * milliseconds / (steps || 1)).toFixed(0)}us/step - ${metrics}`);
  }

  private bar(): string {
    const {samples, batchSize, steps} = this.params as Record<string, number|null>;
    const total = samples && batchSize ? Math.ceil(samples / batchSize) : steps;
    if (!total) return `batch ${this.batchesDone}`;
    const share = Math.min(this.batchesDone / total, 1);
    const secondsLeft = (performance.now() - this.epochStart) / 1000 * (1 - share) / share;
    const filled = '>'.padStart(Math.round(share * BAR_WIDTH), '=');
    return `eta=${secondsLeft.toFixed(1)} ${filled.padEnd(BAR_WIDTH, '-')}`;
  }
}
