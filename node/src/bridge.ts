// For addon functions other than kernels: passes TF.js tensors in and out, whichever backend is active.
import {backend, engine, Tensor, TypedArray} from '@tensorflow/tfjs';

import {Observer, PentadBackend} from './backend';
import {ENGINE} from './internals';
import {message, Reply} from './message';
import {free, readSync, Storage, takeTensors, Values, write} from './storage';

/** The active backend if it is this copy's. Another copy of Pentad has handles of its own. */
export function activeBackend(): PentadBackend|undefined {
  const active = backend();
  return active instanceof PentadBackend ? active : undefined;
}

/** What is watching the function that is being captured, if one is. */
export function activeObserver(): Observer|undefined {
  const active = ENGINE.backendInstance;
  return active instanceof PentadBackend ? active.observer : undefined;
}

/** The tensors that an addon function returned with `Addon::reply`. */
export function receiveTensors(reply: Reply): Tensor[] {
  const infos = takeTensors(reply);
  // The reply has overwritten any message that was being written.
  message.start();
  const own = ENGINE.backendInstance;
  if (own instanceof PentadBackend) return infos.map((info) => ENGINE.makeTensorFromTensorInfo(info, own));
  try {
    return infos.map(({dataId, shape, dtype}) =>
      engine().makeTensor(readSync(dataId as Storage) as TypedArray, shape, dtype));
  } finally {
    for (const {dataId} of infos) free(dataId as Storage);
  }
}

/** Calls an addon function that gets `tensor` with `Addon::message().tensor()`. */
export function sendTensor<Result>(tensor: Tensor, call: () => Result): Result {
  tensor.throwIfDisposed();
  const own = activeBackend()?.storageOf(tensor.dataId);
  const storage = own ?? write(engine().readSync(tensor.dataId) as Values, tensor.shape, tensor.dtype);
  try {
    message.start().tensor(storage.handle, tensor.shape);
    return call();
  } finally {
    if (!own) free(storage);
  }
}
