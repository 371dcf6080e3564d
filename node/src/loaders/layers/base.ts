// What the layers that stock TF.js lacks have in common.
import * as tf from '@tensorflow/tfjs';

import {replaceMethod} from '../../replace';
import {allowClassReplay} from '../../replay/purity';

export type Config = tf.serialization.ConfigDict;
export type Kwargs = {training?: boolean; mask?: tf.Tensor|null};

const registry = tf.serialization.SerializationMap.getMap().classNameMap;

/** Builds an initializer, regularizer, constraint or activation from its name or its saved form. */
function deserialize<T>(saved: unknown): T|undefined {
  if (saved == null) return undefined;
  const {className, config} = typeof saved === 'string' ? {className: saved, config: {}} : saved as Saved;
  const entry = registry[className] ?? registry[className[0].toUpperCase() + className.slice(1)];
  if (entry === undefined) throw new Error(`loadLayersModel: '${className}' is not a registered class`);
  return entry[1](entry[0], config) as T;
}

interface Saved {
  className: string;
  config: Config;
}

export function activate(name: unknown, x: tf.Tensor): tf.Tensor {
  return deserialize<{apply(x: tf.Tensor): tf.Tensor}>(name)?.apply(x) ?? x;
}

/** Axes counted from the front. */
export function axesOf(axis: number|number[], rank: number): number[] {
  return [axis].flat().map((each) => (each < 0 ? each + rank : each));
}

/** A layer that keeps its settings as it was given them, and saves them again. */
export abstract class KerasLayer<Settings> extends tf.layers.Layer {
  protected readonly settings: Settings;

  constructor(config: Config) {
    super(config);
    this.settings = {...config, customObjects: undefined} as Settings;
  }

  protected abstract compute(inputs: tf.Tensor[], kwargs: Kwargs): tf.Tensor|tf.Tensor[];

  override call(inputs: tf.Tensor|tf.Tensor[], kwargs: Kwargs): tf.Tensor|tf.Tensor[] {
    return tf.tidy(() => this.compute([inputs].flat(), kwargs));
  }

  /** The mask of the first input. */
  override computeMask(_inputs: tf.Tensor|tf.Tensor[], mask?: tf.Tensor|tf.Tensor[]): tf.Tensor|tf.Tensor[] {
    return [mask].flat()[0] as tf.Tensor;
  }

  override getConfig(): Config {
    return {...this.settings, ...super.getConfig()};
  }

  /** Adds a weight with the initializer, regularizer and constraint that the settings give for its `role`. */
  protected addParameter(name: string, shape: tf.Shape, role: string, initial: string): tf.LayerVariable {
    const settings = this.settings as Config;
    return this.addWeight(
        name, shape, 'float32', deserialize(settings[`${role}Initializer`] ?? initial),
        deserialize(settings[`${role}Regularizer`]), true, deserialize(settings[`${role}Constraint`]));
  }
}

/** A layer without weights. */
export interface Transform<Settings> {
  compute(inputs: tf.Tensor[], settings: Settings, kwargs: Kwargs): tf.Tensor;
  /** By default, the shape of its one input, whose mask it then passes on. */
  shape?(inputs: tf.Shape[], settings: Settings): tf.Shape;
}

export function shapesOf(shapes: tf.Shape|tf.Shape[]): tf.Shape[] {
  return (Array.isArray(shapes[0]) ? shapes : [shapes]) as tf.Shape[];
}

type LayerClass = new (config: Config) => tf.serialization.Serializable;

export function layerOf<Settings>(transform: Transform<Settings>): LayerClass {
  return class extends KerasLayer<Settings> {
    override supportsMasking = transform.shape === undefined;

    protected override compute(inputs: tf.Tensor[], kwargs: Kwargs): tf.Tensor {
      return transform.compute(inputs, this.settings, kwargs);
    }

    override computeOutputShape(inputs: tf.Shape|tf.Shape[]): tf.Shape {
      return transform.shape?.(shapesOf(inputs), this.settings) ?? shapesOf(inputs)[0];
    }
  };
}

/** Adds a class that TF.js lacks, unless the program has registered its own. */
export function addClass(className: string, layer: LayerClass): void {
  Object.assign(layer, {className});
  allowClassReplay(layer);
  registry[className] ??= [layer as never, (cls, config) => new cls(config)];
}

/** Has `layer` stand in for one of TF.js's classes, only for the settings that TF.js refuses or ignores. */
export function extendClass(className: string, applies: (config: Config) => unknown, layer: LayerClass): void {
  Object.assign(layer, {className});
  allowClassReplay(layer);
  replaceMethod(registry[className], 1, 'more settings', (fromConfig) => (cls, config, ...rest) =>
    (applies(config) ? new layer(config) as never : fromConfig(cls, config, ...rest)));
}

export function stockClass<T>(className: string): new (config: Config) => T {
  return registry[className][0] as never;
}
