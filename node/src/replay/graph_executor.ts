// Reads the graph of one of TF.js's executors, and makes executors for parts of it.
import {Executor, GraphNode, LinkedNode} from '../executor/types';

/** The kinds of node that only executeAsync can run. */
const ASYNCHRONOUS = new Set(['control', 'dynamic', 'hash_table']);

export const isAsynchronous = (node: GraphNode): boolean => ASYNCHRONOUS.has(node.category);

export const isWeight = ({weightMap}: Executor, name: string): boolean => Object.hasOwn(weightMap, name);

export const nodeNameOf = (tensorName: string): string => tensorName.split(':')[0];

/** The model's nodes. An input to a weight only matters in a loop, where it starts work, so others are dropped. */
export function essentialNodes({graph: {nodes}, weightMap}: Executor): Record<string, GraphNode> {
  if (Object.values(nodes).some(({op}) => op === 'Enter')) return nodes;
  const weights = Object.keys(weightMap).map((name) => [name, {...nodes[name], inputNames: []}]);
  return {...nodes, ...Object.fromEntries(weights)};
}

/** An executor of just these nodes, with the weights of `model`. Inputs from any other node are dropped. */
export function executorOf(model: Executor, plainNodes: GraphNode[]): Executor {
  const linked: LinkedNode[] = plainNodes.map((node) => ({attrParams: {}, ...node, inputs: [], children: []}));
  const byName = new Map(linked.map((node) => [node.name, node]));
  for (const node of linked) {
    node.inputNames = node.inputNames.filter((name) => byName.has(nodeNameOf(name)));
    node.inputs = node.inputNames.map((name) => byName.get(nodeNameOf(name))!);
    for (const input of node.inputs) input.children.push(node);
  }
  const weights = linked.filter(({name}) => isWeight(model, name));
  const initNodes = (model.graph.initNodes ?? []).flatMap(({name}) => byName.get(name) ?? []);
  const graph = {nodes: Object.fromEntries(byName), weights, initNodes, inputs: [], outputs: []};
  const executor = new (model.constructor as new (graph: object) => Executor)(graph);
  executor.weightMap = Object.fromEntries(weights.map(({name}) => [name, model.weightMap[name]]));
  executor._resourceManager = model._resourceManager;
  return executor;
}
