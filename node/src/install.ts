// Makes Pentad the backend of TF.js.
import {findBackendFactory, registerBackend, setBackend} from '@tensorflow/tfjs';

import {BACKEND_NAME, PentadBackend} from './backend';
import {guardNestedReads} from './heap';
import {ENGINE} from './internals';
import {registerKernels} from './kernels';
import {refuseHugeShapesEarly} from './limits';
import {speedUpNestedArrays} from './nested';
import {trimOverhead} from './overhead';
import {refuseEndlessDraws} from './random';
import {replaceMethod} from './replace';
import {watchKeptTensors} from './replay/capture';
import {replayGraphModels} from './replay/graph_model';
import {replayLayersModels} from './replay/layers_model';
import {suppressNatively} from './suppression';
import {completeTape} from './tape';
import {guardAssignments} from './variables';

const PRIORITY = 3;

/** After a failure TF.js goes on profiling, which would keep a record of every kernel and stop all replay. */
function endFailedProfiles(): void {
  replaceMethod(ENGINE, 'profile', 'failure', (profile) => (work) =>
    profile.call(ENGINE, work).finally(() => ENGINE.state.profiling = false));
}

export function installBackend(): void {
  // Another copy of Pentad may be here first, and its kernels must keep driving its own handles.
  if (findBackendFactory(BACKEND_NAME) == null) {
    registerBackend(BACKEND_NAME, () => new PentadBackend(), PRIORITY);
    registerKernels();
    trimOverhead();
    watchKeptTensors();
    replayGraphModels();
    replayLayersModels();
    suppressNatively();
  }
  guardAssignments();
  endFailedProfiles();
  speedUpNestedArrays();
  guardNestedReads();
  refuseHugeShapesEarly();
  refuseEndlessDraws();
  completeTape();
  // The backend starts synchronously, so it is active when this returns.
  void setBackend(BACKEND_NAME);
}
