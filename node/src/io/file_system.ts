// `tf.io.fileSystem` and file:// URLs.
import {existsSync} from 'node:fs';
import {resolve} from 'node:path';
import {unescape} from 'node:querystring';

import type {io} from '@tensorflow/tfjs';

const SCHEME = 'file://';

// Loaded on first use, to keep `require('pentad')` quick.
/* eslint-disable @typescript-eslint/no-require-imports */
const loading = (): typeof import('./load') => require('./load');
const saving = (): typeof import('./save') => require('./save');
/* eslint-enable @typescript-eslint/no-require-imports */

export class NodeFileSystem implements io.IOHandler {
  protected readonly path: string|string[];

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

  async save(artifacts: io.ModelArtifacts): Promise<io.SaveResult> {
    if (Array.isArray(this.path)) throw new Error('fileSystem: a model is saved to one folder, not to multiple paths');
    return saving().saveModel(this.path, artifacts);
  }
}

/**
 * Loads from a model.json or its folder, and saves to a folder.
 * Two paths name a binary topology and its weights manifest.
 */
export function fileSystem(path: string|string[]): NodeFileSystem {
  return new NodeFileSystem(path);
}

/** Programs write both `file://${path}` and real URLs, so %20 is a space unless a file has it in its name. */
function pathOf(url: string): string {
  const path = url.slice(SCHEME.length);
  const escapedPart = /^.*%[^/]*/s.exec(path)?.[0];
  return escapedPart === undefined || existsSync(escapedPart) ? path : unescape(path);
}

function routeFileUrl(url: string|string[]): io.IOHandler {
  // TF.js's type does not say so, but a router declines with null.
  if (![url].flat().every((each) => each.startsWith(SCHEME))) return null as unknown as io.IOHandler;
  return fileSystem(Array.isArray(url) ? url.map(pathOf) : pathOf(url));
}

export const routesFiles = (routers: typeof io): boolean => routers.getLoadHandlers(SCHEME).length > 0;

export function routeFiles(routers: typeof io): void {
  // With two routers for it, TF.js would refuse every file:// URL as ambiguous.
  if (routesFiles(routers)) return;
  routers.registerLoadRouter(routeFileUrl);
  routers.registerSaveRouter(routeFileUrl);
}
