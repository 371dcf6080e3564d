// The layers of a transformer.
import * as tf from '@tensorflow/tfjs';

import {activate, addClass, axesOf, KerasLayer, Kwargs, shapesOf} from './base';

const MASKED_SCORE = -1e9;

interface AttentionSettings {
  numHeads: number;
  keyDim: number;
  valueDim?: number|null;
  outputShape?: number|number[]|null;
  attentionAxes?: number[]|null;
  dropout?: number;
  useBias?: boolean;
  useGate?: boolean;
  useCausalMask?: boolean;
  returnAttentionScores?: boolean;
  /** What each input is. */
  arguments?: string[];
}

type Arguments<T> = {query: T; value: T; key: T}&Partial<Record<`${'query'|'value'|'key'|'attention'}Mask`, T>>;

type Projection = (x: tf.Tensor) => tf.Tensor;

/** Attention over the second axis of [batch, steps, features]. */
class MultiHeadAttention extends KerasLayer<AttentionSettings> {
  override supportsMasking = true;
  private project!: Record<'query'|'key'|'value'|'output', Projection>;

  override build(shapes: tf.Shape|tf.Shape[]): void {
    const {query, key, value} = this.named(shapesOf(shapes));
    const {numHeads, keyDim, attentionAxes, useGate} = this.settings;
    if (query.length !== 3 || String(axesOf(attentionAxes ?? 1, 3)) !== '1' || useGate) {
      throw new Error(`${this.name}: only ungated attention over [batch, steps, features] is supported`);
    }
    const valueDim = this.settings.valueDim ?? keyDim;
    this.project = {
      query: this.addProjection('query', query.slice(2), [numHeads, keyDim]),
      key: this.addProjection('key', key.slice(2), [numHeads, keyDim]),
      value: this.addProjection('value', value.slice(2), [numHeads, valueDim]),
      output: this.addProjection('attention_output', [numHeads, valueDim], this.featuresOut(query)),
    };
  }

  override computeOutputShape(shapes: tf.Shape|tf.Shape[]): tf.Shape|tf.Shape[] {
    const {query, key} = this.named(shapesOf(shapes));
    const output = [...query.slice(0, 2), ...this.featuresOut(query)];
    const scores = [query[0], this.settings.numHeads, query[1], key[1]];
    return this.settings.returnAttentionScores ? [output, scores] : output;
  }

  override computeMask(inputs: tf.Tensor|tf.Tensor[], mask?: tf.Tensor|tf.Tensor[]): tf.Tensor|tf.Tensor[] {
    const ofQuery = super.computeMask(inputs, mask) as tf.Tensor;
    return this.settings.returnAttentionScores ? [ofQuery, null as never] : ofQuery;
  }

  protected override compute(inputs: tf.Tensor[], kwargs: Kwargs): tf.Tensor|tf.Tensor[] {
    const given = this.named(inputs);
    const [query, key, value] =
        (['query', 'key', 'value'] as const).map((name) => this.project[name](given[name]).transpose([0, 2, 1, 3]));
    let scores = tf.matMul(query.mul(1 / Math.sqrt(this.settings.keyDim)), key, false, true);
    const mask = this.maskOf(given, kwargs);
    if (mask) scores = scores.add(tf.sub(1, mask).mul(MASKED_SCORE));
    scores = tf.softmax(scores);

    const {dropout, returnAttentionScores} = this.settings;
    const weights = kwargs.training && dropout ? tf.dropout(scores, dropout) : scores;
    const output = this.project.output(tf.matMul(weights, value).transpose([0, 2, 1, 3]));
    return returnAttentionScores ? [output, scores] : output;
  }

  private named<T>(inputs: T[]): Arguments<T> {
    const names = this.settings.arguments ?? ['query', 'value', 'key'];
    const given = Object.fromEntries(inputs.map((input, i) => [names[i], input])) as Arguments<T>;
    if (given.value === undefined) throw new Error(`${this.name}: attention needs a query and a value`);
    return {...given, key: given.key ?? given.value};
  }

  private featuresOut(query: tf.Shape): tf.Shape {
    return [this.settings.outputShape ?? query[2]].flat();
  }

  private addProjection(part: string, from: tf.Shape, to: tf.Shape): Projection {
    const kernel = this.addParameter(`${part}/kernel`, [...from, ...to], 'kernel', 'GlorotUniform');
    const bias = this.settings.useBias === false ? undefined : this.addParameter(`${part}/bias`, to, 'bias', 'Zeros');
    const depth = tf.util.sizeFromShape(from as number[]);
    return (x) => {
      const product = tf.matMul(x.reshape([-1, depth]), kernel.read().reshape([depth, -1]));
      const y = product.reshape([...x.shape.slice(0, 2), ...to as number[]]);
      return bias ? y.add(bias.read()) : y;
    };
  }

  /** Ones where a query may attend to a key, in a shape that broadcasts to [batch, heads, queries, keys]. */
  private maskOf(given: Arguments<tf.Tensor>, {mask: implicit}: Kwargs): tf.Tensor|undefined {
    let {queryMask, valueMask} = given;
    // Keras 2 passes masks along with the tensors, and of those TF.js hands over only the query's.
    if (implicit && !queryMask) {
      if (given.value !== given.query) throw new Error(`${this.name}: masked cross-attention is not supported`);
      queryMask = valueMask = implicit;
    }
    const masks =
        [queryMask?.expandDims(2), valueMask?.expandDims(1), given.keyMask?.expandDims(1), given.attentionMask];
    if (this.settings.useCausalMask) {
      masks.push(tf.linalg.bandPart(tf.ones([1, given.query.shape[1] as number, given.key.shape[1] as number]), -1, 0));
    }
    const present = masks.flatMap((mask) => (mask ? [(mask.rank === 3 ? mask.expandDims(1) : mask).toFloat()] : []));
    return present.length > 0 ? present.reduce((all, mask) => all.mul(mask)) : undefined;
  }
}

interface EinsumSettings {
  equation: string;
  outputShape: number|tf.Shape;
  biasAxes?: string|null;
  activation?: unknown;
}

class EinsumDense extends KerasLayer<EinsumSettings> {
  private equation = '';
  private kernel!: tf.LayerVariable;
  private bias?: tf.LayerVariable;

  override build(shape: tf.Shape): void {
    const {terms: [input, kernel, output], lengths} = this.analyze(shape);
    this.equation = `${input},${kernel}->${output}`;
    const kernelShape = [...kernel].map((axis) => lengths.get(axis) ?? null);
    this.kernel = this.addParameter('kernel', kernelShape, 'kernel', 'GlorotUniform');

    const {biasAxes} = this.settings;
    if (!biasAxes) return;
    const fromFirstBiased = [...output].slice([...output].findIndex((axis) => biasAxes.includes(axis)));
    const biasShape = fromFirstBiased.map((axis) => (biasAxes.includes(axis) ? lengths.get(axis) ?? null : 1));
    this.bias = this.addParameter('bias', biasShape, 'bias', 'Zeros');
  }

  override computeOutputShape(shape: tf.Shape): tf.Shape {
    const {terms, lengths} = this.analyze(shape);
    return [...terms[2]].map((axis) => lengths.get(axis) ?? null);
  }

  protected override compute([x]: tf.Tensor[]): tf.Tensor {
    const y = tf.einsum(this.equation, x, this.kernel.read());
    return activate(this.settings.activation, this.bias ? y.add(this.bias.read()) : y);
  }

  /** The equation's three terms, with any ellipsis spelled out, and the length of each axis. */
  private analyze(shape: tf.Shape): {terms: string[]; lengths: Map<string, number|null>} {
    const {equation, outputShape} = this.settings;
    const written = equation.split(/,|->/);
    if (written.length !== 3) throw new Error(`${this.name}: '${equation}' is not of the form 'ab,bc->ac'`);
    const spare = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZ'].filter((letter) => !equation.includes(letter));
    const elided = spare.slice(0, shape.length - written[0].replace('...', '').length).join('');
    const terms = written.map((term) => term.replace('...', elided));

    // `outputShape` leaves out the batch axis and the elided ones, and the input's lengths take precedence.
    const declared = [outputShape].flat();
    const namedOutputs = [...written[2].replace('...', '')].slice(-declared.length);
    const lengths = new Map(namedOutputs.map((axis, i) => [axis, declared[i]]));
    [...terms[0]].forEach((axis, i) => lengths.set(axis, shape[i] ?? lengths.get(axis) ?? null));
    return {terms, lengths};
  }
}

export function registerAttention(): void {
  addClass('MultiHeadAttention', MultiHeadAttention);
  addClass('EinsumDense', EinsumDense);
}
