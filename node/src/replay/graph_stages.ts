// Finds the stages of a graph with control flow or dynamic shapes: the parts between such nodes, which run
// straight through and so can be replayed.
import {Executor, GraphNode} from '../executor/types';
import {isAsynchronous, isWeight, nodeNameOf} from './graph_executor';

/** Fewer nodes cost less to run than to replay. */
const MIN_STAGE_NODES = 6;
/** A node that waits for more barriers than this becomes one, which keeps the search linear. */
const MAX_AWAITED = 64;
const RANDOM_OPS = /Random|Multinomial|TruncatedNormal/;
const MEASURING_OPS = new Set(['Shape', 'ShapeN', 'Size', 'Rank']);
/** Stands for all the fed tensors, which are there from the start. No tensor has this name. */
const THE_FEED = ':';

/** One way to call a graph. */
export interface GraphCall {
  executor: Executor;
  nodes: Record<string, GraphNode>;
  fed: Set<string>;
  outputs: Set<string>;
  hasEffects(node: GraphNode): boolean;
}

export interface Staging {
  stages: GraphNode[][];
  /** The nodes that depend on weights alone. Any stage that needs one can compute it for itself. */
  constants: Set<string>;
}

/** The nodes from which `names` are computed, each after its inputs unless a loop leads back to it. */
export function ancestry(names: Iterable<string>, inputsOf: (name: string) => string[]): string[] {
  const ordered: string[] = [];
  const seen = new Set<string>();
  const path = [{name: '', unvisited: [...names]}];
  while (path.length > 0) {
    const next = path.at(-1)!.unvisited.pop();
    if (next === undefined) {
      ordered.push(path.pop()!.name);
    } else if (!seen.has(next)) {
      seen.add(next);
      path.push({name: next, unvisited: inputsOf(next).map(nodeNameOf)});
    }
  }
  return ordered.slice(0, -1);
}

/**
 * A barrier is a node that the asynchronous executor must run itself. Nodes that wait for the same barriers are in the
 * same branch and loop, and no barrier lies between them, so they form a stage.
 */
export function findStages({executor, nodes, fed, outputs, hasEffects}: GraphCall): Staging {
  const used = ancestry(outputs, (name) => (fed.has(name) || isWeight(executor, name) ? [] : nodes[name].inputNames));

  const startsLoopWork = (node: GraphNode) => isWeight(executor, node.name) && node.inputNames.length > 0;
  const hasNoSource = (node: GraphNode) => !isWeight(executor, node.name) && node.inputNames.length === 0;
  const startsAsBarrier = (node: GraphNode) => isAsynchronous(node) || hasEffects(node) || outputs.has(node.name) ||
      RANDOM_OPS.test(node.op) || startsLoopWork(node) || hasNoSource(node);
  const barriers = new Set(used.filter((name) => !fed.has(name) && startsAsBarrier(nodes[name])));
  const isCut = (name: string) => fed.has(name) || barriers.has(name);

  const awaited = new Map<string, string[]>();
  const awaitedThrough = (tensorName: string): string[] => {
    const name = nodeNameOf(tensorName);
    if (fed.has(name)) return [THE_FEED];
    if (!barriers.has(name)) return awaited.get(name) ?? [];
    // Only one of a Switch's outputs exists at a time.
    return [nodes[name].op === 'Switch' ? tensorName : name];
  };
  const groups = new Map<string, GraphNode[]>();
  for (const name of ancestry(used, (each) => (isCut(each) ? [] : nodes[each].inputNames))) {
    if (isCut(name)) continue;
    const node = nodes[name];
    const waitsFor = [...new Set(node.inputNames.flatMap(awaitedThrough))].sort();
    // The handle of a tensor list or a table must be passed on as the same object.
    const mayPassHandle = node.category === 'graph' && !MEASURING_OPS.has(node.op) &&
        node.inputNames.some((input) => barriers.has(nodeNameOf(input)));
    if (mayPassHandle || waitsFor.length > MAX_AWAITED) {
      barriers.add(name);
      continue;
    }
    awaited.set(name, waitsFor);
    const key = JSON.stringify(waitsFor);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)!.push(node);
  }

  const constants = groups.get('[]') ?? [];
  const stages = [...groups.values()].filter((group) => group !== constants && group.length >= MIN_STAGE_NODES);
  return {stages, constants: new Set(constants.map(({name}) => name))};
}
