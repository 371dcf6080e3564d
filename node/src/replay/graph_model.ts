// Replays GraphModel.execute and executeAsync, and with them predict and predictAsync.
import {GraphModel, Tensor} from '@tensorflow/tfjs';

import {Executor, GraphNode} from '../executor/types';
import {ENGINE} from '../internals';
import {replaceExport, replaceMethod} from '../replace';
import {canReplay, isReplayArgument, ReplayCache} from './cache';
import {essentialNodes, isAsynchronous, nodeNameOf} from './graph_executor';
import {registerStageOp, StagedGraph} from './staged_graph';

type Inputs = Parameters<GraphModel['execute']>[0];
type Outputs = Parameters<GraphModel['execute']>[1];

/** How many choices of inputs and outputs one graph keeps stages for. */
const MAX_STAGED_GRAPHS = 8;

const pureOps = new Set<string>();
/** Counts the pure ops that a program has replaced or removed, and which recordings may still hold. */
let opEdits = 0;

/** Declares that a registered op computes only from its inputs, so that graphs with it may be replayed. */
export function allowOpReplay(name: string): void {
  pureOps.add(name);
}

function revokeOpReplay(name: string): void {
  if (pureOps.delete(name)) opEdits++;
}

/** Whether a node may do more than compute from its inputs, and so must run on every call. */
const hasEffects = ({category, op}: GraphNode) => op === 'Print' || (category === 'custom' && !pureOps.has(op));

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
  hasEffects = false;
  isSynchronous = false;
  private opEditsSeen?: number;
  private weights: WeightSnapshot;
  private readonly stagedGraphs = new Map<string, StagedGraph>();

  constructor(private readonly executor: Executor) {
    this.weights = new WeightSnapshot(executor.weightMap);

    const {executeWithControlFlow} = executor;
    executor.executeWithControlFlow = (inputs, context, outputs, isFunction) => {
      const chosen = allowsReplay(executor) ? this.stagedFor(Object.keys(inputs), outputs).executor : executor;
      return executeWithControlFlow.call(chosen, inputs, context, outputs, isFunction);
    };
  }

  forgetOtherOps(): void {
    if (this.opEditsSeen === opEdits) return;
    this.opEditsSeen = opEdits;
    this.cache.invalidate();
    this.forgetStages();
    const nodes = Object.values(this.executor.graph.nodes);
    this.hasEffects = nodes.some(hasEffects);
    this.isSynchronous = !this.hasEffects && !nodes.some(isAsynchronous);
  }

  forgetOtherWeights(): void {
    if (this.weights.matches(this.executor.weightMap)) return;
    this.cache.invalidate();
    this.forgetStages();
    this.weights = new WeightSnapshot(this.executor.weightMap);
  }

  dispose(): void {
    this.cache.clear();
    this.forgetStages();
  }

  private stagedFor(inputs: string[], outputs: string[]): StagedGraph {
    this.forgetOtherWeights();
    const key = JSON.stringify([inputs, outputs]);
    if (!this.stagedGraphs.has(key)) {
      if (this.stagedGraphs.size === MAX_STAGED_GRAPHS) this.forgetStages();
      const [fed, wanted] = [inputs, outputs].map((names) => new Set(names.map(nodeNameOf)));
      const {executor} = this;
      const nodes = essentialNodes(executor);
      this.stagedGraphs.set(key, new StagedGraph({executor, nodes, fed, outputs: wanted, hasEffects}));
    }
    return this.stagedGraphs.get(key)!;
  }

  private forgetStages(): void {
    for (const staged of this.stagedGraphs.values()) staged.dispose();
    this.stagedGraphs.clear();
  }
}

function allowsReplay(executor: Executor): boolean {
  return canReplay() && !executor.clonedTensorsMap && !ENGINE.ENV.getBool('KEEP_INTERMEDIATE_TENSORS');
}

const replays = new WeakMap<Executor, GraphReplay>();

const internalsOf = (model: GraphModel) => model as unknown as {executor?: Executor, initializer?: Executor};

/** Nothing if this call must go through TF.js's executor. */
function replayOf(model: GraphModel): GraphReplay|undefined {
  const {executor, initializer} = internalsOf(model);
  if (!executor || initializer || !allowsReplay(executor)) return undefined;
  let replay = replays.get(executor);
  if (!replay) replays.set(executor, replay = new GraphReplay(executor));
  replay.forgetOtherOps();
  return replay;
}

const replayingExecute = (execute: GraphModel['execute']) => function(
    this: GraphModel, inputs: Inputs, outputs?: Outputs): Tensor|Tensor[] {
  const replay = replayOf(this);
  const isList = inputs instanceof Tensor || Array.isArray(inputs);
  const tensors = inputs instanceof Tensor ? [inputs] : Object.values(inputs ?? {});
  if (!replay || replay.hasEffects || !tensors.every(isReplayArgument)) return execute.call(this, inputs, outputs);

  replay.forgetOtherWeights();
  const names = isList ? undefined : Object.keys(inputs ?? {});
  const variant = names || outputs ? JSON.stringify([names, outputs]) : '';
  return replay.cache.run(variant, tensors, (parameters) => {
    const feed = names ? Object.fromEntries(names.map((name, i) => [name, parameters[i]])) : parameters;
    return execute.call(this, feed, outputs);
  });
};

export function replayGraphModels(): void {
  registerStageOp();
  replaceExport('registerOp', 'replay', (registerOp) => (name, op) => {
    revokeOpReplay(name);
    registerOp(name, op);
  });
  replaceExport('deregisterOp', 'replay', (deregisterOp) => (name) => {
    revokeOpReplay(name);
    deregisterOp(name);
  });
  const {prototype} = GraphModel;
  replaceMethod(prototype, 'execute', 'replay', replayingExecute);
  const {execute} = prototype;
  replaceMethod(prototype, 'executeAsync', 'replay', (executeAsync) => async function(this: GraphModel, ...call) {
    return replayOf(this)?.isSynchronous ? execute.apply(this, call) : executeAsync.apply(this, call);
  });
  replaceMethod(prototype, 'dispose', 'replay', (dispose) => function(this: GraphModel) {
    replays.get(internalsOf(this).executor!)?.dispose();
    dispose.call(this);
  });
}
