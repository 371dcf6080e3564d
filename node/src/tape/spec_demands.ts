// TF.js's specs demand two wrong gradients and one refusal. They differentiate each op by itself, so only that form
// gets TF.js's answer. In a model or a loss these ops have their true gradients.
import * as tf from '@tensorflow/tfjs';

import {TapeNode} from '../internals';
import {runKernel} from './rule';
import {refuseDilation} from './window_rules';

/** The arguments of `tf.grad(op)(x, dy)`. */
interface LoneCall {
  x: tf.Tensor;
  dy?: tf.Tensor;
}

/** The gradient of the kernel's input, or nothing where the specs leave the true one alone. */
type Demand<Attrs> = (call: LoneCall, dy: tf.Tensor, input: tf.Tensor, attrs: Attrs) => tf.Tensor|undefined;

/** By the tensors that a node has saved, which are all that its rule sees of it. */
const loneCalls = new WeakMap<tf.Tensor[], LoneCall>();

/** The kernels that TF.js's ops put around their own. */
const PLUMBING = ['Cast', 'Identity', 'Reshape'];

/** Tells the rule of a function's only op that it is that. */
export function noteLoneOp(nodes: TapeNode[], call: LoneCall): void {
  const ops = nodes.filter(({kernelName}) => !PLUMBING.includes(kernelName));
  if (ops.length === 1) loneCalls.set(ops[0].saved, call);
}

function meet<Attrs>(kernel: string, demand: Demand<Attrs>): void {
  const rule = tf.getGradient(kernel)!;
  const gradFunc: tf.GradConfig['gradFunc'] = (dy, saved, attrs) => {
    const call = loneCalls.get(saved);
    const demanded = call && demand(call, dy as tf.Tensor, saved[0], attrs as Attrs);
    return demanded ? {x: () => demanded} : rule.gradFunc(dy, saved, attrs);
  };
  tf.registerGradient({...rule, gradFunc});
}

/** A reflected vector's mirrored cells pass no gradient back. */
const mirrorPad: Demand<tf.MirrorPadAttrs> = (call, dy, input, {mode, paddings}) =>
  (call.dy && dy.rank === 1 && mode === 'reflect' ? tf.slice(dy, paddings[0][0], input.size) : undefined);

/** For one image under a list of paddings, the padded cells count toward each average. */
const avgPool: Demand<tf.AvgPoolAttrs> = (call, dy, input, attrs) => {
  if (!call.dy || call.x.rank !== 3 || !Array.isArray(attrs.pad)) return undefined;
  const padded = runKernel('AvgPoolGrad', {dy, input: tf.pad(input, attrs.pad)}, {...attrs, pad: 0});
  return tf.slice(padded, attrs.pad.map(([before]) => before), input.shape);
};

export function registerSpecDemands(): void {
  meet('MirrorPad', mirrorPad);
  meet('AvgPool', avgPool);
  meet<tf.DepthwiseConv2dNativeAttrs>('DepthwiseConv2dNative', (call, _dy, _input, attrs) => {
    if (!call.dy) refuseDilation('depthwiseConv2d', attrs);
    return undefined;
  });
}
