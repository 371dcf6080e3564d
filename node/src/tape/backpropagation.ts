// Walks TF.js's tape backward. Unlike TF.js's own walk, it treats masks and indices within a float result as
// constants, and lets go of each gradient and saved tensor as soon as it has been used.
import {add, clone, engine, Tensor, tidy, util} from '@tensorflow/tfjs';

import {ENGINE, EngineInternals, InputGradients, TapeNode} from '../internals';
import {replaceMethod} from '../replace';
import {noteLoneOp} from './spec_demands';

const isFloat = ({dtype}: Tensor): boolean => dtype === 'float32' || dtype === 'complex64';

function filled(like: Tensor, value: number): Tensor {
  return engine().makeTensor(new Float32Array(like.size).fill(value), like.shape, 'float32');
}

/** The part of the tape that lies between the xs and y. */
class Route {
  /** For each tensor that depends on an x, whether it does so smoothly rather than only through masks. */
  private readonly isSmooth = new Map<number, boolean>();
  private readonly leadsToY = new Set<number>();
  /** The last first. */
  readonly nodes: TapeNode[] = [];

  constructor(tape: TapeNode[], xs: Tensor[], y: Tensor) {
    for (const x of xs) this.isSmooth.set(x.id, true);
    const fromXs = tape.filter((node) => this.followForward(node, isFloat(y)));
    this.leadsToY.add(y.id);
    for (const node of fromXs.reverse()) {
      if (!node.outputs.some(({id}) => this.leadsToY.has(id))) continue;
      for (const name in node.inputs) this.leadsToY.add(node.inputs[name]?.id);
      this.nodes.push(node);
    }
  }

  needsGradient(tensor: Tensor|undefined): boolean {
    return tensor != null && this.isSmooth.get(tensor.id) === true;
  }

  reachesY(x: Tensor): boolean {
    return this.leadsToY.has(x.id);
  }

  private followForward({inputs, outputs, gradient}: TapeNode, masksAreConstant: boolean): boolean {
    let smooth: boolean|undefined;
    for (const name in inputs) smooth ||= this.isSmooth.get(inputs[name]?.id) ?? smooth;
    if (smooth === undefined) return false;
    // An integer op that has a rule, such as a cast, passes gradients through.
    const passesIntegers = !masksAreConstant || (gradient !== undefined && outputs.length === 1);
    for (const output of outputs) {
      if (!this.isSmooth.get(output.id)) this.isSmooth.set(output.id, smooth && (passesIntegers || isFloat(output)));
    }
    return true;
  }
}

/** Nothing for an index or a mask, which rules leave out or answer with a placeholder. */
function inputGradient(node: TapeNode, rules: InputGradients, name: string): Tensor|undefined {
  const x = node.inputs[name];
  if (!(name in rules)) {
    if (!isFloat(x)) return undefined;
    throw new Error(`Cannot backprop through input ${name}. Available gradients found: ${Object.keys(rules)}.`);
  }
  const dx = rules[name]();
  const context = `Error in gradient for op ${node.kernelName}. The gradient of input`;
  if (dx.dtype !== 'float32') {
    if (!isFloat(x)) return undefined;
    throw new Error(`${context} ${name} must have 'float32' dtype, but has '${dx.dtype}'`);
  }
  if (!util.arraysEqual(dx.shape, x.shape)) {
    throw new Error(`${context} '${name}' has shape '${dx.shape}', which does not match ` +
        `the shape of the input '${x.shape}'`);
  }
  return dx;
}

class Backpropagation {
  /** Each of these tensors belongs to this object alone. */
  private readonly gradients = new Map<number, Tensor>();
  private readonly wanted: Set<number>;

  constructor(private readonly route: Route, xs: Tensor[]) {
    this.wanted = new Set(xs.map(({id}) => id));
  }

  run(xs: Tensor[], y: Tensor, dy: Tensor|undefined, isLastUse: boolean): Array<Tensor|undefined> {
    this.gradients.set(y.id, dy ? clone(dy) : filled(y, 1));
    for (const node of this.route.nodes) {
      this.passThrough(node);
      if (isLastUse) release(node);
    }
    return xs.map((x) => this.gradients.get(x.id) ?? (this.route.reachesY(x) ? filled(x, 0) : undefined));
  }

  private passThrough(node: TapeNode): void {
    const {gradients, route} = this;
    const dys = node.outputs.map((output) => (route.needsGradient(output) ? gradients.get(output.id) : undefined));
    if (dys.every((dy) => dy === undefined)) return;
    if (node.gradient == null) {
      throw new Error(`Cannot compute gradient: gradient function not found for ${node.kernelName}.`);
    }
    const rules = node.gradient(dys);
    for (const name in node.inputs) {
      if (route.needsGradient(node.inputs[name])) this.accumulate(node, rules, name);
    }
    node.outputs.forEach(({id}, i) => this.wanted.has(id) || dys[i]?.dispose());
  }

  private accumulate(node: TapeNode, rules: InputGradients, name: string): void {
    const {id} = node.inputs[name];
    const previous = this.gradients.get(id);
    const firstNewId = ENGINE.nextTensorId();
    const total = tidy(() => {
      const dx = inputGradient(node, rules, name);
      if (dx && previous) return add(previous, dx);
      return dx && (dx.id < firstNewId || dx.kept) ? clone(dx) : dx;
    });
    if (!total) return;
    previous?.dispose();
    this.gradients.set(id, total);
  }
}

function release({saved}: TapeNode): void {
  for (const tensor of saved) tensor?.dispose();
}

function record(f: () => Tensor): Tensor {
  try {
    return tidy('forward', f);
  } finally {
    ENGINE.endTape();
  }
}

const gradients: EngineInternals['gradients'] = (f, xs, dy, allowNoGradients = false) => {
  if (xs.length === 0) throw new Error('gradients() received an empty list of xs.');
  if (dy != null && dy.dtype !== 'float32') throw new Error(`dy must have 'float32' dtype, but has '${dy.dtype}'`);
  const {state} = ENGINE;
  const isOutermost = state.gradientDepth === 0;
  ENGINE.startTape();
  const tape = state.activeTape!;
  const start = tape.length;
  try {
    const y = record(f);
    if (!(y instanceof Tensor)) throw new Error('The result y returned by f() must be a tensor.');
    const route = new Route(tape.slice(start), xs, y);
    if (route.nodes.length === 0 && !allowNoGradients) {
      throw new Error('Cannot compute gradient of y=f(x) with respect to x. Make sure that the f you passed ' +
          'encloses all operations that lead from x to y.');
    }
    noteLoneOp(route.nodes, {x: xs[0], dy});
    const grads = tidy('backward', () => new Backpropagation(route, xs).run(xs, y, dy, isOutermost) as Tensor[]);
    return {value: y, grads};
  } finally {
    if (isOutermost) {
      tape.forEach(release);
      state.activeTape = null;
    }
  }
};

export function replaceBackpropagation(): void {
  replaceMethod(ENGINE, 'gradients', 'tape', () => gradients);
}
