// `tf.io.fileSystem` and file:// URLs.
import {existsSync} from 'node:fs';
import {resolve} from 'node:path';

import {type io, LayersModel} from '@tensorflow/tfjs';

import {replaceMethod} from '../replace';

const SCHEME = 'file://';

// Loaded on first use, to keep `require('pentad')` quick.
/* eslint-disable @typescript-eslint/no-require-imports */
const loading = (): typeof import('./load') => require('./load');
const saving = (): typeof import('./save') => require('./save');
/* eslint-enable @typescript-eslint/no-require-imports */

type Save = (artifacts: io.ModelArtifacts) => Promise<io.SaveResult>;

/** The end of all this thread's saves so far. Folders share one queue, since two paths can name the same folder. */
let lastSave: Promise<unknown> = Promise.resolve();

/** Takes a place in the queue now, for the artifacts that `gather` will hand to its argument. */
function saveInTurn(path: string|string[], gather: (save: Save) => Promise<io.SaveResult>): Promise<io.SaveResult> {
  const turn = lastSave;
  const result = gather(async (artifacts) => {
    if (Array.isArray(path)) throw new Error('fileSystem: a model is saved to one folder, not to multiple paths');
    await turn;
    return saving().saveModel(path, artifacts);
  });
  lastSave = result.then(() => turn, () => turn);
  // Unlike `result`, this has no handler yet, so Node reports a failure that nobody awaits.
  return result.then();
}

export class NodeFileSystem implements io.IOHandler {
  readonly path: string|string[];

  constructor(path: string|string[]) {
    if (Array.isArray(path) && path.length !== 2) {
      throw new Error(`fileSystem: file paths must have a length of 2, but there are ${path.length}`);
    }
    this.path = Array.isArray(path) ? path.map((each) => resolve(each)) : resolve(path);
  }

  load(): Promise<io.ModelArtifacts> {
    if (Array.isArray(this.path)) return loading().loadTopologyAndManifest(this.path[0], this.path[1]);
    return loading().loadModel(this.path);
  }

  save(artifacts: io.ModelArtifacts): Promise<io.SaveResult> {
    return saveInTurn(this.path, (save) => save(artifacts));
  }
}

/**
 * Loads from a model.json or its folder, and saves to a folder.
 * Two paths name a binary topology and its weights manifest.
 */
export function fileSystem(path: string|string[]): NodeFileSystem {
  return new NodeFileSystem(path);
}

/** Nothing if the path is not a URL's: an escape is malformed, or hides a way to another folder. */
function decodePath(path: string): string|undefined {
  const names = path.split('/');
  try {
    const decoded = names.map(decodeURIComponent);
    const isPlain = (name: string, i: number) => name === names[i] || !/[/\0]|^\.\.?$/.test(name);
    return decoded.every(isPlain) ? decoded.join('/') : undefined;
  } catch {
    return undefined;
  }
}

/** Programs write both `file://${path}` and real URLs, so %20 is a space unless a file has it in its name. */
function pathOf(url: string): string {
  const path = url.slice(SCHEME.length);
  const escapedPart = /^.*%[^/]*/s.exec(path)?.[0];
  return escapedPart === undefined || existsSync(escapedPart) ? path : decodePath(path) ?? path;
}

function routeFileUrl(url: string|string[]): io.IOHandler {
  // TF.js's type does not say so, but a router declines with null.
  if (![url].flat().every((each) => each.startsWith(SCHEME))) return null as unknown as io.IOHandler;
  return fileSystem(Array.isArray(url) ? url.map(pathOf) : pathOf(url));
}

/** A layers model reads its weights before it calls the handler, and a later save's may be ready sooner. */
function queueSavesAtTheirCall(): void {
  replaceMethod(LayersModel.prototype, 'save', 'order', (saveModel) => async function(this: LayersModel, to, config) {
    const handler = typeof to === 'string' ? routeFileUrl(to) : to;
    if (handler?.save !== NodeFileSystem.prototype.save) return saveModel.call(this, to, config);
    return saveInTurn((handler as NodeFileSystem).path, (save) => saveModel.call(this, {save}, config));
  });
}

export const routesFiles = (routers: typeof io): boolean => routers.getLoadHandlers(SCHEME).length > 0;

export function routeFiles(routers: typeof io): void {
  // With two routers for it, TF.js would refuse every file:// URL as ambiguous.
  if (routesFiles(routers)) return;
  routers.registerLoadRouter(routeFileUrl);
  routers.registerSaveRouter(routeFileUrl);
  queueSavesAtTheirCall();
}
