// Writes a model's files so that at every moment the folder holds the whole old model or the whole new one.
import {randomUUID} from 'node:crypto';
import {copyFile, FileHandle, link, mkdir, open, readdir, rename, rm, stat, writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';

import {io} from '@tensorflow/tfjs';

import {addonAs} from '../addon';
import {MODEL_FILE} from './load';

const WEIGHTS_FILE = 'weights.bin';
const TEMPORARY_PREFIX = 'saving-';
const TEMPORARY_NAME = new RegExp(`^${TEMPORARY_PREFIX}[0-9a-f-]{36}$`);
const LOCK_POLL_MS = 10;
const PERMISSION_BITS = 0o777;

const addon = addonAs<{tryLock(descriptor: number): boolean}>();

/** A folder that no other save, in any thread or process, is writing to. */
class LockedFolder {
  /** Temporary files that model.json does not refer to. */
  private readonly unused = new Set<string>();

  private constructor(private readonly path: string, private readonly handle: FileHandle) {}

  static async open(path: string): Promise<LockedFolder> {
    await mkdir(path, {recursive: true}).catch((cause: NodeJS.ErrnoException) => {
      if (cause.code !== 'EEXIST') throw cause;
      throw new Error(`Path ${path} exists as a file, but a model is saved to a directory`, {cause});
    });
    const handle = await open(path);
    while (!addon.tryLock(handle.fd)) await sleep(LOCK_POLL_MS);
    return new LockedFolder(path, handle);
  }

  /** Returns the name of a new file whose contents have reached the disk, with the permissions that `target` has. */
  async writeTemporary(target: string, contents: string|Uint8Array[]): Promise<string> {
    const old = await stat(this.pathOf(target)).catch(() => undefined);
    const name = this.newName();
    const file = await open(this.pathOf(name), 'wx', old && old.mode & PERMISSION_BITS);
    try {
      // The umask may have cleared some bits. Only root can give a file away, and FAT has no permissions at all.
      if (old) await Promise.allSettled([file.chmod(old.mode & PERMISSION_BITS), file.chown(old.uid, old.gid)]);
      await writeFile(file, contents);
      await file.sync();
    } finally {
      await file.close();
    }
    return name;
  }

  async duplicate(name: string): Promise<string> {
    const copy = this.newName();
    // FAT and many network file systems have no hard links.
    await link(this.pathOf(name), this.pathOf(copy)).catch(() => copyFile(this.pathOf(name), this.pathOf(copy)));
    return copy;
  }

  /** Atomically makes a temporary file `target`. From then on the folder needs `refersTo`. */
  async publish(temporary: string, target: string, refersTo?: string): Promise<void> {
    await rename(this.pathOf(temporary), this.pathOf(target));
    if (refersTo !== undefined) this.unused.delete(refersTo);
    // This orders the renames across a power cut. Some file systems cannot sync a folder.
    await this.handle.sync().catch(() => undefined);
  }

  /** Marks every temporary file as unused, those of killed saves too. */
  async abandonTemporaries(): Promise<void> {
    for (const name of await readdir(this.path)) {
      if (TEMPORARY_NAME.test(name)) this.unused.add(name);
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.unused].map((name) => rm(this.pathOf(name), {force: true})));
    await this.handle.close();
  }

  private pathOf(name: string): string {
    return join(this.path, name);
  }

  private newName(): string {
    const name = TEMPORARY_PREFIX + randomUUID();
    this.unused.add(name);
    return name;
  }
}

function modelJson(artifacts: io.ModelArtifacts, weightsFile: string): string {
  const {modelTopology, format, generatedBy, convertedBy, trainingConfig, signature, userDefinedMetadata,
         modelInitializer, initializerSignature, weightSpecs = []} = artifacts;
  const weightsManifest = [{paths: [weightsFile], weights: weightSpecs}];
  return JSON.stringify({modelTopology, weightsManifest, format, generatedBy, convertedBy, trainingConfig,
                         signature, userDefinedMetadata, modelInitializer, initializerSignature});
}

export async function saveModel(path: string, artifacts: io.ModelArtifacts): Promise<io.SaveResult> {
  if (artifacts.modelTopology instanceof ArrayBuffer) {
    throw new Error(`${path}: a topology in binary format cannot be saved`);
  }
  const result = {modelArtifactsInfo: io.getModelArtifactsInfoForJSON(artifacts)};
  const bytes = [artifacts.weightData ?? []].flat().map((buffer) => new Uint8Array(buffer));

  const folder = await LockedFolder.open(path);
  try {
    // Two files cannot be replaced at once. So model.json first moves to the new weights under a temporary
    // name, which frees weights.bin to be replaced, and then moves back.
    const weights = await folder.writeTemporary(WEIGHTS_FILE, bytes);
    const finalWeights = await folder.duplicate(weights);
    const interimModel = await folder.writeTemporary(MODEL_FILE, modelJson(artifacts, weights));
    const finalModel = await folder.writeTemporary(MODEL_FILE, modelJson(artifacts, WEIGHTS_FILE));
    await folder.publish(interimModel, MODEL_FILE, weights);
    await folder.publish(finalWeights, WEIGHTS_FILE);
    await folder.publish(finalModel, MODEL_FILE);
    await folder.abandonTemporaries();
  } finally {
    await folder.close();
  }
  return result;
}
