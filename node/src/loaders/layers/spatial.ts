// Padding, cropping, upsampling and pooling at the ranks, and with the settings, that TF.js lacks.
import * as tf from '@tensorflow/tfjs';

import {toChannelsFirst, toChannelsLast} from '../channels';
import {addClass, extendClass, layerOf, Transform} from './base';

interface Spatial {
  dataFormat?: string;
}

type Margins = number|number[]|number[][];

function spatialAxes(rank: number, {dataFormat}: Spatial): number[] {
  return Array.from({length: rank - 2}, (_, i) => i + (dataFormat === 'channelsFirst' ? 2 : 1));
}

/** A setting for every axis of an input: `ofSpatial(i)` on its i-th spatial one, and `other` elsewhere. */
function perAxis<T>(rank: number, settings: Spatial, other: T, ofSpatial: (i: number) => T): T[] {
  const values = new Array<T>(rank).fill(other);
  spatialAxes(rank, settings).forEach((axis, i) => (values[axis] = ofSpatial(i)));
  return values;
}

function marginsOf(rank: number, settings: Spatial, margins: Margins): Array<[number, number]> {
  // A 1-D layer saves its one pair without the outer list.
  const list = rank === 3 && Array.isArray(margins) && margins.length === 2 ? [margins as number[]] : margins;
  return perAxis<[number, number]>(rank, settings, [0, 0], (i) => {
    const margin = Array.isArray(list) ? list[i] : list;
    return Array.isArray(margin) ? [margin[0], margin[1]] : [margin, margin];
  });
}

function resized(shape: tf.Shape, resize: (length: number, axis: number) => number): tf.Shape {
  return shape.map((length, axis) => (length === null ? null : resize(length, axis)));
}

const zeroPadding: Transform<Spatial&{padding: Margins}> = {
  compute: ([x], settings) => tf.pad(x, marginsOf(x.rank, settings, settings.padding)),
  shape([shape], settings) {
    const margins = marginsOf(shape.length, settings, settings.padding);
    return resized(shape, (length, axis) => length + margins[axis][0] + margins[axis][1]);
  },
};

function croppedShape([shape]: tf.Shape[], settings: Spatial&{cropping: Margins}): tf.Shape {
  const margins = marginsOf(shape.length, settings, settings.cropping);
  return resized(shape, (length, axis) => Math.max(length - margins[axis][0] - margins[axis][1], 0));
}

const cropping: Transform<Spatial&{cropping: Margins}> = {
  compute([x], settings) {
    const begin = marginsOf(x.rank, settings, settings.cropping).map(([before]) => before);
    return tf.slice(x, begin, croppedShape([x.shape], settings) as number[]);
  },
  shape: croppedShape,
};

type UpSampling = Spatial&{size: number|number[]};

function factorsOf(rank: number, settings: UpSampling): number[] {
  return perAxis(rank, settings, 1, (i) => (Array.isArray(settings.size) ? settings.size[i] : settings.size));
}

function upSampledShape([shape]: tf.Shape[], settings: UpSampling): tf.Shape {
  const factors = factorsOf(shape.length, settings);
  return resized(shape, (length, axis) => length * factors[axis]);
}

const repeating: Transform<UpSampling> = {
  compute: ([x], settings) => factorsOf(x.rank, settings).reduce((y, factor, axis) => {
    if (factor === 1) return y;
    return tf.gather(y, Int32Array.from({length: y.shape[axis] * factor}, (_, i) => i / factor), axis);
  }, x),
  shape: upSampledShape,
};

const interpolating: Transform<UpSampling> = {
  compute([x], settings) {
    const shape = upSampledShape([x.shape], settings);
    const size = spatialAxes(4, settings).map((axis) => shape[axis]) as [number, number];
    const resize = (images: tf.Tensor): tf.Tensor => tf.image.resizeBilinear(images as tf.Tensor4D, size, false, true);
    return settings.dataFormat === 'channelsFirst' ? toChannelsFirst(resize(toChannelsLast(x))) : resize(x);
  },
  shape: upSampledShape,
};

function globalPooling(reduce: typeof tf.mean): Transform<Spatial&{keepdims?: boolean}> {
  return {
    compute: ([x], settings) => reduce(x, spatialAxes(x.rank, settings), settings.keepdims),
    shape([shape], settings) {
      const pooled = spatialAxes(shape.length, settings);
      return shape.flatMap((length, axis) => (!pooled.includes(axis) ? [length] : settings.keepdims ? [1] : []));
    },
  };
}

export function registerSpatialLayers(): void {
  for (const rank of ['1D', '3D']) {
    addClass(`ZeroPadding${rank}`, layerOf(zeroPadding));
    addClass(`Cropping${rank}`, layerOf(cropping));
    addClass(`UpSampling${rank}`, layerOf(repeating));
  }
  extendClass('UpSampling2D', (config) => config.halfPixelCenters, layerOf(interpolating));

  for (const [prefix, reduce] of [['GlobalAveragePooling', tf.mean], ['GlobalMaxPooling', tf.max]] as const) {
    const pooling = globalPooling(reduce);
    extendClass(`${prefix}1D`, (config) => config.keepdims || config.dataFormat === 'channelsFirst', layerOf(pooling));
    extendClass(`${prefix}2D`, (config) => config.keepdims, layerOf(pooling));
    addClass(`${prefix}3D`, layerOf(pooling));
  }
}
