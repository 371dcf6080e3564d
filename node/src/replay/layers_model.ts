// Replays a LayersModel's batches: those of predict, and the whole steps of fit and evaluate.
import * as tf from '@tensorflow/tfjs';

import {replaceMethod} from '../replace';
import {canReplay, isReplayArgument, ReplayCache} from './cache';
import {replayDropout} from './dropout';
import {allowStockClasses, haveSameItems, Inspection, isStock, watchLayerEdits} from './purity';

type Tensor = tf.Tensor;
type Tensors = Tensor|Tensor[];
/** Takes inputs, targets and any sample weights, and returns the loss and the metrics. */
type Step = (data: Array<Tensor|null>) => Tensor[];

interface Model {
  /** The model through which a Sequential works. */
  model?: Model;
  loss: unknown;
  metrics: unknown;
  optimizer: tf.Optimizer&{incrementIterations(): void};
  collectedTrainableWeights: tf.LayerVariable[];
  testFunction: Step;
  compile(settings: unknown): void;
  dispose(): unknown;
  makeTestFunction(): void;
  makeTrainFunction(): Step;
  predictLoop(inputs: Tensors, batchSize?: number, verbose?: boolean): Tensors;
}

class ModelReplay {
  private inspection: Inspection;
  readonly predictions = new ReplayCache();
  readonly tests = new ReplayCache();
  readonly trainingSteps = new ReplayCache({areResultsRead: true});
  /** The settings that the recorded training steps hold as constants. */
  trainingSettings: unknown[] = [];

  constructor(private readonly model: Model) {
    this.inspection = new Inspection(model);
  }

  get caches(): ReplayCache[] {
    return [this.predictions, this.tests, this.trainingSteps];
  }

  /** Whether the model can be replayed as it is now. Recordings of it as it was are dropped. */
  refresh(): boolean {
    if (!this.inspection.isCurrent()) {
      // The caches live on, so that they stop recording a model that is changed before every step.
      for (const cache of this.caches) cache.invalidate();
      this.inspection = new Inspection(this.model);
    }
    return this.inspection.isPure;
  }
}

const replays = new WeakMap<Model, ModelReplay>();

function forget(model: Model): void {
  for (const cache of replays.get(model)?.caches ?? []) cache.clear();
  replays.delete(model);
}

/** Nothing if this call must go through TF.js's layers. */
function replayOf(model: Model, tensors: unknown[]): ModelReplay|undefined {
  if (!canReplay() || !tensors.every(isReplayArgument)) return undefined;
  let replay = replays.get(model);
  if (!replay) replays.set(model, replay = new ModelReplay(model));
  return replay.refresh() ? replay : undefined;
}

function predictInBatches(inputs: Tensor[], batchSize: number, predict: (batch: Tensor[]) => Tensors): Tensors {
  const [count] = inputs[0].shape;
  if (count <= batchSize) return predict(inputs);
  return tf.tidy(() => {
    const batches: Tensor[][] = [];
    for (let start = 0; start < count; start += batchSize) {
      const size = Math.min(batchSize, count - start);
      batches.push([tf.tidy(() => predict(inputs.map((input) => tf.slice(input, start, size))))].flat());
    }
    const outputs = batches[0].map((_, i) => tf.concat(batches.map((batch) => batch[i])));
    return outputs.length === 1 ? outputs[0] : outputs;
  });
}

const replayingPredictLoop = (predictLoop: Model['predictLoop']): Model['predictLoop'] =>
  function(this: Model, inputs, batchSize = 32, verbose = false) {
    const tensors = Array.isArray(inputs) ? inputs : [inputs];
    const cache = verbose ? undefined : replayOf(this, tensors)?.predictions;
    if (!cache || tensors.some(({shape}) => shape[0] !== tensors[0].shape[0])) {
      return predictLoop.call(this, inputs, batchSize, verbose);
    }
    const predictOneBatch = (batch: Tensor[]) => predictLoop.call(this, batch, batchSize);
    return predictInBatches(tensors, batchSize, (batch) => cache.run('', batch, predictOneBatch));
  };

const STOCK_OBJECTIVES = new Set<unknown>([...Object.values(tf.losses), ...Object.values(tf.metrics)]);

/** Whether a loss or metric, or a list or object of them, has only names and TF.js's own functions. */
function isStockObjective(objective: unknown): boolean {
  if (typeof objective === 'function') return STOCK_OBJECTIVES.has(objective);
  return typeof objective !== 'object' || Object.values(objective ?? {}).every(isStockObjective);
}

const isPresent = (tensor: Tensor|null): tensor is Tensor => tensor != null;

function stepReplayOf(model: Model, data: Array<Tensor|null>): ModelReplay|undefined {
  return isStockObjective([model.loss, model.metrics]) ? replayOf(model, data.filter(isPresent)) : undefined;
}

function runStep(cache: ReplayCache, data: Array<Tensor|null>, step: Step): Tensor[] {
  return cache.run(data.map(isPresent).join(), data.filter(isPresent), (parameters) => {
    let next = 0;
    const results = step(data.map((tensor) => tensor && parameters[next++]));
    // TF.js exempts the metrics from tidying, which would look like a lasting effect of the step.
    const copies = results.map((result) => tf.clone(result));
    tf.dispose(results);
    return copies;
  });
}

/** Callbacks change learning rates, and programs freeze weights, between any two steps. */
function trainingSettingsOf({optimizer, collectedTrainableWeights}: Model): unknown[] {
  const fields = Object.entries(optimizer).filter(([name]) => name !== 'iterations_').map(([, value]) => value);
  return [optimizer, ...fields, ...collectedTrainableWeights.map((weight) => (weight.read() as tf.Variable).trainable)];
}

function train(model: Model, data: Array<Tensor|null>, step: Step): Tensor[] {
  const replay = isStock(model.optimizer) ? stepReplayOf(model, data) : undefined;
  if (!replay) return step(data);
  const settings = trainingSettingsOf(model);
  if (!haveSameItems(settings, replay.trainingSettings)) {
    replay.trainingSteps.invalidate();
    replay.trainingSettings = settings;
  }
  const {iterations} = model.optimizer;
  const results = runStep(replay.trainingSteps, data, step);
  if (model.optimizer.iterations === iterations) model.optimizer.incrementIterations();
  return results;
}

export function replayLayersModels(): void {
  allowStockClasses();
  watchLayerEdits();
  replayDropout();
  const prototype = tf.LayersModel.prototype as unknown as Model;
  replaceMethod(prototype, 'predictLoop', 'replay', replayingPredictLoop);
  replaceMethod(prototype, 'makeTrainFunction', 'replay', (makeTrainFunction) => function(this: Model) {
    const step = makeTrainFunction.call(this);
    return (data) => train(this, data, step);
  });
  replaceMethod(prototype, 'makeTestFunction', 'replay', (makeTestFunction) => function(this: Model) {
    makeTestFunction.call(this);
    const step = this.testFunction;
    this.testFunction = (data) => {
      const replay = stepReplayOf(this, data);
      return replay ? runStep(replay.tests, data, step) : step(data);
    };
  });
  replaceMethod(prototype, 'compile', 'replay', (compile) => function(this: Model, settings) {
    forget(this);
    compile.call(this, settings);
  });
  replaceMethod(prototype, 'dispose', 'replay', (dispose) => function(this: Model) {
    forget(this.model ?? this);
    return dispose.call(this);
  });
}
