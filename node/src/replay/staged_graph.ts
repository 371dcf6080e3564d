// A graph in which each stage is one node, which replays. TF.js's executor still runs all that is asynchronous.
import {GraphNode as OpCall, registerOp, Tensor, tensor as makeTensor, tidy} from '@tensorflow/tfjs';

import {Executor, GraphNode} from '../executor/types';
import {canReplay, isReplayArgument, ReplayCache} from './cache';
import {executorOf, isWeight, nodeNameOf} from './graph_executor';
import {ancestry, findStages, GraphCall} from './graph_stages';

const STAGE_OP = 'PentadStage';
/** A tensor this small may be a shape, a list of axes or a ratio. */
const MAX_SETTING_SIZE = 8;

const isSetting = ({size, dtype}: Tensor) => size <= MAX_SETTING_SIZE && dtype !== 'complex64';

/** An op that takes a list of tensors knows its control inputs by this op, so no other may stand in for it. */
const isNoOp = ({op}: GraphNode) => op === 'NoOp';

function parameterNode(name: string, source: GraphNode): GraphNode {
  return {name, op: isNoOp(source) ? source.op : 'Placeholder', category: 'graph', inputNames: []};
}

type StageNode = GraphNode&{stage: Stage};

class Stage {
  readonly cache = new ReplayCache();
  /** Tensors of the original graph. */
  private readonly inputs: string[];
  private readonly outputs: string[] = [];
  private readonly parameters: string[];
  private readonly executor: Executor;

  constructor(readonly name: string, members: GraphNode[], call: GraphCall, constants: Set<string>) {
    const {executor: model, nodes} = call;
    const memberNames = new Set(members.map((node) => node.name));
    const isInside = (tensor: string) => memberNames.has(nodeNameOf(tensor)) || constants.has(nodeNameOf(tensor));
    const inside = ancestry(memberNames, (each) => nodes[each].inputNames.filter(isInside)).map((each) => nodes[each]);
    this.inputs = [...new Set(members.flatMap((node) => node.inputNames).filter((tensor) => !isInside(tensor)))];
    this.parameters = this.inputs.map((_, i) => `${name}/${i}`);

    const parameterFor = new Map(this.inputs.map((tensor, i) => [tensor, this.parameters[i]]));
    this.executor = executorOf(model, [
      ...this.inputs.map((tensor, i) => parameterNode(this.parameters[i], nodes[nodeNameOf(tensor)])),
      ...inside.map((node) => ({...node, inputNames: node.inputNames.map((each) => parameterFor.get(each) ?? each)})),
    ]);
  }

  toNode(): StageNode {
    return {name: this.name, op: STAGE_OP, category: 'custom', inputNames: this.inputs, stage: this};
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
      for (const member of members) {
        if (!isNoOp(member)) stageOf.set(member.name, stage);
      }
      return stage;
    });

    const stageNodes = new Map(this.stages.map((stage) => [stage.name, stage.toNode()]));
    const nodeNamed = (name: string): GraphNode => stageNodes.get(name) ?? nodes[name];
    const fromStage = (tensor: string) => stageOf.get(nodeNameOf(tensor))?.expose(tensor) ?? tensor;
    const inputsOf = (name: string) => (fed.has(name) ? [] : nodeNamed(name).inputNames.map(fromStage));
    const used = ancestry(outputs, (name) => (isWeight(model, name) ? [] : inputsOf(name)));
    const names = [...new Set([...used, ...fed])];
    this.executor = executorOf(model, names.map((name) => ({...nodeNamed(name), inputNames: inputsOf(name)})));
    // A function may give back one of its weights, which an executor frees unless it knows it for one.
    if (Object.keys(model.graph.functions ?? {}).length > 0) this.executor.weightMap = model.weightMap;
  }

  dispose(): void {
    for (const {cache} of this.stages) cache.clear();
  }
}

export function registerStageOp(): void {
  registerOp(STAGE_OP, (call) => (call as OpCall&{node: StageNode}).node.stage.run(call.inputs));
}
