// Makes Pentad the backend of TF.js.
import {findBackendFactory, registerBackend, setBackend} from '@tensorflow/tfjs';

import {BACKEND_NAME, PentadBackend} from './backend';

const PRIORITY = 3;

export function installBackend(): void {
  // Another copy of Pentad may be here first, and its kernels must keep driving its own handles.
  if (findBackendFactory(BACKEND_NAME) == null) {
    registerBackend(BACKEND_NAME, () => new PentadBackend(), PRIORITY);
  }
  // The backend starts synchronously, so it is active when this returns.
  void setBackend(BACKEND_NAME);
}
