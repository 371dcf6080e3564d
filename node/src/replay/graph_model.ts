// Replays GraphModel.execute and executeAsync, and with them predict and predictAsync.
import {GraphModel, Tensor} from '@tensorflow/tfjs';

import {ENGINE} from '../internals';
import {replaceExport, replaceMethod} from '../replace';
import {canReplay, isReplayArgument, ReplayCache} from './cache';

type Inputs = Parameters<GraphModel['execute']>[0];
type Outputs = Parameters<GraphModel['execute']>[1];

interface Executor {
  graph: {nodes: Record<string, {category: string, op: string}>};
  weightMap: Record<string, Tensor[]>;
  clonedTensorsMap?: object|null;
}

/** The kinds of node that only executeAsync can run. */
const ASYNCHRONOUS = new Set(['control', 'dynamic', 'hash_table']);

const pureOps = new Set<string>();

/** Declares that a registered op computes only from its inputs, so that graphs with it may be replayed. */
export function allowOpReplay(name: string): void {
  pureOps.add(name);
}

/** The weights as they were when the recordings were made. Users can swap them through `model.weights`. */
class WeightSnapshot {
  private readonly names: string[];
  private readonly tensors: Tensor[];

  constructor(weights: Executor['weightMap']) {
    this.names = Object.keys(weights);
    this.tensors = this.names.map((name) => weights[name][0]);
  }

  matches(weights: Executor['weightMap']): boolean {
    return this.names.every((name, i) => weights[name]?.[0] === this.tensors[i]);
  }
}

class GraphReplay {
  readonly cache = new ReplayCache();
  readonly runsUserCode: boolean;
  readonly isSynchronous: boolean;
  private weights: WeightSnapshot;

  constructor(private readonly executor: Executor) {
    const nodes = Object.values(executor.graph.nodes);
    this.runsUserCode = nodes.some(({category, op}) => category === 'custom' && !pureOps.has(op));
    this.isSynchronous = !nodes.some(({category}) => ASYNCHRONOUS.has(category));
    this.weights = new WeightSnapshot(executor.weightMap);
  }

  forgetOtherWeights(): void {
    if (this.weights.matches(this.executor.weightMap)) return;
    this.cache.invalidate();
    this.weights = new WeightSnapshot(this.executor.weightMap);
  }
}

const replays = new WeakMap<Executor, GraphReplay>();

const internalsOf = (model: GraphModel) => model as unknown as {executor?: Executor, initializer?: Executor};

/** Nothing if this call must go through TF.js's executor. */
function replayOf(model: GraphModel): GraphReplay|undefined {
  const {executor, initializer} = internalsOf(model);
  if (!executor || initializer || !canReplay()) return undefined;
  if (executor.clonedTensorsMap || ENGINE.ENV.getBool('KEEP_INTERMEDIATE_TENSORS')) return undefined;
  let replay = replays.get(executor);
  if (!replay) replays.set(executor, replay = new GraphReplay(executor));
  return replay.runsUserCode ? undefined : replay;
}

const replayingExecute = (execute: GraphModel['execute']) => function(
    this: GraphModel, inputs: Inputs, outputs?: Outputs): Tensor|Tensor[] {
  const replay = replayOf(this);
  const isList = inputs instanceof Tensor || Array.isArray(inputs);
  const tensors = inputs instanceof Tensor ? [inputs] : Object.values(inputs ?? {});
  if (!replay || !tensors.every(isReplayArgument)) return execute.call(this, inputs, outputs);

  replay.forgetOtherWeights();
  const names = isList ? undefined : Object.keys(inputs ?? {});
  const variant = names || outputs ? JSON.stringify([names, outputs]) : '';
  return replay.cache.run(variant, tensors, (parameters) => {
    const feed = names ? Object.fromEntries(names.map((name, i) => [name, parameters[i]])) : parameters;
    return execute.call(this, feed, outputs);
  });
};

export function replayGraphModels(): void {
  replaceExport('registerOp', 'replay', (registerOp) => (name, op) => {
    pureOps.delete(name);
    registerOp(name, op);
  });
  const {prototype} = GraphModel;
  replaceMethod(prototype, 'execute', 'replay', replayingExecute);
  const {execute} = prototype;
  replaceMethod(prototype, 'executeAsync', 'replay', (executeAsync) => async function(this: GraphModel, ...call) {
    return replayOf(this)?.isSynchronous ? execute.apply(this, call) : executeAsync.apply(this, call);
  });
  replaceMethod(prototype, 'dispose', 'replay', (dispose) => function(this: GraphModel) {
    replays.get(internalsOf(this).executor!)?.cache.clear();
    dispose.call(this);
  });
}
