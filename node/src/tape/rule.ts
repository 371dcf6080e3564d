// How gradient rules are written here.
import {backend_util, NamedAttrMap, registerGradient, reshape, sum, Tensor, util} from '@tensorflow/tfjs';

import {ENGINE, InputGradients, NamedTensors} from '../internals';

/** Gives, for each input, a function that computes its gradient from that of the kernel's output. */
type Rule<Attrs, Dy> = (dy: Dy, inputs: NamedTensors, attrs: Attrs) => InputGradients;

/** Registers a kernel's rule. It sees the named inputs and, as `y0`, `y1` and so on, the outputs asked for. */
export function defineRule<Attrs = NamedAttrMap, Dy = Tensor>(
    kernelName: string, inputsToSave: string[], rule: Rule<Attrs, Dy>, outputsToSave: boolean[] = []): void {
  const names = [...inputsToSave, ...outputsToSave.flatMap((isSaved, i) => (isSaved ? [`y${i}`] : []))];
  registerGradient({
    kernelName,
    inputsToSave,
    outputsToSave,
    gradFunc: (dy, saved, attrs) => {
      const inputs: NamedTensors = {};
      names.forEach((name, i) => inputs[name] = saved[i]);
      return rule(dy as Dy, inputs, attrs as Attrs);
    },
  });
}

/** Runs a kernel for which TF.js has no op, or none that passes on every attribute. */
export function runKernel(name: string, inputs: NamedTensors, attrs: object): Tensor {
  return ENGINE.runKernel(name, inputs, attrs as NamedAttrMap) as Tensor;
}

/** Undoes broadcasting. */
export function sumTo(gradient: Tensor, shape: number[]): Tensor {
  if (util.arraysEqual(gradient.shape, shape)) return gradient;
  return reshape(sum(gradient, backend_util.getReductionAxes(shape, gradient.shape)), shape);
}
