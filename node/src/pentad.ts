// `tf.pentad`: what Pentad offers beyond TF.js and tfjs-node.
export * from './engine';
