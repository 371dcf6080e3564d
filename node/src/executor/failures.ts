// When a node throws, TF.js's executeAsync leaks all that the run has made. It also drops the promises of the nodes
// that are still running, so that a second failure is an unhandled rejection, which ends the process.
import {replaceMethod} from '../replace';
import {Executor, Results, Stack} from './types';

/** A view that looks empty once a node has been taken from it. */
class OneNode implements Stack {
  length = 1;

  constructor(private readonly stack: Stack) {}

  pop(): unknown {
    this.length = 0;
    return this.stack.pop();
  }

  push(...nodes: unknown[]): number {
    return this.stack.push(...nodes);
  }
}

function freeResults(results: Results, spared: Set<number>): void {
  for (const tensor of Object.values(results).flat()) {
    if (tensor && !tensor.kept && !spared.has(tensor.id)) tensor.dispose();
  }
}

const failingCleanly = (processStack: Executor['processStack']): Executor['processStack'] =>
  function(this: Executor, fed, stack, context, results, added, spared, ...rest) {
    const running: Array<Promise<unknown>> = [];
    try {
      while (stack.length > 0) {
        running.push(...processStack.call(this, fed, new OneNode(stack), context, results, added, spared, ...rest));
      }
    } catch (error) {
      running.push(Promise.reject(error));
    }
    const cleanUp = async (error: unknown) => {
      await Promise.allSettled(running);
      freeResults(results, spared);
      if (!this.parent) context.dispose(spared);
      throw error;
    };
    return [Promise.all(running).catch(cleanUp)];
  };

export function containFailures(prototype: Executor): void {
  replaceMethod(prototype, 'processStack', 'failures', failingCleanly);
}
