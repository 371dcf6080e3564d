// The engine's settings and measurements.
import {addonAs} from './addon';

export type EvalMode = 'auto'|'eager'|'lazy';
const EVAL_MODES: readonly EvalMode[] = ['auto', 'eager', 'lazy'];

export interface MemoryUsage {
  /** Values, packed weights and the working memory of running plans. */
  bytesInUse: number;
  /** Freed and kept for reuse. */
  bytesPooled: number;
}

export interface KernelProfile {
  /** The primitive, such as "Conv". */
  name: string;
  /** Its sizes and what is fused into it. */
  detail: string;
  milliseconds: number;
  flops: number;
  /** Of its inputs and outputs. */
  bytes: number;
}

/** Running totals for the process. */
export interface GpuUsage {
  /** Fused kernels that ran on a GPU. */
  kernels: number;
  /** Kernels of a GPU's plans that ran on the CPU, since it has no shader for them. */
  cpuFallbacks: number;
  /** Of tensors. Each is uploaded once, and stays until it is freed. */
  bytesUploaded: number;
}

const addon = addonAs<{
  setEvalMode(mode: number): void;
  evalMode(): number;
  setThreadCount(count: number): void;
  threadCount(): number;
  setDevice(name: string): void;
  deviceName(): string;
  synchronize(): void;
  memoryUsage(): MemoryUsage;
  gpuUsage(): GpuUsage;
  profile(work: () => void): KernelProfile[];
}>();

/** Overrides PENTAD_EVAL for the whole process. */
export function setEvalMode(mode: EvalMode): void {
  if (!EVAL_MODES.includes(mode)) throw new Error(`setEvalMode: got '${mode}', but needs auto, eager or lazy`);
  addon.setEvalMode(EVAL_MODES.indexOf(mode));
}

export function evalMode(): EvalMode {
  return EVAL_MODES[addon.evalMode()];
}

/** Overrides PENTAD_THREADS for the whole process. Results do not depend on it. */
export function setThreadCount(count: number): void {
  if (count !== (count | 0)) throw new Error(`setThreadCount: got ${count}, but needs a small whole number`);
  addon.setThreadCount(count);
}

export function threadCount(): number {
  return addon.threadCount();
}

/** Overrides PENTAD_DEVICE for the whole process. */
export function setDevice(name: string): void {
  addon.setDevice(String(name));
}

export function deviceName(): string {
  return addon.deviceName();
}

/** Computes everything that this thread has left pending, and waits for it. */
export function synchronize(): void {
  addon.synchronize();
}

/** The process's host memory. It never computes pending work. */
export function memoryUsage(): MemoryUsage {
  return addon.memoryUsage();
}

/** What the process has done on GPUs. It never computes pending work. */
export function gpuUsage(): GpuUsage {
  return addon.gpuUsage();
}

/** Calls `work`, computes what it leaves pending, and returns the fused kernels that ran for it, in order. */
export function profile(work: () => void): KernelProfile[] {
  if (typeof work !== 'function') throw new Error(`profile: got ${typeof work}, but needs a function`);
  return addon.profile(work);
}
