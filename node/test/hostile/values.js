// Seeded choices of the values that a careless or hostile program passes.
'use strict';

/** Sizes are tiny or past a limit, since one just inside it would rightly take gigabytes. */
const NUMBERS = [
  0, 1, 2, 3, 5, -1, -2, -7, 0.5, -0, 33, 2 ** 16, 2 ** 31, 2 ** 31 + 1, -(2 ** 31), 2 ** 32, 2 ** 32 + 1, 2 ** 53,
  1e300, -1e300, Infinity, -Infinity, NaN,
];
const WORDS = [
  '', 'same', 'valid', 'NCHW', 'NCDHW', 'ceil', 'reflect', 'nearest', 'prelu', 'float32', 'int32', 'bool', 'complex64',
  'string', 'constructor', '__proto__', '\ud800', '\0', '(', 'ii->i', 'ROW_SPLITS', 'x'.repeat(5000),
];
const DTYPES = ['float32', 'float32', 'int32', 'int32', 'bool', 'complex64', 'string'];
const ARRAY_TYPES = [Float32Array, Int32Array, Uint8Array, Uint8ClampedArray, Float64Array, BigInt64Array];

class Values {
  constructor(tf, seed) {
    this.tf = tf;
    this.state = Math.imul(seed, 0x9e3779b1) | 1;
  }

  /** Marsaglia's xorshift. */
  below(count) {
    this.state ^= this.state << 13;
    this.state ^= this.state >>> 17;
    this.state ^= this.state << 5;
    return (this.state >>> 4) % count;
  }

  oneIn(count) {
    return this.below(count) === 0;
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  /** Calls one of the functions. */
  either(...makers) {
    return this.pick(makers)();
  }

  listOf(longest, make) {
    return Array.from({length: this.below(longest + 1)}, make);
  }

  number() {
    return this.oneIn(2) ? this.below(4) : this.pick(NUMBERS);
  }

  shape() {
    return this.listOf(5, () => (this.oneIn(12) ? 0 : 1 + this.below(4)));
  }

  tensor(shape = this.shape(), dtype = this.pick(DTYPES)) {
    const {tf} = this;
    if (dtype === 'complex64') return tf.complex(this.tensor(shape, 'float32'), this.tensor(shape, 'float32'));
    const isTame = this.oneIn(2);
    const element = () => (isTame ? this.below(3) : this.number());
    const length = tf.util.sizeFromShape(shape);
    return tf.tensor(Array.from({length}, dtype === 'string' ? () => this.pick(WORDS) : element), shape, dtype);
  }

  /** A tensor like `x` in an unusual state, or something that only looks like it. */
  disguised(x) {
    const {tf} = this;
    const copy = () => tf.tensor(x.dtype === 'complex64' ? tf.real(x).dataSync() : x.dataSync(), x.shape);
    const disposed = (tensor) => (tensor.dispose(), tensor);
    return this.either(
        () => disposed(copy()),
        () => disposed(x.clone()),
        () => this.onAnotherBackend(copy),
        () => tf.tile(x.reshape([1, x.size]), [300, 1]).slice(299).reshape(x.shape),
        () => tf.gather(tf.stack([x, x]), tf.fill([300], 9, 'int32').max()),
        () => Object.assign(x.clone(), {shape: this.listOf(4, () => this.below(5))}),
        () => Object.assign(x.clone(), {dtype: this.pick(DTYPES)}),
        () => ({dataId: {...x.dataId}, shape: x.shape, dtype: x.dtype}),
        () => ({dataId: this.scalar(), shape: x.shape, dtype: x.dtype}),
        () => this.reentrant(x));
  }

  onAnotherBackend(work) {
    void this.tf.setBackend('cpu');
    try {
      return work();
    } finally {
      void this.tf.setBackend('tensorflow');
    }
  }

  /** Acts as `target`, but now and then uses the engine or throws while one of its properties is being read. */
  reentrant(target) {
    const {tf} = this;
    const meddle = () => this.either(
        () => tf.tidy(() => tf.fill([2000], 7).cumsum().dataSync()),
        () => tf.tidy(() => tf.unstack(tf.zeros([1200, 1])).length),
        () => tf.pentad.synchronize(),
        () => JSON.parse('{'));
    let readsLeft = this.below(6);
    return new Proxy(target, {
      get(object, key) {
        if (readsLeft-- === 0) meddle();
        return object[key];
      },
    });
  }

  /** A view of `bytes`, or of no use, over an ordinary, shared, resizable, shrunken or detached buffer. */
  view(bytes, ArrayType = this.pick(ARRAY_TYPES)) {
    const room = 8 * Math.ceil(bytes.length / 8);
    const resizable = () => new ArrayBuffer(room, {maxByteLength: 2 * room});
    const buffer = this.either(() => new ArrayBuffer(room), () => new SharedArrayBuffer(room), resizable);
    new Uint8Array(buffer).set(bytes);
    const view = this.oneIn(8) ? new DataView(buffer) : new ArrayType(buffer);
    if (buffer.resizable && this.oneIn(2)) buffer.resize(this.below(room + 1));
    if (buffer instanceof ArrayBuffer && this.oneIn(4)) structuredClone(buffer, {transfer: [buffer]});
    return view;
  }

  scalar() {
    return this.either(
        () => this.number(), () => this.number(), () => this.pick(WORDS),
        () => this.pick([undefined, null, true, false, 1n, Symbol.iterator, {}, Math.abs, Object.create(null)]));
  }

  anything() {
    return this.either(
        () => this.scalar(), () => this.number(), () => this.tensor(), () => this.tensor(),
        () => this.disguised(this.tensor()),
        () => this.listOf(5, () => this.number()),
        () => this.listOf(4, () => [this.number(), this.number()]),
        () => this.listOf(3, () => (this.oneIn(2) ? this.tensor() : this.scalar())),
        () => this.reentrant(this.listOf(4, () => this.number())),
        () => this.view(new Uint8Array(this.pick([0, 8, 24, 8000]))));
  }

  /** Lists that never end, or nearly. TF.js's own JavaScript would walk these until the heap was full. */
  endless() {
    const cycle = [];
    cycle.push(cycle);
    let doubling = [];
    for (let depth = 0; depth < 60; depth++) doubling = [doubling, doubling];
    return this.pick([cycle, doubling, new Array(2 ** 32 - 1)]);
  }

  /** `value` with one small change, or something else altogether. */
  mutated(value) {
    if (this.oneIn(6)) return this.anything();
    if (value instanceof this.tf.Tensor) {
      const {shape, dtype} = value;
      const resized = () => (shape.length > 0 ? shape.with(this.below(shape.length), this.below(5)) : [1]);
      return this.either(
          () => this.tensor(shape, dtype), () => this.tensor(shape), () => this.tensor(resized(), dtype),
          () => this.tensor(this.shape(), dtype), () => this.disguised(value));
    }
    if (Array.isArray(value) && value.length > 0) {
      const at = this.below(value.length);
      const changed = () => value.with(at, this.mutated(value[at]));
      return this.either(changed, changed, () => value.toSpliced(at, 1), () => [...value, value[at]]);
    }
    return typeof value === 'string' ? this.pick(WORDS) : this.number();
  }
}

module.exports = {Values};
