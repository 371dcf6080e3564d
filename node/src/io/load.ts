// Reads a model's files.
import {Stats} from 'node:fs';
import {open, readFile, stat} from 'node:fs/promises';
import {dirname, join, relative, sep} from 'node:path';

import {io, util} from '@tensorflow/tfjs';

export const MODEL_FILE = 'model.json';

type Group = io.WeightsManifestConfig[number];

/** The most that one read may ask for. */
const MAX_READ_BYTES = 2 ** 30;

/** For a string this is only the length that precedes it. */
const VALUE_BYTES: Record<string, number> =
    {bool: 1, uint8: 1, uint16: 2, float16: 2, float32: 4, int32: 4, string: 4, complex64: 8};

async function statOf(role: string, path: string): Promise<Stats> {
  try {
    return await stat(path);
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'ENOENT') throw cause;
    throw new Error(`${role} ${path} does not exist: loading failed`, {cause});
  }
}

/** Reading a pipe or a device might never end. */
async function statOfFile(role: string, path: string): Promise<Stats> {
  const stats = await statOf(role, path);
  if (!stats.isFile()) throw new Error(`${role} ${path} is not a file: loading failed`);
  return stats;
}

async function readJson(path: string): Promise<unknown> {
  // TextDecoder drops a byte-order mark.
  const text = new TextDecoder().decode(await readFile(path));
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`${path} is not valid JSON: ${(cause as Error).message}`, {cause});
  }
}

async function readInto(path: string, target: Uint8Array): Promise<void> {
  const file = await open(path);
  try {
    for (let done = 0; done < target.length;) {
      const {bytesRead} = await file.read(target, done, Math.min(target.length - done, MAX_READ_BYTES));
      if (bytesRead === 0) throw new Error(`Weight file ${path} shrank while it was being read`);
      done += bytesRead;
    }
  } finally {
    await file.close();
  }
}

function checkManifest(source: string, manifest: io.WeightsManifestConfig): void {
  const isGroup = (group?: Group): boolean => Array.isArray(group?.paths) &&
      group.paths.every((path) => typeof path === 'string') && Array.isArray(group.weights) &&
      group.weights.every((weight) => Array.isArray(weight?.shape));
  if (!Array.isArray(manifest) || !manifest.every(isGroup)) {
    throw new Error(`${source}: the weights manifest must list groups of paths and of weights with shapes`);
  }
}

interface Shard {
  path: string;
  size: number;
}

async function findShards(source: string, group: Group): Promise<Shard[]> {
  const folder = dirname(source);
  const shards = await Promise.all(group.paths.map(async (name) => {
    const path = join(folder, name);
    if (relative(folder, path).split(sep)[0] === '..') {
      throw new Error(`${source}: the weight file '${name}' is outside the model's folder`);
    }
    return {path, size: (await statOfFile('Weight file', path)).size};
  }));

  const found = shards.reduce((sum, {size}) => sum + size, 0);
  const needed = group.weights.reduce((sum, {shape, dtype, quantization}) =>
    sum + util.sizeFromShape(shape) * (VALUE_BYTES[quantization?.dtype ?? dtype] ?? 0), 0);
  if (found < needed) {
    throw new Error(`${source}: the weights in ${group.paths.join(', ')} are truncated: ` +
        `there are ${found} bytes, but the manifest needs ${needed}`);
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
