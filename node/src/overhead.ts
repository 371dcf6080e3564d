// Shorter paths through TF.js's engine, which otherwise costs more than a small op does. Results are the same.
import * as tf from '@tensorflow/tfjs';

import {BACKEND_NAME, PentadBackend} from './backend';
import {ENGINE, EngineInternals, isInstrumented, KERNEL_REGISTRY} from './internals';
import {replaceExport, replaceMethod} from './replace';
import {Storage} from './storage';

// TF.js's exports are getters, which cost too much here.
const {Tensor} = tf;

const SMALLEST_LAZY_FILL = 4096;

type EngineInfos = EngineInternals['state']['tensorInfo'];

/** Keeps the engine's record of a storage on the storage. A WeakMap is slow to fill and to collect. */
class InlineInfos implements EngineInfos {
  constructor(private readonly others: EngineInfos) {}

  get(dataId: object): unknown {
    return dataId instanceof Storage ? dataId.engineInfo : this.others.get(dataId);
  }

  has(dataId: object): boolean {
    return this.get(dataId) !== undefined;
  }

  set(dataId: object, info: unknown): void {
    if (dataId instanceof Storage) dataId.engineInfo = info;
    else this.others.set(dataId, info);
  }

  delete(dataId: object): boolean {
    if (!(dataId instanceof Storage)) return this.others.delete(dataId);
    dataId.engineInfo = undefined;
    return true;
  }
}

/** A user's kernel may return a whole tensor. */
function toTensor(output: tf.TensorInfo): tf.Tensor {
  const tensor = output as tf.Tensor;
  return tensor.rank === undefined ? ENGINE.makeTensorFromTensorInfo(output) : tensor;
}

const registryKeys = new Map<string, string>();

/** `tf.getKernel`, without building and hashing the registry's key on every call. */
function findKernel(name: string): tf.KernelConfig|undefined {
  let key = registryKeys.get(name);
  if (key === undefined) {
    key = `${BACKEND_NAME}_${name}`;
    // A caller can pass any name.
    if (KERNEL_REGISTRY.has(key)) registryKeys.set(name, key);
  }
  return KERNEL_REGISTRY.get(key);
}

const directRunKernel = (original: EngineInternals['runKernel']): EngineInternals['runKernel'] =>
  (name, inputs, attrs) => {
    const {backendInstance: backend, state} = ENGINE;
    const isPlain = backend instanceof PentadBackend && !isInstrumented();
    const kernelFunc = isPlain ? findKernel(name)?.kernelFunc : undefined;
    if (kernelFunc === undefined) return original.call(ENGINE, name, inputs, attrs);

    const isTapeOn = ENGINE.isTapeOn();
    state.kernelDepth++;
    try {
      const output = kernelFunc({inputs, attrs, backend: backend!});
      const result = Array.isArray(output) ? output.map(toTensor) : toTensor(output);
      if (isTapeOn) {
        // The caller may reorder the list that it gets.
        const outputs = Array.isArray(result) ? [...result] : [result];
        const saved = ENGINE.saveTensorsForBackwardMode(ENGINE.getTensorsForGradient(name, inputs, outputs));
        ENGINE.addTapeNode(name, inputs, outputs, undefined, saved, attrs);
      }
      return result;
    } finally {
      state.kernelDepth--;
    }
  };

/** Every op ends a scope, nearly always with one tensor, for which TF.js builds two sets and two lists. */
const directEndScope = (original: EngineInternals['endScope']): EngineInternals['endScope'] => (result) => {
  if (!(result instanceof Tensor)) return original.call(ENGINE, result);
  const {state} = ENGINE;
  const scope = state.activeScope!;
  for (const tensor of scope.track) {
    if (!tensor.kept && tensor.id !== result.id) tensor.dispose();
  }
  state.scopeStack.pop();
  state.activeScope = state.scopeStack.at(-1) ?? null;
  if (!result.kept && result.scopeId === scope.id) ENGINE.track(result);
};

type Filler = (shape: number[], dtype?: tf.DataType) => tf.Tensor;

/** TF.js fills an array for the backend to copy. A layers model does so for each weight that it is about to load. */
function fillLazily(name: 'zeros'|'ones', value: number): void {
  const replace = (original: Filler): Filler => (shape, dtype = 'float32') => {
    const isLarge = Array.isArray(shape) && tf.util.sizeFromShape(shape) >= SMALLEST_LAZY_FILL;
    const isOurs = ENGINE.backendInstance instanceof PentadBackend && (dtype === 'float32' || dtype === 'int32');
    return isLarge && isOurs ? tf.fill(shape, value, dtype) : original(shape, dtype);
  };
  replaceExport(name, 'overhead', (original) => replace(original) as typeof original);
}

export function trimOverhead(): void {
  fillLazily('zeros', 0);
  fillLazily('ones', 1);
  ENGINE.state.tensorInfo = new InlineInfos(ENGINE.state.tensorInfo);
  replaceMethod(ENGINE, 'runKernel', 'overhead', directRunKernel);
  replaceMethod(ENGINE, 'endScope', 'overhead', directEndScope);
}
