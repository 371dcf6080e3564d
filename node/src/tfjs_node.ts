// What tfjs-node adds to TF.js.
import * as tf from '@tensorflow/tfjs';

import * as images from './images';
import {fileSystem, routeFiles, routesFiles} from './io/file_system';
import {installGraphLoader} from './loaders/graph_model';
import {installLayersLoader} from './loaders/layers_model';
import {serveOtherCopies} from './other_copies';
import {ProgressReporter} from './progress';
import * as savedModel from './saved_model';
import {summaryFileWriter, tensorBoard} from './tensorboard';

/** Loads a model from, or saves one to, an HTTP server. */
function nodeHTTPRequest(path: string, requestInit?: RequestInit, weightPathPrefix?: string): tf.io.IOHandler {
  return tf.io.http(path, {requestInit, weightPathPrefix});
}

export const io: typeof tf.io&{fileSystem: typeof fileSystem; nodeHTTPRequest: typeof nodeHTTPRequest} =
    {...tf.io, fileSystem, nodeHTTPRequest};

// The constant hides TF.js's namespace, and with it these types.
// eslint-disable-next-line @typescript-eslint/no-namespace
export declare namespace io {
  type IOHandler = tf.io.IOHandler;
  type IOHandlerSync = tf.io.IOHandlerSync;
  type LoadHandler = tf.io.LoadHandler;
  type LoadOptions = tf.io.LoadOptions;
  type ModelArtifacts = tf.io.ModelArtifacts;
  type ModelArtifactsInfo = tf.io.ModelArtifactsInfo;
  type ModelJSON = tf.io.ModelJSON;
  type ModelStoreManager = tf.io.ModelStoreManager;
  type OnProgressCallback = tf.io.OnProgressCallback;
  type RequestDetails = tf.io.RequestDetails;
  type SaveConfig = tf.io.SaveConfig;
  type SaveHandler = tf.io.SaveHandler;
  type SaveResult = tf.io.SaveResult;
  type TrainingConfig = tf.io.TrainingConfig;
  type WeightData = tf.io.WeightData;
  type WeightGroup = tf.io.WeightGroup;
  type WeightsManifestConfig = tf.io.WeightsManifestConfig;
  type WeightsManifestEntry = tf.io.WeightsManifestEntry;
}

export const node = {...images, ...savedModel, summaryFileWriter, tensorBoard};

/** `tfjs-node` is the version of it whose API Pentad has. */
export const version = {...tf.version, 'tfjs-node': '4.22.0'};

export function installNodeSupport(): void {
  installLayersLoader();
  installGraphLoader();
  // Another copy of Pentad has been here.
  if (routesFiles(tf.io)) return;
  tf.registerCallbackConstructor(1, ProgressReporter);
  routeFiles(tf.io);
  serveOtherCopies();
}
