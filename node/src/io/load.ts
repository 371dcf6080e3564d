// Reads a model: its model.json, and the weight files that its manifest names.
import {readFile, realpath} from 'node:fs/promises';
import {dirname, join, relative, sep} from 'node:path';

import {io, util} from '@tensorflow/tfjs';

import {readInto, readJson, statOf, statOfFile} from './reading';

export const MODEL_FILE = 'model.json';

type Group = io.WeightsManifestConfig[number];

/** Converters write 4 MB to each, and one buffer must hold them all. */
const MAX_SHARDS = 65_536;

/** For a string this is only the length that precedes it. */
const VALUE_BYTES: Record<string, number> =
    {bool: 1, uint8: 1, uint16: 2, float16: 2, float32: 4, int32: 4, string: 4, complex64: 8};

function checkManifest(source: string, manifest: io.WeightsManifestConfig): void {
  const isLength = (length: number): boolean => Number.isInteger(length) && length >= 0;
  const isGroup = (group?: Group): boolean => Array.isArray(group?.paths) &&
      group.paths.every((path) => typeof path === 'string') && Array.isArray(group.weights) &&
      group.weights.every((weight) => Array.isArray(weight?.shape) && weight.shape.every(isLength));
  if (!Array.isArray(manifest) || !manifest.every(isGroup)) {
    throw new Error(`${source}: the weights manifest must list groups of paths and of weights with shapes`);
  }
  const paths = manifest.flatMap((group) => group.paths);
  if (paths.length > MAX_SHARDS) {
    throw new Error(`${source}: ${paths.length} weight files are past the limit of ${MAX_SHARDS}`);
  }
  // A small file that is listed again and again would fill the memory.
  const distinct = new Set(paths.map((path) => join(dirname(source), path)));
  if (distinct.size < paths.length) throw new Error(`${source}: the manifest lists a weight file twice`);
}

interface Shard {
  path: string;
  size: number;
}

const isInside = (folder: string, path: string): boolean => relative(folder, path).split(sep)[0] !== '..';

async function findShard(source: string, name: string): Promise<Shard> {
  const folder = dirname(source);
  const path = join(folder, name);
  const outside = () => new Error(`${source}: the weight file '${name}' is outside the model's folder`);
  if (!isInside(folder, path)) throw outside();
  const {size} = await statOfFile('Weight file', path);
  // Download caches and build systems link all of a model's files to one other folder.
  const [target, realFolder, realSource] = await Promise.all([path, folder, source].map((each) => realpath(each)));
  if (!isInside(realFolder, target) && !isInside(dirname(realSource), target)) throw outside();
  return {path, size};
}

/** Each shard's `size` leaves out any bytes past the group's weights, which would shift those of the next group. */
async function findShards(source: string, group: Group): Promise<Shard[]> {
  const shards = await Promise.all(group.paths.map((name) => findShard(source, name)));
  const found = shards.reduce((sum, {size}) => sum + size, 0);
  const needed = group.weights.reduce((sum, {shape, dtype, quantization}) =>
    sum + util.sizeFromShape(shape) * (VALUE_BYTES[quantization?.dtype ?? dtype] ?? 0), 0);
  if (!(found >= needed)) {
    throw new Error(`${source}: the weights in ${group.paths.join(', ')} are truncated: ` +
        `there are ${found} bytes, but the manifest needs ${needed}`);
  }
  if (group.weights.some(({dtype}) => dtype === 'string')) return shards;
  let left = needed;
  for (const shard of shards) {
    shard.size = Math.min(shard.size, left);
    left -= shard.size;
  }
  return shards;
}

/** Reads every shard straight into one buffer. `source` is the file that holds the manifest. */
async function readWeights(
    source: string, manifest: io.WeightsManifestConfig): Promise<[io.WeightsManifestEntry[], ArrayBuffer]> {
  checkManifest(source, manifest);
  const shards = (await Promise.all(manifest.map((group) => findShards(source, group)))).flat();
  const bytes = new Uint8Array(shards.reduce((sum, {size}) => sum + size, 0));
  let offset = 0;
  for (const {path, size} of shards) {
    await readInto(path, bytes.subarray(offset, offset + size));
    offset += size;
  }
  return [manifest.flatMap((group) => group.weights), bytes.buffer];
}

async function readArtifacts(path: string): Promise<io.ModelArtifacts> {
  const json = await readJson(path);
  const model = (Array.isArray(json) ? {weightsManifest: json} : json) as io.ModelJSON|null;
  if (model?.modelTopology == null && model?.weightsManifest == null) {
    throw new Error(`${path} is not a TF.js model: it has neither modelTopology nor weightsManifest`);
  }
  return io.getModelArtifactsForJSON(model, (manifest) => readWeights(path, manifest));
}

/** Loads a model.json, or the one in a folder. */
export async function loadModel(fileOrFolder: string): Promise<io.ModelArtifacts> {
  const path = (await statOf('Path', fileOrFolder)).isDirectory() ? join(fileOrFolder, MODEL_FILE) : fileOrFolder;
  // A save replaces model.json before it touches the weights, so an unchanged one proves that they are its own.
  for (;;) {
    const before = await statOfFile('Path', path);
    const [result] = await Promise.allSettled([readArtifacts(path)]);
    const after = await statOfFile('Path', path);
    if (after.ino !== before.ino || after.mtimeMs !== before.mtimeMs) continue;
    if (result.status === 'rejected') throw result.reason;
    return result.value;
  }
}

export async function loadTopologyAndManifest(topology: string, manifest: string): Promise<io.ModelArtifacts> {
  await statOfFile('Topology Path', topology);
  await statOfFile('Weight Manifest Path', manifest);
  const [weightSpecs, weightData] = await readWeights(manifest, await readJson(manifest) as io.WeightsManifestConfig);
  return {modelTopology: await readFile(topology), weightSpecs, weightData};
}
