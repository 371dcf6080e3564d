// Padding, cropping, resizing and pooling at the ranks, and with the settings, that TF.js lacks.
import * as tf from '@tensorflow/tfjs';

import {toChannelsFirst, toChannelsLast} from '../channels';
import {addClass, Config, extendClass, KerasLayer, Kwargs, layerOf, Transform} from './base';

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

/** Whether a mask can travel to a layer's input from an Embedding or a Masking layer. */
function isReachedByMask(layer: tf.layers.Layer): boolean {
  const sourcesOf = ({inboundNodes}: tf.layers.Layer): tf.layers.Layer[] =>
    inboundNodes.flatMap((node) => node.inboundLayers).filter((source) => source.supportsMasking);
  const sources = new Set(sourcesOf(layer));
  for (const source of sources) {
    if (source.getClassName() === 'Masking' || (source as {maskZero?: boolean}).maskZero) return true;
    for (const earlier of sourcesOf(source)) sources.add(earlier);
  }
  return false;
}

/** GlobalAveragePooling1D, which leaves masked steps out if it comes from Keras 3. */
class StepAveraging extends KerasLayer<Spatial&{keepdims?: boolean; keras3?: boolean}> {
  protected override compute([x]: tf.Tensor[], {mask}: Kwargs): tf.Tensor {
    const {dataFormat, keepdims, keras3} = this.settings;
    const axes = spatialAxes(x.rank, this.settings);
    // TF.js hands a layer whose input has no mask the last one that any layer had.
    if (!keras3 || mask == null || !isReachedByMask(this)) return x.mean(axes, keepdims);
    const weights = mask.toFloat().expandDims(dataFormat === 'channelsFirst' ? 1 : 2);
    return x.mul(weights).sum(axes, keepdims).div(weights.sum(axes, keepdims));
  }

  override computeOutputShape(shape: tf.Shape): tf.Shape {
    return globalPooling(tf.mean).shape!([shape], this.settings);
  }
}

interface Resizing extends Spatial {
  height: number;
  width: number;
  interpolation?: string;
  cropToAspectRatio?: boolean;
  padToAspectRatio?: boolean;
  antialias?: boolean;
  keras3?: boolean;
}

/** A layer that gives images the height and width in its settings. It also takes one image without a batch axis. */
function toSize(change: (images: tf.Tensor4D, settings: Resizing) => tf.Tensor): Transform<Resizing> {
  return {
    compute([x], settings) {
      const images = x.rank === 3 ? x.toFloat().expandDims() : x.toFloat();
      const y = settings.dataFormat === 'channelsFirst' ?
        toChannelsFirst(change(toChannelsLast(images) as tf.Tensor4D, settings)) :
        change(images as tf.Tensor4D, settings);
      return x.rank === 3 ? y.squeeze([0]) : y;
    },
    shape([shape], {dataFormat, height, width}) {
      const result = [...shape];
      result.splice(dataFormat === 'channelsFirst' ? -2 : -3, 2, height, width);
      return result;
    },
  };
}

function cutCenter(images: tf.Tensor4D, height: number, width: number): tf.Tensor4D {
  return images.slice([0, (images.shape[1] - height) >> 1, (images.shape[2] - width) >> 1], [-1, height, width]);
}

function cutToAspectRatio(images: tf.Tensor4D, {height, width}: Resizing): tf.Tensor4D {
  const [, rows, columns] = images.shape;
  return cutCenter(images, tf.util.clamp(1, Math.floor(columns * height / width), rows),
                   tf.util.clamp(1, Math.floor(rows * width / height), columns));
}

const resizing = toSize((images, settings) => {
  const {height, width, interpolation = 'bilinear', cropToAspectRatio, keras3} = settings;
  if (!['bilinear', 'nearest'].includes(interpolation) || settings.padToAspectRatio || settings.antialias) {
    throw new Error('Resizing: only bilinear and nearest interpolation are supported, without padding or antialiasing');
  }
  const resize = interpolation === 'nearest' ? tf.image.resizeNearestNeighbor : tf.image.resizeBilinear;
  if (!keras3) return resize(images, [height, width], !cropToAspectRatio);
  return resize(cropToAspectRatio ? cutToAspectRatio(images, settings) : images, [height, width], false, true);
});

const centerCropping = toSize((images, settings) => {
  const {height, width} = settings;
  if (height <= images.shape[1] && width <= images.shape[2]) return cutCenter(images, height, width);
  return tf.image.resizeBilinear(cutToAspectRatio(images, settings), [height, width], false, true);
});

export function registerSpatialLayers(): void {
  for (const rank of ['1D', '3D']) {
    addClass(`ZeroPadding${rank}`, layerOf(zeroPadding));
    addClass(`Cropping${rank}`, layerOf(cropping));
    addClass(`UpSampling${rank}`, layerOf(repeating));
  }
  extendClass('UpSampling2D', (config) => config.halfPixelCenters, layerOf(interpolating));
  // TF.js's own Resizing cannot run inside a model.
  extendClass('Resizing', () => true, layerOf(resizing));
  extendClass('CenterCrop', (config) => config.keras3, layerOf(centerCropping));

  for (const [prefix, reduce] of [['GlobalAveragePooling', tf.mean], ['GlobalMaxPooling', tf.max]] as const) {
    const pooling = globalPooling(reduce);
    extendClass(`${prefix}2D`, (config) => config.keepdims, layerOf(pooling));
    addClass(`${prefix}3D`, layerOf(pooling));
  }
  const hasOtherAxes = (config: Config): unknown => config.keepdims || config.dataFormat === 'channelsFirst';
  extendClass('GlobalAveragePooling1D', (config) => config.keras3 || hasOtherAxes(config), StepAveraging);
  extendClass('GlobalMaxPooling1D', hasOtherAxes, layerOf(globalPooling(tf.max)));
}
