// The parts of TF.js's engine that Pentad replaces or calls, most of which its types keep private.
import {
  engine, GradConfig, KernelBackend, KernelConfig, NamedAttrMap, Tensor, TensorContainer, TensorInfo,
} from '@tensorflow/tfjs';

export type NamedTensors = Record<string, Tensor>;
export type InputGradients = Record<string, () => Tensor>;

export interface TapeNode {
  kernelName: string;
  inputs: NamedTensors;
  outputs: Tensor[];
  saved: Tensor[];
  gradient?: (dys: Array<Tensor|undefined>) => InputGradients;
}

/** A call of a function made by `tf.customGrad`. A call of a registered kernel has no `forwardFunc`. */
export interface KernelInvocation {
  inputs: NamedTensors;
  forwardFunc?: (backend: KernelBackend, save: (tensors: Tensor[]) => void) => Tensor;
  backwardsFunc?: unknown;
}

interface Scope {
  id: number;
  name: string;
  track: Tensor[];
}

export interface EngineInternals {
  backend: KernelBackend;
  backendInstance: KernelBackend|null;
  ENV: {getBool(flag: string): boolean};
  state: {
    activeScope: Scope|null,
    scopeStack: Scope[],
    activeTape: TapeNode[]|null,
    gradientDepth: number,
    kernelDepth: number,
    numTensors: number,
    profiling: boolean,
    tensorInfo: Pick<WeakMap<object, unknown>, 'get'|'has'|'delete'>&{set(key: object, info: unknown): unknown},
  };

  runKernel(name: string, inputs: NamedTensors, attrs?: NamedAttrMap): Tensor|Tensor[];
  runKernelFunc(invocation: KernelInvocation): Tensor|Tensor[];
  makeTensorFromTensorInfo(info: TensorInfo, backend?: KernelBackend): Tensor;
  nextTensorId(): number;
  profile(work: () => unknown): Promise<unknown>;

  startScope(name?: string): void;
  endScope(result?: TensorContainer): void;
  track(tensor: Tensor): Tensor;
  keep(tensor: Tensor): Tensor;

  isTapeOn(): boolean;
  startTape(): void;
  endTape(): void;
  getTensorsForGradient(name: string, inputs: NamedTensors, outputs: Tensor[]): Tensor[];
  saveTensorsForBackwardMode(tensors: Tensor[]): Tensor[];
  addTapeNode(
      name: string, inputs: NamedTensors, outputs: Tensor[], gradient: unknown, saved: Tensor[],
      attrs?: NamedAttrMap): void;
  gradients(f: () => Tensor, xs: Tensor[], dy?: Tensor, allowNoGradients?: boolean):
      {value: Tensor, grads: Array<Tensor|undefined>};
}

/** There is one engine in a JavaScript environment, however many copies of TF.js it holds. */
export const ENGINE = engine() as unknown as EngineInternals;

/** What all copies of TF.js share besides the engine. */
const GLOBALS = (globalThis as unknown as {_tfGlobals: Map<string, unknown>})._tfGlobals;

/** By backend and kernel name, joined with an underscore. */
export const KERNEL_REGISTRY = GLOBALS.get('kernelRegistry') as Map<string, KernelConfig>;
/** By kernel name. */
export const GRADIENT_REGISTRY = GLOBALS.get('gradRegistry') as Map<string, GradConfig>;

/** Whether TF.js is watching each kernel, for `tf.profile` or debug mode. */
export function isInstrumented(): boolean {
  return ENGINE.state.profiling || ENGINE.ENV.getBool('DEBUG');
}
