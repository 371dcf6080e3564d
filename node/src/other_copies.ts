// Libraries bring their own versions of TF.js. All copies share one engine, and so our backend, but little else.
import {engine, io} from '@tensorflow/tfjs';

import {routeFiles} from './io/file_system';
import {replaceMethod} from './replace';

/** The `io` of each copy that has loaded. */
function copies(): Array<typeof io> {
  const cores = Object.entries(require.cache ?? {}).filter(([file]) => file.endsWith('tf-core.node.js'));
  return cores.flatMap(([, core]) => (core?.loaded ? [core.exports.io] : []));
}

export function serveOtherCopies(): void {
  const shared = engine();
  copies().forEach(routeFiles);
  // A copy that loads later offers its cpu backend to the engine.
  replaceMethod(shared, 'registerBackend', 'route files', (register) => (...args) => {
    copies().forEach(routeFiles);
    return register.apply(shared, args);
  });

  // Each copy makes the names of its layers' weights unique, but only among its own.
  replaceMethod(shared, 'makeVariable', 'unique names', (make) => (value, trainable, name, dtype) => {
    let unused = name;
    if (name?.includes('/') && name in shared.registeredVariables && copies().length > 1) {
      for (let copy = 2; unused! in shared.registeredVariables; copy++) unused = `${name}_copy${copy}`;
    }
    return make.call(shared, value, trainable, unused, dtype);
  });
}
