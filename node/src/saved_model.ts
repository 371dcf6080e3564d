// tfjs-node runs SavedModels by handing them to TensorFlow, which Pentad does not contain.
import type {InferenceModel, MetaGraph} from '@tensorflow/tfjs';

function unsupported(op: string, path = 'SAVED_MODEL_DIR'): Error {
  return new Error(
      `${op}: Pentad does not run TensorFlow's SavedModel format. Convert the model once with\n` +
      '  pip install tensorflowjs\n' +
      `  tensorflowjs_converter --input_format=tf_saved_model ${path} OUTPUT_DIR\n` +
      'and load it with tf.loadGraphModel(\'file://OUTPUT_DIR/model.json\').');
}

type LoadSavedModel =
    (path: string, tags?: string[], signature?: string) => Promise<InferenceModel&{dispose(): void}>;

/** Rejects, saying how to convert the model. */
export const loadSavedModel: LoadSavedModel = (path) => Promise.reject(unsupported('loadSavedModel', path));

/** Rejects, saying how to convert the model. */
export function getMetaGraphsFromSavedModel(path: string): Promise<MetaGraph[]> {
  return Promise.reject(unsupported('getMetaGraphsFromSavedModel', path));
}

/** Throws, saying how to convert a model. */
export function getNumOfSavedModels(): number {
  throw unsupported('getNumOfSavedModels');
}
