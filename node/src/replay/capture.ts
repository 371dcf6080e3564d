// Runs a function once and repeats its fused plan from then on. node/native/captures.cc is the other side.
import {engine, Tensor, Variable} from '@tensorflow/tfjs';

import {addonAs} from '../addon';
import {Observation, PentadBackend} from '../backend';
import {receiveTensors} from '../bridge';
import {ENGINE} from '../internals';
import {message, Reply} from '../message';
import {Storage} from '../storage';

/** The addon's side of a recording. */
type NativeRecording = {readonly brand: unique symbol};

const addon = addonAs<{
  capture(call: (reply: Reply) => void, cleanUp: () => void, keep: (native: NativeRecording) => void): Reply;
  replay(native: NativeRecording): Reply|null;
  dropRecording(native: NativeRecording): void;
}>();

type TensorFunction = (tensors: Tensor[]) => Tensor[];

function sendTensors(backend: PentadBackend, tensors: Tensor[]): void {
  for (const tensor of tensors) backend.storageOf(tensor.dataId);
  message.start().number(tensors.length);
  for (const {dataId, shape} of tensors) message.tensor((dataId as Storage).handle, shape);
}

export class Recording {
  /** The tensors from outside that the function used, which the plan holds as constants. */
  private readonly constants: Storage[];
  private readonly variables: Array<{variable: Variable, dataId: object}>;

  constructor(private readonly native: NativeRecording, used: Set<Storage>) {
    this.constants = [...used].filter((storage) => storage.handle);
    this.variables = Object.values(engine().registeredVariables)
                         .filter(({dataId}) => used.has(dataId as Storage))
                         .map((variable) => ({variable, dataId: variable.dataId}));
  }

  /** Returns nothing if a constant has changed or is gone. */
  replay(backend: PentadBackend, tensors: Tensor[]): Tensor[]|undefined {
    const isCurrent = this.constants.every((storage) => storage.handle) &&
        this.variables.every(({variable, dataId}) => variable.dataId === dataId);
    if (!isCurrent) return undefined;
    sendTensors(backend, tensors);
    const reply = addon.replay(this.native);
    return reply === null ? undefined : receiveTensors(reply);
  }

  drop(): void {
    addon.dropRecording(this.native);
  }
}

/** Calls `work`, and tells whether it drew random numbers: tensors made from those look like constants. */
function drawsRandomNumbers(work: () => void): boolean {
  const {random} = Math;
  let drew = !Reflect.set(Math, 'random', () => {
    drew = true;
    return random();
  });
  try {
    work();
  } finally {
    Reflect.set(Math, 'random', random);
  }
  return drew;
}

/** Calls `body`. There is no recording if repeating its plan could differ from calling it again. */
export function capture(
    backend: PentadBackend, tensors: Tensor[], body: TensorFunction): {outputs: Tensor[], recording?: Recording} {
  const observation: Observation = {used: new Set(), assignedVariable: false};
  const tensorCount = ENGINE.state.numTensors;
  let isRepeatable = false;
  let recording: Recording|undefined;

  const call = (reply: Reply) => {
    const parameters = receiveTensors(reply);
    backend.observation = observation;
    isRepeatable = !drawsRandomNumbers(() => sendTensors(backend, body(parameters)));
  };
  let isScopeOpen = true;
  const cleanUp = () => {
    backend.observation = undefined;
    if (isScopeOpen) ENGINE.endScope();
    isScopeOpen = false;
  };
  const keep = (native: NativeRecording) => {
    const hadEffects = observation.assignedVariable || ENGINE.state.numTensors !== tensorCount;
    if (isRepeatable && !hadEffects) recording = new Recording(native, observation.used);
    else addon.dropRecording(native);
  };

  ENGINE.startScope('capture');
  try {
    sendTensors(backend, tensors);
    return {outputs: receiveTensors(addon.capture(call, cleanUp, keep)), recording};
  } finally {
    cleanUp();
  }
}
