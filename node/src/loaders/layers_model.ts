// Has `loadLayersModel` read models from every version of Keras.
import {io} from '@tensorflow/tfjs';

import {addonAs} from '../addon';
import {replaceExport} from '../replace';
import {registerActivations} from './layers/activations';
import {registerAttention} from './layers/attention';
import {registerConvolutions} from './layers/convolution';
import {registerGru} from './layers/gru';
import {registerNormalizations} from './layers/normalization';
import {registerPointwiseLayers} from './layers/pointwise';
import {registerSpatialLayers} from './layers/spatial';

const addon = addonAs<{normalizeLayersModel(modelJson: string): string}>();

function normalize(artifacts: io.ModelArtifacts): io.ModelArtifacts {
  const weightsManifest = [{weights: artifacts.weightSpecs ?? []}];
  const json = JSON.stringify({modelTopology: artifacts.modelTopology, weightsManifest});
  const model: io.ModelJSON = JSON.parse(addon.normalizeLayersModel(json));
  const weightSpecs = artifacts.weightSpecs && model.weightsManifest[0].weights;
  return {...artifacts, modelTopology: model.modelTopology, weightSpecs};
}

/** Undefined where several routers claim a URL, which TF.js goes on to report. */
function handlerFor(source: string|io.IOHandler, options?: io.LoadOptions): io.IOHandler|undefined {
  if (typeof source !== 'string') return source;
  const handlers = io.getLoadHandlers(source, options);
  if (handlers.length > 1) return undefined;
  return handlers[0] ?? io.http(source, options);
}

export function installLayersLoader(): void {
  registerActivations();
  registerAttention();
  registerConvolutions();
  registerGru();
  registerNormalizations();
  registerPointwiseLayers();
  registerSpatialLayers();

  replaceExport('loadLayersModel', 'normalise', (load) => async (source, options) => {
    const handler = handlerFor(source, options);
    if (handler?.load == null) return load(source, options);
    const artifacts = normalize(await handler.load());
    return load({load: async () => artifacts}, options);
  });
}
