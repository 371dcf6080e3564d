// Rewrites the graph nodes that tfjs-converter refuses or misreads, as a model loads.
import {GraphModel, io, NamedTensorMap} from '@tensorflow/tfjs';

import {mendExecutors} from '../executor';
import {Executor} from '../executor/types';
import {replaceMethod} from '../replace';
import {registerGraphOps} from './graph_ops';

interface Attribute {
  s?: string|number[];
  list?: {i?: Array<string|number>};
  shape?: {dim?: Array<{size?: string|number}>};
}

interface NodeDef {
  name: string;
  op: string;
  input?: string[];
  attr?: Record<string, Attribute>;
}

interface GraphDef {
  node: NodeDef[];
  library?: {function?: Array<{nodeDef?: NodeDef[]}>};
}

/** Ops whose first input and first output have the layout that `data_format` names. */
const LAID_OUT = new Set([
  'AvgPool', 'AvgPool3D', 'BiasAdd', 'Conv2D', 'Conv3D', 'DepthwiseConv2dNative', 'FusedBatchNorm', 'FusedBatchNormV2',
  'FusedBatchNormV3', 'FusedDepthwiseConv2dNative', 'MaxPool', 'MaxPool3D', '_FusedConv2D',
]);

/** The attributes that have entries for each axis, and how many. */
const PER_AXIS: Record<string, number> = {dilations: 1, explicit_paddings: 2, ksize: 1, strides: 1};

/** Runs a channels-first op on channels-last data, between two transposes. */
function withChannelsLast(node: NodeDef): NodeDef[] {
  const text = node.attr?.data_format?.s ?? [];
  const format = (typeof text === 'string' ? Buffer.from(text, 'base64') : Buffer.from(text)).toString();
  if (!LAID_OUT.has(node.op) || !format.startsWith('NC')) return [node];

  const attr = {...node.attr, data_format: {s: Buffer.from(`N${format.slice(2)}C`).toString('base64')}} as
      Record<string, Attribute>;
  for (const [name, count] of Object.entries(PER_AXIS)) {
    const list = attr[name]?.list?.i;
    if (list === undefined) continue;
    attr[name] = {list: {i: [...list.slice(0, count), ...list.slice(2 * count), ...list.slice(count, 2 * count)]}};
  }
  const [x, ...others] = node.input ?? [];
  const before = {name: `${node.name}/pentad_input`, op: 'PentadChannelsLast', input: [x]};
  const inner = {name: `${node.name}/pentad_op`, op: node.op, input: [before.name, ...others], attr};
  return [before, inner, {name: node.name, op: 'PentadChannelsFirst', input: [inner.name]}];
}

const CONVOLUTIONS = new Set(['Conv2D', '_FusedConv2D']);
const DEPTHWISE = new Set(['DepthwiseConv2dNative', 'FusedDepthwiseConv2dNative']);

/** Ops whose result as a rule has the channels of their first input. */
const KEEP_CHANNELS = new Set([
  'Add', 'AddV2', 'AvgPool', 'BiasAdd', 'Cast', 'Elu', 'FusedBatchNorm', 'FusedBatchNormV2', 'FusedBatchNormV3',
  'Identity', 'LeakyRelu', 'MaxPool', 'MirrorPad', 'Mul', 'Pad', 'PentadChannelsFirst', 'PentadChannelsLast', 'Prelu',
  'RealDiv', 'Relu', 'Relu6', 'ResizeBilinear', 'ResizeNearestNeighbor', 'Sigmoid', 'Sub', 'Tanh',
]);

/**
 * A graph does not say that a convolution is grouped: its filter is just shallower than its input.
 * The grouped op computes any convolution, but does not fuse, so it replaces only those that may need it.
 */
function withGroups(nodes: NodeDef[], weights: NamedTensorMap): NodeDef[] {
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const origins = new Map<NodeDef, NodeDef|undefined>();
  const inputOf = (node: NodeDef, index: number): NodeDef|undefined =>
    byName.get(node.input?.[index]?.split(':')[0] ?? '');

  /** The nearest node at or before this one that decides how many channels there are. */
  function originOf(start?: NodeDef): NodeDef|undefined {
    const passed: NodeDef[] = [];
    let node = start;
    for (; node && KEEP_CHANNELS.has(node.op) && !origins.has(node); node = inputOf(node, 0)) {
      origins.set(node, undefined);
      passed.push(node);
    }
    const origin = node && origins.has(node) ? origins.get(node) : node;
    for (const each of passed) origins.set(each, origin);
    return origin;
  }

  const filterShape = (conv: NodeDef): number[]|undefined => weights[originOf(inputOf(conv, 1))?.name ?? '']?.shape;

  /** NaN for a model's input that may have any number. */
  function channelsOf(origin?: NodeDef): number|undefined {
    if (origin?.op === 'Placeholder') {
      const declared = Number(origin.attr?.shape?.shape?.dim?.at(-1)?.size);
      return declared > 0 ? declared : NaN;
    }
    const filter = origin && filterShape(origin);
    if (filter && CONVOLUTIONS.has(origin.op)) return filter[3];
    return filter && DEPTHWISE.has(origin.op) ? filter[2] * filter[3] : undefined;
  }

  return nodes.map((node) => {
    const depth = CONVOLUTIONS.has(node.op) ? filterShape(node)?.[2] : undefined;
    if (depth === undefined) return node;
    const channels = channelsOf(originOf(inputOf(node, 0)));
    const mayBeGrouped = channels !== undefined && !(channels <= depth);
    return mayBeGrouped ? {...node, op: 'PentadGroupedConv2D'} : node;
  });
}

function rewriteGraph(graph: GraphDef, weights: NamedTensorMap): GraphDef {
  if (!Array.isArray(graph?.node)) throw new Error('loadGraphModel: the model has no graph; is it a layers model?');
  const rewrite = (nodes: NodeDef[]): NodeDef[] => withGroups(nodes.flatMap(withChannelsLast), weights);
  const functions = graph.library?.function?.map((each) => ({...each, nodeDef: each.nodeDef && rewrite(each.nodeDef)}));
  return {...graph, node: rewrite(graph.node), library: {...graph.library, function: functions}};
}

/** The private step that every way of loading a GraphModel ends in. */
interface Loadable {
  artifacts: io.ModelArtifacts;
  executor: Executor;
  loadWithWeightMap(this: Loadable, artifacts: io.ModelArtifacts, weights: NamedTensorMap): boolean;
}

export function installGraphLoader(): void {
  const prototype = GraphModel.prototype as unknown as Loadable;
  replaceMethod(prototype, 'loadWithWeightMap', 'rewrite nodes', (load) => {
    registerGraphOps();
    return function(artifacts, weights) {
      const modelTopology = rewriteGraph(artifacts.modelTopology as GraphDef, weights);
      const result = load.call(this, {...artifacts, modelTopology}, weights);
      mendExecutors(this.executor);
      // `save` writes these, and what it writes must open in stock TF.js.
      this.artifacts = artifacts;
      return result;
    };
  });
}
