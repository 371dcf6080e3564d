// The parts of TF.js's graph executor that Pentad relies on. TF.js exports neither the class nor its types.
import type {Tensor} from '@tensorflow/tfjs';

export interface GraphNode {
  name: string;
  op: string;
  category: string;
  /** Each names a node, and perhaps one of its outputs after a colon. */
  inputNames: string[];
}

/** A node as an executor holds it. */
export interface LinkedNode extends GraphNode {
  inputs: LinkedNode[];
  children: LinkedNode[];
}

type Feed = Record<string, Tensor>;

/** By node. Inside a loop, the name is followed by a hyphen and the iteration's id. */
export type Results = Record<string, Array<Tensor|undefined>>;

/** The nodes that are ready to run. */
export type Stack = Pick<unknown[], 'length'|'pop'|'push'>;

export interface Context {
  currentContextIds: string[];
  /** One object for a whole run, with its functions. */
  tensorArrayMap: object;
  /** Frees the tensor arrays and lists. */
  dispose(spared: Set<number>): void;
}

export interface Executor {
  /** `initNodes` have no inputs, and are neither weights nor placeholders. */
  graph: {nodes: Record<string, GraphNode>, initNodes?: GraphNode[], functions?: object};
  weightMap: Record<string, Tensor[]>;
  clonedTensorsMap?: object|null;
  _resourceManager?: object;
  /** Set if this one runs a function, whose lists are its caller's. */
  parent?: Executor;

  execute(inputs: Feed, outputs: string[]): Tensor[];
  /** The core of executeAsync, once its arguments are checked. */
  executeWithControlFlow(inputs: Feed, context: Context, outputs: string[], isFunction: boolean): Promise<Results>;
  executeFunctionAsync(inputs: unknown, tensorArrayMap: object, ...rest: unknown[]): Promise<unknown>;
  /** Runs nodes until none is ready, and returns the promises of the asynchronous ones. */
  processStack(
      fed: unknown, stack: Stack, context: Context, results: Results, added: unknown, spared: Set<number>,
      ...rest: unknown[]): Array<Promise<unknown>>;
  /** `execute` calls this after each node. */
  checkTensorForDisposalWithNodeLiveUntilInfo(
      node: LinkedNode, results: Results, context: Context, ...rest: unknown[]): void;
  /** `executeAsync` calls this after each node. */
  checkTensorForDisposal(key: string, node: LinkedNode, results: Results, context: Context, ...rest: unknown[]): void;
}
