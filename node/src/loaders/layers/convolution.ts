// Convolution layers with groups, or with causal padding.
import * as tf from '@tensorflow/tfjs';

import {convolveGroups, toChannelsFirst, toChannelsLast} from '../channels';
import {activate, extendClass, KerasLayer} from './base';

interface Settings {
  filters: number;
  kernelSize: number|number[];
  strides?: number|number[];
  dilationRate?: number|number[];
  padding?: 'valid'|'same'|'causal';
  dataFormat?: string;
  groups?: number;
  useBias?: boolean;
  activation?: unknown;
}

type Convolve =
    (x: tf.Tensor, filter: tf.Tensor, strides: number[], pad: 'valid'|'same', dilations: number[]) => tf.Tensor;

const CONVOLVE: Record<number, Convolve> = {
  1: (x, filter, [stride], pad, [dilation]) =>
    tf.conv1d(x as tf.Tensor3D, filter as tf.Tensor3D, stride, pad, 'NWC', dilation),
  2: (x, filter, strides, pad, dilations) =>
    tf.conv2d(x as tf.Tensor4D, filter as tf.Tensor4D, strides as never, pad, 'NHWC', dilations as never),
  3: (x, filter, strides, pad, dilations) =>
    tf.conv3d(x as tf.Tensor5D, filter as tf.Tensor5D, strides as never, pad, 'NDHWC', dilations as never),
};

abstract class Convolution extends KerasLayer<Settings> {
  protected abstract readonly rank: number;
  private kernel!: tf.LayerVariable;
  private bias?: tf.LayerVariable;

  override build(shape: tf.Shape): void {
    const {filters, kernelSize, groups = 1, useBias = true} = this.settings;
    const depth = shape.at(this.isChannelsFirst() ? 1 : -1);
    if (!depth || depth % groups !== 0 || filters % groups !== 0) {
      throw new Error(`${this.name}: ${groups} groups must divide both ${depth} channels and ${filters} filters`);
    }
    const kernelShape = [...this.perAxis(kernelSize), depth / groups, filters];
    this.kernel = this.addParameter('kernel', kernelShape, 'kernel', 'GlorotUniform');
    if (useBias) this.bias = this.addParameter('bias', [filters], 'bias', 'Zeros');
  }

  override computeOutputShape([batch, ...shape]: tf.Shape): tf.Shape {
    const {filters, padding = 'valid'} = this.settings;
    const strides = this.perAxis(this.settings.strides);
    const lengths = (this.isChannelsFirst() ? shape.slice(1) : shape.slice(0, -1)).map((length, i) =>
      (length === null ? null : Math.ceil((length - (padding === 'valid' ? this.reach(i) : 0)) / strides[i])));
    return this.isChannelsFirst() ? [batch, filters, ...lengths] : [batch, ...lengths, filters];
  }

  protected override compute([input]: tf.Tensor[]): tf.Tensor {
    const {strides, dilationRate, padding, activation} = this.settings;
    let x = this.isChannelsFirst() ? toChannelsLast(input) : input;
    if (padding === 'causal') x = tf.pad(x, [[0, 0], [this.reach(0), 0], [0, 0]]);
    const pad = padding === 'same' ? 'same' : 'valid';
    let y = convolveGroups(x, this.kernel.read(), (group, filter) =>
      CONVOLVE[this.rank](group, filter, this.perAxis(strides), pad, this.perAxis(dilationRate)));
    if (this.bias) y = y.add(this.bias.read());
    return activate(activation, this.isChannelsFirst() ? toChannelsFirst(y) : y);
  }

  private isChannelsFirst(): boolean {
    return this.settings.dataFormat === 'channelsFirst';
  }

  private perAxis(setting: number|number[] = 1): number[] {
    return Array.isArray(setting) ? setting : new Array(this.rank).fill(setting);
  }

  /** How far the window extends past its first position. */
  private reach(axis: number): number {
    return (this.perAxis(this.settings.kernelSize)[axis] - 1) * this.perAxis(this.settings.dilationRate)[axis];
  }
}

export function registerConvolutions(): void {
  for (const rank of [1, 2, 3]) {
    extendClass(
        `Conv${rank}D`,
        // TF.js's Conv1D also forgets to move the channels back to the front.
        ({groups, padding, dataFormat}) =>
          Number(groups) > 1 || (rank === 1 && (padding === 'causal' || dataFormat === 'channelsFirst')),
        class extends Convolution {
          protected override readonly rank = rank;
        });
  }
}
