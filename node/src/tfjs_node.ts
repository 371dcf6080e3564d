// What tfjs-node adds to TF.js.
import * as tf from '@tensorflow/tfjs';

import * as images from './images';
import {fileSystem, routeFileUrl} from './io/file_system';
import {installGraphLoader} from './loaders/graph_model';
import {installLayersLoader} from './loaders/layers_model';
import {ProgressReporter} from './progress';
import {replaceMethod} from './replace';
import * as savedModel from './saved_model';
import {summaryFileWriter, tensorBoard} from './tensorboard';

/** Loads a model from, or saves one to, an HTTP server. */
function nodeHTTPRequest(path: string, requestInit?: RequestInit, weightPathPrefix?: string): tf.io.IOHandler {
  return tf.io.http(path, {requestInit, weightPathPrefix});
}

export const io: typeof tf.io&{fileSystem: typeof fileSystem; nodeHTTPRequest: typeof nodeHTTPRequest} =
    {...tf.io, fileSystem, nodeHTTPRequest};

export const node = {...images, ...savedModel, summaryFileWriter, tensorBoard};

/** `tfjs-node` is the version of it whose API Pentad has. */
export const version = {...tf.version, 'tfjs-node': '4.22.0'};

const routesFiles = (routers: typeof tf.io): boolean => routers.getLoadHandlers('file://').length > 0;

function routeFiles(routers: typeof tf.io): void {
  // With another copy's router beside ours, TF.js would refuse every file:// URL as ambiguous.
  if (routesFiles(routers)) return;
  routers.registerLoadRouter(routeFileUrl);
  routers.registerSaveRouter(routeFileUrl);
}

/** Copies of TF.js share an engine, and so our backend, but each has its own routers. */
function routeFilesInEveryCopy(): void {
  for (const [file, copy] of Object.entries(require.cache ?? {})) {
    if (file.endsWith('tf-core.node.js') && copy?.loaded) routeFiles(copy.exports.io);
  }
}

export function installNodeSupport(): void {
  installLayersLoader();
  installGraphLoader();
  if (routesFiles(tf.io)) return;
  tf.registerCallbackConstructor(1, ProgressReporter);
  routeFiles(tf.io);
  routeFilesInEveryCopy();
  // A copy that loads later offers its cpu backend to the engine.
  replaceMethod(tf.engine(), 'registerBackend', 'route files', (register) => function(this: unknown, ...args) {
    routeFilesInEveryCopy();
    return register.apply(this, args);
  });
}
