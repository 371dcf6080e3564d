// `tf.pentad`: what Pentad offers beyond TF.js and tfjs-node.
export * from './engine';
export * from './image_limit';
export {compile} from './replay/compile';
export type {Compiled} from './replay/compile';
