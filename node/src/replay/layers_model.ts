// Replays LayersModel.predict and predictOnBatch, a batch at a time.
import {concat, LayersModel, serialization, slice, Tensor, tidy} from '@tensorflow/tfjs';

import {replaceMethod} from '../replace';
import {canReplay, isReplayArgument, ReplayCache} from './cache';

type Tensors = Tensor|Tensor[];

interface Predictor {
  /** The model through which a Sequential predicts. */
  model?: object;
  predictLoop(inputs: Tensors, batchSize?: number, verbose?: boolean): Tensors;
  dispose(): unknown;
}

/** A model, layer, cell or activation, as far as replay cares. */
interface Part {
  call?: unknown;
  apply?: unknown;
  stateful?: boolean;
  activation?: Part;
  recurrentActivation?: Part;
  _callHook?: unknown;
}

/** tfjs-layers registers its classes as it loads, and this one last. Any that follow are users' own. */
const LAST_STOCK_CLASS = 'RandomWidth';
const pureClasses = new Set<unknown>();

/** Declares that a layer class computes only from its inputs and weights, so that its models may be replayed. */
export function allowClassReplay(layerClass: unknown): void {
  pureClasses.add(layerClass);
}

function allowStockClasses(): void {
  const {classNameMap} = serialization.SerializationMap.getMap();
  const names = Object.keys(classNameMap);
  for (const name of names.slice(0, names.indexOf(LAST_STOCK_CLASS) + 1)) allowClassReplay(classNameMap[name][0]);
}

/** The part, and the layers, cells and activations within it. */
function collectParts(part: Part, parts = new Set<Part>()): Set<Part> {
  parts.add(part);
  const inner = Object.values(part).flat().filter((value) => value instanceof serialization.Serializable);
  for (const each of inner as Part[]) {
    const computes = each.call !== undefined || each === part.activation || each === part.recurrentActivation;
    if (computes && !parts.has(each)) collectParts(each, parts);
  }
  return parts;
}

const isPure = (part: Part): boolean => pureClasses.has(part.constructor) && !part.stateful && !part._callHook &&
    !Object.hasOwn(part, 'call') && !Object.hasOwn(part, 'apply');

class LayersReplay {
  readonly cache = new ReplayCache();
  readonly isPure: boolean;
  /** What users change in a model that they have already run. */
  private readonly snapshot: Array<Part&{part: Part}>;

  constructor(model: Part) {
    const parts = [...collectParts(model)];
    this.isPure = parts.every(isPure);
    this.snapshot = parts.map((part) => ({part, call: part.call, activation: part.activation, _callHook: part._callHook}));
  }

  isCurrent(): boolean {
    return this.snapshot.every(({part, call, activation, _callHook}) =>
      part.call === call && part.activation === activation && part._callHook === _callHook);
  }
}

const replays = new WeakMap<object, LayersReplay>();

function forget(model: object): void {
  replays.get(model)?.cache.clear();
  replays.delete(model);
}

function cacheOf(model: object): ReplayCache|undefined {
  let replay = replays.get(model);
  if (!replay?.isCurrent()) {
    forget(model);
    replays.set(model, replay = new LayersReplay(model));
  }
  return replay.isPure ? replay.cache : undefined;
}

function predictInBatches(inputs: Tensor[], batchSize: number, predict: (batch: Tensor[]) => Tensors): Tensors {
  const [count] = inputs[0].shape;
  if (count <= batchSize) return predict(inputs);
  return tidy(() => {
    const batches: Tensor[][] = [];
    for (let start = 0; start < count; start += batchSize) {
      const size = Math.min(batchSize, count - start);
      batches.push([tidy(() => predict(inputs.map((input) => slice(input, start, size))))].flat());
    }
    const outputs = batches[0].map((_, i) => concat(batches.map((batch) => batch[i])));
    return outputs.length === 1 ? outputs[0] : outputs;
  });
}

export function replayLayersModels(): void {
  allowStockClasses();
  const prototype = LayersModel.prototype as unknown as Predictor;
  replaceMethod(prototype, 'predictLoop', 'replay', (predictLoop) => function(
      this: Predictor, inputs, batchSize = 32, verbose = false) {
    const tensors = Array.isArray(inputs) ? inputs : [inputs];
    const isPlain = !verbose && canReplay() && tensors.every(isReplayArgument) &&
        tensors.every(({shape}) => shape[0] === tensors[0].shape[0]);
    const cache = isPlain ? cacheOf(this) : undefined;
    if (!cache) return predictLoop.call(this, inputs, batchSize, verbose);
    const predictOneBatch = (batch: Tensor[]) => predictLoop.call(this, batch, batchSize);
    return predictInBatches(tensors, batchSize, (batch) => cache.run('', batch, predictOneBatch));
  });
  replaceMethod(prototype, 'dispose', 'replay', (dispose) => function(this: Predictor) {
    forget(this.model ?? this);
    return dispose.call(this);
  });
}
