import {appendFileSync, mkdirSync} from 'node:fs';
import {hostname} from 'node:os';
import {dirname, join, resolve} from 'node:path';
import {threadId} from 'node:worker_threads';

import type {Scalar, Tensor, TypedArray} from '@tensorflow/tfjs';

import {Bucket, histogramRecord, Label, scalarRecord, versionRecord} from './events';

const MAX_BUCKETS = 100_000;

/** Equal buckets from the least to the greatest finite value. */
function bucketsOf(values: TypedArray, count: number): Bucket[] {
  const finite = values.filter(Number.isFinite);
  if (finite.length === 0) return [];
  let min = Infinity;
  let max = -Infinity;
  for (const value of finite) {
    min = Math.min(min, value);
    max = Math.max(max, value);
  }
  if (min === max) return [[min - 0.5, max + 0.5, finite.length]];

  const width = (max - min) / count;
  const buckets = Array.from({length: count}, (_, i): Bucket => [min + i * width, min + (i + 1) * width, 0]);
  for (const value of finite) buckets[Math.min(Math.floor((value - min) / width), count - 1)][2]++;
  return buckets;
}

function label(op: string, tag: string, step: number, description?: string): Label {
  if (!Number.isSafeInteger(step)) throw new Error(`${op}: step is expected to be an integer, but is ${step}`);
  return {tag: String(tag), step, description};
}

function numbersIn(op: string, tensor: Tensor): TypedArray {
  if (tensor.dtype === 'string' || tensor.dtype === 'complex64') {
    throw new Error(`${op}: the tensor has dtype ${tensor.dtype}, but must hold real numbers`);
  }
  return tensor.dataSync();
}

const unflushed = new Set<SummaryFileWriter>();
process.once('exit', () => unflushed.forEach(flushOrWarn));

/** Writes summaries that TensorBoard reads. Those still queued when the process exits are written then. */
export class SummaryFileWriter {
  private queue: Buffer[] = [];
  private timer?: NodeJS.Timeout;

  constructor(private readonly file: string, private readonly maxQueue: number, private readonly flushMillis: number) {
    this.queue.push(versionRecord());
    this.flush();
  }

  scalar(name: string, value: Scalar|number, step: number, description?: string): void {
    if (typeof value !== 'number' && value.rank !== 0) {
      throw new Error(`scalar: got a non-scalar tensor (rank ${value.rank})`);
    }
    const number = typeof value === 'number' ? value : numbersIn('scalar', value)[0];
    this.add(scalarRecord(label('scalar', name, step, description), number));
  }

  histogram(name: string, data: Tensor, step: number, buckets = 30, description?: string): void {
    if (!Number.isInteger(buckets) || buckets < 1 || buckets > MAX_BUCKETS) {
      throw new Error(`histogram: the bucket count is ${buckets}, but must be a positive integer up to ${MAX_BUCKETS}`);
    }
    const counts = bucketsOf(numbersIn('histogram', data), buckets);
    this.add(histogramRecord(label('histogram', name, step, description), counts));
  }

  flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.queue.length === 0) return;
    // People clear their logs between the runs of a long-lived process.
    mkdirSync(dirname(this.file), {recursive: true});
    appendFileSync(this.file, Buffer.concat(this.queue));
    this.queue = [];
    unflushed.delete(this);
  }

  private add(record: Buffer): void {
    this.queue.push(record);
    unflushed.add(this);
    if (this.queue.length > this.maxQueue) {
      this.flush();
    } else {
      this.timer ??= setTimeout(() => flushOrWarn(this), this.flushMillis).unref();
    }
  }
}

/** For flushes that have no caller to throw to. */
function flushOrWarn(writer: SummaryFileWriter): void {
  try {
    writer.flush();
  } catch (error) {
    console.warn(`summaryFileWriter: ${(error as Error).message}`);
  }
}

/** By folder. They are held weakly, since a server may log each of its jobs to a new one. */
const writers = new Map<string, WeakRef<SummaryFileWriter>>();
const collected = new FinalizationRegistry<string>((folder) => {
  if (writers.get(folder)?.deref() === undefined) writers.delete(folder);
});

export function summaryFileWriter(
    logdir: string, maxQueue = 10, flushMillis = 120_000, filenameSuffix = '.v2'): SummaryFileWriter {
  if (typeof logdir !== 'string' || logdir === '') {
    throw new Error(`summaryFileWriter: Invalid logdir: '${logdir}'. It must be a non-empty string.`);
  }
  const folder = resolve(logdir);
  let writer = writers.get(folder)?.deref();
  if (writer === undefined) {
    const name = ['events.out.tfevents', Math.floor(Date.now() / 1000), hostname(), process.pid, threadId].join('.');
    writer = new SummaryFileWriter(join(folder, name + filenameSuffix), maxQueue, flushMillis);
    writers.set(folder, new WeakRef(writer));
    collected.register(writer, folder);
  }
  return writer;
}
