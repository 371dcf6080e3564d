// The image functions of `tf.node`.
import {isAnyArrayBuffer, isSharedArrayBuffer} from 'node:util/types';

import {Tensor, Tensor3D, Tensor4D} from '@tensorflow/tfjs';

import {addonAs} from './addon';
import {receiveTensors, sendTensor} from './bridge';
import {Reply} from './message';

interface DecodeRequest {
  op: 'decodeImage'|'decodeJpeg'|'decodePng'|'decodeBmp'|'decodeGif'|'decodeWebp';
  channels: number;
  expandAnimations?: boolean;
  ratio?: number;
  fancyUpscaling?: boolean;
  tryRecoverTruncated?: boolean;
  acceptableFraction?: number;
  isAccurate?: boolean;
}

type Done<Result> = (error: Error|null, result: Result) => void;

const addon = addonAs<{
  decode(file: Uint8Array, request: DecodeRequest): Reply;
  decodeLater(file: Uint8Array, request: DecodeRequest, done: Done<Reply>): void;
  encodeJpegLater(options: object, done: Done<Uint8Array>): void;
  encodePngLater(compression: number, done: Done<Uint8Array>): void;
}>();

function checkIntegers(op: string, values: Record<string, number>): void {
  for (const [name, value] of Object.entries(values)) {
    if (value !== (value | 0)) throw new Error(`${op}: ${name} is ${String(value)}, but must be a small integer`);
  }
}

function checkChoice<T>(op: string, name: string, value: T, choices: readonly T[]): void {
  if (choices.includes(value)) return;
  throw new Error(`${op}: ${name} is '${String(value)}', but must be one of '${choices.join("', '")}'`);
}

function bytesOf(op: string, contents: Uint8Array): Uint8Array {
  const isView = ArrayBuffer.isView(contents);
  if (!isView && !isAnyArrayBuffer(contents)) {
    throw new TypeError(`${op}: contents must be the bytes of a file, in a Buffer or Uint8Array`);
  }
  // A detached buffer has no length, and refuses a new view.
  if (contents.byteLength === 0) return new Uint8Array(0);
  return isView ? new Uint8Array(contents.buffer, contents.byteOffset, contents.byteLength) : new Uint8Array(contents);
}

function checkedFile(contents: Uint8Array, {op, channels, ratio = 1}: DecodeRequest): Uint8Array {
  checkIntegers(op, {channels, ratio});
  const bytes = bytesOf(op, contents);
  // Another thread could change shared bytes between a decoder's check of them and its use of them.
  return isSharedArrayBuffer(bytes.buffer) ? bytes.slice() : bytes;
}

/** Resolves with what `take` makes of a job's result. An exception in the addon's callback would end the process. */
function job<Result, Taken>(start: (done: Done<Result>) => void, take: (result: Result) => Taken): Promise<Taken> {
  return new Promise((resolve, reject) => start((error, result) => {
    try {
      if (error) throw error;
      resolve(take(result));
    } catch (failure) {
      reject(failure);
    }
  }));
}

/** A synchronous and an asynchronous decoder that take the same arguments. */
function decoders<Image extends Tensor>() {
  return <Args extends unknown[]>(describe: (...args: Args) => DecodeRequest) => ({
    now(contents: Uint8Array, ...args: Args): Image {
      const request = describe(...args);
      return receiveTensors(addon.decode(checkedFile(contents, request), request))[0] as Image;
    },
    async later(contents: Uint8Array, ...args: Args): Promise<Image> {
      const request = describe(...args);
      // A reply lasts only until the addon's next call, so it is taken in the callback and not after an await.
      return job((done: Done<Reply>) => addon.decodeLater(checkedFile(contents, request), request, done),
                 (reply) => receiveTensors(reply)[0] as Image);
    },
  });
}

/**
 * Decodes a JPEG, PNG, GIF, BMP or WebP file to int32. With `expandAnimations`, an animation is 4-D.
 * As in tfjs-node, pixels come as they are stored: EXIF orientation is ignored.
 */
export const {now: decodeImage, later: decodeImageAsync} =
    decoders<Tensor3D|Tensor4D>()((channels: number = 0, dtype: string = 'int32', expandAnimations: boolean = true) => {
      checkChoice('decodeImage', 'dtype', dtype, ['int32']);
      return {op: 'decodeImage', channels, expandAnimations};
    });

/** `ratio` shrinks each side by 1, 2, 4 or 8. `acceptableFraction` is the share of rows that must be there. */
export const {now: decodeJpeg, later: decodeJpegAsync} = decoders<Tensor3D>()(
    (channels: number = 0, ratio: number = 1, fancyUpscaling: boolean = true, tryRecoverTruncated: boolean = false,
     acceptableFraction: number = 1, dctMethod: string = '') => {
      checkChoice('decodeJpeg', 'dctMethod', dctMethod, ['', 'INTEGER_FAST', 'INTEGER_ACCURATE']);
      const isAccurate = dctMethod === 'INTEGER_ACCURATE';
      return {op: 'decodeJpeg', channels, ratio, fancyUpscaling, tryRecoverTruncated, acceptableFraction, isAccurate};
    });

export const {now: decodePng, later: decodePngAsync} =
    decoders<Tensor3D>()((channels: number = 0, dtype: string = 'int32') => {
      checkChoice('decodePng', 'dtype', dtype, ['int32']);
      return {op: 'decodePng', channels};
    });

export const {now: decodeBmp, later: decodeBmpAsync} =
    decoders<Tensor3D>()((channels: number = 0) => ({op: 'decodeBmp', channels}));

/** Gives the first frame of an animation; `decodeImage` gives them all. */
export const {now: decodeWebp, later: decodeWebpAsync} =
    decoders<Tensor3D>()((channels: number = 0) => ({op: 'decodeWebp', channels}));

/** Gives [frames, height, width, 3]. */
export const {now: decodeGif, later: decodeGifAsync} = decoders<Tensor4D>()(() => ({op: 'decodeGif', channels: 0}));

function encode(op: string, image: Tensor3D, start: (done: Done<Uint8Array>) => void): Promise<Uint8Array> {
  if (!(image instanceof Tensor)) throw new TypeError(`${op}: image must be a tensor`);
  return job((done: Done<Uint8Array>) => sendTensor(image, () => start(done)), (file) => file);
}

/** Encodes [height, width, 1 or 3] values from 0 to 255, off the event loop. */
export async function encodeJpeg(
    image: Tensor3D, format: ''|'grayscale'|'rgb' = '', quality = 95, progressive = false, optimizeSize = false,
    chromaDownsampling = true, densityUnit: 'in'|'cm' = 'in', xDensity = 300, yDensity = 300,
    xmpMetadata = ''): Promise<Uint8Array> {
  const op = 'encodeJpeg';
  checkChoice(op, 'format', format, ['', 'grayscale', 'rgb']);
  checkChoice(op, 'densityUnit', densityUnit, ['in', 'cm']);
  checkIntegers(op, {quality, xDensity, yDensity});
  if (format !== '' && image instanceof Tensor && image.shape[2] !== (format === 'rgb' ? 3 : 1)) {
    throw new Error(`${op}: format '${format}' does not fit an image of shape [${image.shape}]`);
  }
  const options =
      {quality, progressive, optimizeSize, chromaDownsampling, densityUnit, xDensity, yDensity, xmpMetadata};
  return encode(op, image, (done) => addon.encodeJpegLater(options, done));
}

/** Encodes [height, width, 1 to 4] values from 0 to 255, off the event loop. `compression` is zlib's level. */
export async function encodePng(image: Tensor3D, compression = 1): Promise<Uint8Array> {
  checkIntegers('encodePng', {compression});
  return encode('encodePng', image, (done) => addon.encodePngLater(compression, done));
}
