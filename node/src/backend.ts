// The TF.js backend. It keeps count of storages; kernels.ts computes.
import {BackendTimingInfo, DataType, engine, KernelBackend, Tensor, TensorInfo, Variable} from '@tensorflow/tfjs';

import {MemoryUsage, memoryUsage, synchronize} from './engine';
import {dropRecordingsOf} from './replay/constants';
import {adopt, free, isLive, read, readSync, Storage, storageCount, Values, write} from './storage';

/** tfjs-node's name, by which libraries recognise a native backend. */
export const BACKEND_NAME = 'tensorflow';

type DataId = TensorInfo['dataId'];

/** A random tensor that a function needs anew on every call. */
export interface Draw {
  shape: number[];
  make(): Tensor;
}

/** Watches a function while it is being captured. */
export interface Observer {
  readonly used: Set<Storage>;
  draw(draw: Draw): Tensor;
  willAssign(variable: Variable): void;
  willKeep(tensor: Tensor): void;
}

export class PentadBackend extends KernelBackend {
  // Libraries written for tfjs-node read these three.
  readonly binding = {TF_Version: '2.9.1', isUsingGpuDevice: () => false};
  readonly isGPUPackage = false;
  readonly isUsingGpuDevice = false;

  /** Set during a capture. */
  observer: Observer|undefined;
  /** Counts the tensors and variables that have let go of a recording's constant. */
  constantReleases = 0;

  /** The storage that a `dataId` names, fetched from another backend if it is there. */
  storageOf(dataId: DataId): Storage {
    const storage = dataId as Storage;
    this.observer?.used.add(storage);
    if (isLive(storage)) return storage;
    const owner = engine().state.tensorInfo.get(dataId)?.backend;
    if (owner === undefined || owner === this) throw new Error('Tensor is disposed.');
    engine().moveData(this, dataId);
    return storage;
  }

  override write(values: Values, shape: number[], dtype: DataType): DataId {
    return write(values, shape, dtype);
  }

  override move(dataId: DataId, values: Values, shape: number[], dtype: DataType, refCount: number): void {
    adopt(dataId, values, shape, dtype, refCount);
  }

  override readSync(dataId: DataId): Values {
    return readSync(this.storageOf(dataId));
  }

  override read(dataId: DataId): Promise<Values> {
    return read(this.storageOf(dataId));
  }

  override refCount(dataId: DataId): number {
    const storage = dataId as Storage;
    return isLive(storage) ? storage.refCount : 0;
  }

  /** TF.js calls this only when a variable takes a value. */
  override incRef(dataId: DataId): void {
    const storage = this.storageOf(dataId);
    storage.refCount++;
    storage.isNewlyAssigned = true;
  }

  override disposeData(dataId: DataId, force = false): boolean {
    const storage = dataId as Storage;
    if (!isLive(storage)) return true;
    if (storage.isConstant) this.constantReleases++;
    if (--storage.refCount > 0 && !force) return false;
    free(storage);
    if (storage.isConstant) dropRecordingsOf(storage);
    return true;
  }

  override numDataIds(): number {
    return storageCount();
  }

  override memory(): MemoryUsage&{unreliable: boolean} {
    return {unreliable: false, ...memoryUsage()};
  }

  override timerAvailable(): boolean {
    return true;
  }

  /** It throws at the call, since TF.js's profiler would leave a rejection unhandled, which ends the process. */
  override time(work: () => void): Promise<BackendTimingInfo> {
    synchronize();
    const start = performance.now();
    work();
    synchronize();
    return Promise.resolve({kernelMs: performance.now() - start});
  }

  override floatPrecision(): 32 {
    return 32;
  }

  override dispose(): void {
    // Storages belong to their tensors, and the engine's threads to the process.
  }
}
