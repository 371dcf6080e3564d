// A graph in which each stage is one node, which replays. TF.js's executor still runs all that is asynchronous.
import {GraphNode as OpCall, registerOp, Tensor, tensor as makeTensor, tidy} from '@tensorflow/tfjs';

import {canReplay, isReplayArgument, ReplayCache} from './cache';
import {Executor, executorOf, GraphNode, nodeNameOf} from './graph_executor';
import {ancestry, findStages, GraphCall} from './graph_stages';

const STAGE_OP = 'PentadStage';
/** No shape or list of axes is longer. */
const MAX_SETTING_SIZE = 8;

const isSetting = ({size, dtype}: Tensor) => size <= MAX_SETTING_SIZE && dtype !== 'complex64';

class Stage {
  readonly cache = new ReplayCache();
  /** Tensors of the original graph. */
  readonly inputs: string[];
  private readonly outputs: string[] = [];
  private readonly parameters: string[];
  private readonly executor: Executor;

  constructor(readonly name: string, members: GraphNode[], {executor: model, nodes}: GraphCall, constants: Set<string>) {
    const memberNames = new Set(members.map((node) => node.name));
    const isInside = (tensor: string) => memberNames.has(nodeNameOf(tensor)) || constants.has(nodeNameOf(tensor));
    const inside = ancestry(memberNames, (each) => nodes[each].inputNames.filter(isInside)).map((each) => nodes[each]);
    this.inputs = [...new Set(members.flatMap((node) => node.inputNames).filter((tensor) => !isInside(tensor)))];
    this.parameters = this.inputs.map((_, i) => `${name}/${i}`);

    const parameterFor = new Map(this.inputs.map((tensor, i) => [tensor, this.parameters[i]]));
    this.executor = executorOf(model, [
      ...this.parameters.map((each) => ({name: each, op: 'Placeholder', category: 'graph', inputNames: []})),
      ...inside.map((node) => ({...node, inputNames: node.inputNames.map((each) => parameterFor.get(each) ?? each)})),
    ]);
  }

  /** The name by which the rest of the graph gets one of the stage's tensors. */
  expose(tensor: string): string {
    if (!this.outputs.includes(tensor)) this.outputs.push(tensor);
    return `${this.name}:${this.outputs.indexOf(tensor)}`;
  }

  run(tensors: Tensor[]): Tensor[] {
    if (!canReplay() || !tensors.every(isReplayArgument)) return this.execute(tensors);
    if (!this.cache.hasFailed) return this.cache.run('', tensors, (parameters) => this.execute(parameters));

    // The stage reads some input, most likely a size or a ratio. So it gets a recording for each value of those.
    const settings = tensors.map((each) => (isSetting(each) ? each.dataSync() : undefined));
    const variant = settings.map((values) => values && new Uint8Array(values.buffer).join()).join(';');
    const withSettings = (parameters: Tensor[]) =>
      parameters.map((each, i) => (settings[i] ? makeTensor(settings[i], each.shape, each.dtype) : each));
    return this.cache.run(variant, tensors, (parameters) => tidy(() => this.execute(withSettings(parameters))));
  }

  private execute(tensors: Tensor[]): Tensor[] {
    const feed = Object.fromEntries(this.parameters.map((name, i) => [name, tensors[i]]));
    return this.executor.execute(feed, this.outputs);
  }
}

export class StagedGraph {
  readonly executor: Executor;
  private readonly stages: Stage[];

  constructor(call: GraphCall) {
    const {executor: model, nodes, fed, outputs} = call;
    const {stages, constants} = findStages(call);
    const stageOf = new Map<string, Stage>();
    this.stages = stages.map((members, i) => {
      // TensorFlow allows no space in a node's name.
      const stage = new Stage(`stage ${i}`, members, call, constants);
      for (const {name} of members) stageOf.set(name, stage);
      return stage;
    });

    const stageNodes = new Map(this.stages.map((stage) =>
      [stage.name, {name: stage.name, op: STAGE_OP, category: 'custom', inputNames: stage.inputs, stage}]));
    const nodeNamed = (name: string): GraphNode => stageNodes.get(name) ?? nodes[name];
    const inputsOf = (name: string) => (fed.has(name) ? [] : nodeNamed(name).inputNames)
                                           .map((tensor) => stageOf.get(nodeNameOf(tensor))?.expose(tensor) ?? tensor);
    const used = ancestry(outputs, (name) => (Object.hasOwn(model.weightMap, name) ? [] : inputsOf(name)));
    this.executor = executorOf(model, [...new Set([...used, ...fed])].map((name) =>
      ({...nodeNamed(name), inputNames: inputsOf(name)})));
  }

  dispose(): void {
    for (const {cache} of this.stages) cache.clear();
  }
}

export function registerStageOp(): void {
  registerOp(STAGE_OP, (call) => (call as OpCall&{node: {stage: Stage}}).node.stage.run(call.inputs));
}
