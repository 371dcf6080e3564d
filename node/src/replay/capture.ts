// Runs a function once and repeats its fused plan from then on. node/native/captures.cc is the other side.
import {clone, engine, keep, Tensor, util, Variable} from '@tensorflow/tfjs';

import {addonAs} from '../addon';
import {Draw, Observer, PentadBackend} from '../backend';
import {activeObserver, receiveTensors} from '../bridge';
import {ENGINE} from '../internals';
import {message, Reply} from '../message';
import {replaceMethod} from '../replace';
import {Storage} from '../storage';
import {assignUnverified, verify} from '../variables';
import {ConstantHolder, watchConstants} from './constants';

/** The addon's side of a recording. */
type NativeRecording = {readonly brand: unique symbol};

const addon = addonAs<{
  capture(call: (reply: Reply) => void, cleanUp: () => void, keep: (native: NativeRecording) => void): Reply;
  replay(native: NativeRecording): Reply|null;
  dropRecording(native: NativeRecording): void;
}>();

type TensorFunction = (tensors: Tensor[]) => Tensor[];

/** What a plan takes on each call besides the function's arguments. All else that it uses is a constant. */
export interface HiddenInputs {
  variables: Variable[];
  draws: Draw[];
}

function sendTensors(backend: PentadBackend, tensors: Tensor[]): void {
  for (const tensor of tensors) backend.storageOf(tensor.dataId);
  message.start().number(tensors.length);
  for (const {dataId, shape} of tensors) message.tensor((dataId as Storage).handle, shape);
}

function sendInputs<Result>(
    backend: PentadBackend, tensors: Tensor[], {variables, draws}: HiddenInputs, call: () => Result): Result {
  const drawn = draws.map(({make}) => make());
  try {
    sendTensors(backend, [...tensors, ...variables, ...drawn]);
    return call();
  } finally {
    for (const tensor of drawn) tensor.dispose();
  }
}

/** A plan's outputs are the function's results, and then the new values of the variables that it assigns. */
function receiveResults(reply: Reply, assigned: Variable[], needsVerifying: boolean): Tensor[] {
  const results = receiveTensors(reply);
  const values = results.splice(results.length - assigned.length);
  try {
    if (needsVerifying) values.forEach(verify);
    values.forEach((value, i) => assignUnverified(assigned[i], value));
    return results;
  } catch (error) {
    for (const result of results) result.dispose();
    throw error;
  } finally {
    for (const value of values) value.dispose();
  }
}

export class Recording implements ConstantHolder {
  readonly constants: Set<Storage>;
  isDropped = false;
  private readonly constantVariables: Array<{variable: Variable, dataId: object}>;
  /** Where each assigned variable is among the hidden ones. */
  private readonly assignedPlaces: number[];
  /** The backend's count of releases when the constants were last found unchanged. */
  private checkedAt = -1;

  /** `used` holds every storage that the function touched. */
  constructor(
      private readonly native: NativeRecording, private readonly hidden: HiddenInputs,
      private readonly assigned: Variable[], used: Set<Storage>) {
    const inputs = new Map(hidden.variables.map((variable, i) => [variable, i]));
    this.assignedPlaces = assigned.map((variable) => inputs.get(variable)!);
    this.constants = new Set([...used].filter((storage) => storage.handle));
    watchConstants(this);
    this.constantVariables = Object.values(engine().registeredVariables)
                                 .filter((variable) => used.has(variable.dataId as Storage) && !inputs.has(variable))
                                 .map((variable) => ({variable, dataId: variable.dataId}));
  }

  /** The variables that the plan holds as constants, and that have been assigned since. */
  changedVariables(): Variable[] {
    const changed = this.constantVariables.filter(({variable, dataId}) => variable.dataId !== dataId);
    return changed.map(({variable}) => variable);
  }

  /**
   * Returns nothing if a constant has changed or an input is gone. If the results are sure to be read, they can report
   * a failure, while the variables keep their values. Otherwise the call must wait to see whether it fails.
   */
  replay(backend: PentadBackend, tensors: Tensor[], areResultsRead: boolean): Tensor[]|undefined {
    if (!this.hasItsConstants(backend) || this.hidden.variables.some(({isDisposed}) => isDisposed)) return undefined;
    const reply = sendInputs(backend, tensors, this.hidden, () => {
      message.list(areResultsRead ? this.assignedPlaces.map((place) => tensors.length + place) : []);
      return addon.replay(this.native);
    });
    return reply === null ? undefined : receiveResults(reply, this.assigned, !areResultsRead);
  }

  drop(): void {
    this.isDropped = true;
    addon.dropRecording(this.native);
  }

  private hasItsConstants({constantReleases}: PentadBackend): boolean {
    if (this.isDropped) return false;
    if (this.checkedAt === constantReleases) return true;
    if (this.changedVariables().length > 0) return false;
    this.checkedAt = constantReleases;
    return true;
  }
}

/** Calls `work`, and tells whether it used Math.random: tensors made from that look like constants. */
function usesMathRandom(work: () => void): boolean {
  const {random} = Math;
  let wasUsed = !Reflect.set(Math, 'random', () => {
    wasUsed = true;
    return random();
  });
  try {
    work();
  } finally {
    Reflect.set(Math, 'random', random);
  }
  return wasUsed;
}

/** One call of a function, watched. */
export class Capture implements Observer {
  readonly used = new Set<Storage>();
  /** Absent if repeating the plan could differ from calling the function again. */
  recording: Recording|undefined;
  /** The hidden inputs that the function turned out to have. If some were not given, another capture may succeed. */
  readonly found: HiddenInputs = {variables: [], draws: []};

  private drawn: Tensor[] = [];
  private isRepeatable = true;
  /** Each variable's storage as the function begins. */
  private readonly initialIds = new Map<Variable, object>();
  /** What variables held before they took the plan's parameters, or were assigned. */
  private readonly displaced = new Map<Variable, Tensor>();
  private readonly kept: Tensor[] = [];
  private hasReturned = false;

  constructor(private readonly backend: PentadBackend, private readonly given: HiddenInputs) {}

  run(tensors: Tensor[], body: TensorFunction): Tensor[] {
    const tensorCount = ENGINE.state.numTensors;
    const record = (native: NativeRecording) => {
      const keptTensors = ENGINE.state.numTensors !== tensorCount + this.given.draws.length ||
          this.kept.some((tensor) => !tensor.isDisposed);
      if (keptTensors || !this.isRepeatable) addon.dropRecording(native);
      else this.recording = new Recording(native, this.given, this.found.variables, this.used);
    };
    const call = (reply: Reply) => this.call(reply, tensors.length, body);
    const cleanUp = () => this.cleanUp();
    try {
      const reply = sendInputs(this.backend, tensors, this.given, () => addon.capture(call, cleanUp, record));
      return receiveResults(reply, this.found.variables, true);
    } finally {
      cleanUp();
    }
  }

  draw(draw: Draw): Tensor {
    const drawn = this.drawn[this.found.draws.push(draw) - 1];
    if (drawn && util.arraysEqual(drawn.shape, draw.shape)) return clone(drawn);
    this.isRepeatable = false;
    return draw.make();
  }

  willAssign(variable: Variable): void {
    if (!this.displaced.has(variable) && !variable.isDisposed) this.displaced.set(variable, keep(clone(variable)));
  }

  willKeep(tensor: Tensor): void {
    if (!tensor.kept) this.kept.push(tensor);
  }

  private call(reply: Reply, argumentCount: number, body: TensorFunction): void {
    ENGINE.startScope('capture');
    this.backend.observer = this;
    const parameters = receiveTensors(reply);
    const {variables} = this.given;
    this.drawn = parameters.slice(argumentCount + variables.length);
    variables.forEach((variable, i) => {
      this.willAssign(variable);
      assignUnverified(variable, parameters[argumentCount + i]);
    });
    const allVariables = () => Object.values(engine().registeredVariables);
    for (const variable of allVariables()) this.initialIds.set(variable, variable.dataId);
    this.used.clear();

    let results: Tensor[] = [];
    if (usesMathRandom(() => results = body(parameters.slice(0, argumentCount)))) this.isRepeatable = false;
    this.found.variables = allVariables().filter((variable) => this.wasAssigned(variable));
    const given = new Set(variables);
    if (!this.found.variables.every((variable) => given.has(variable))) this.isRepeatable = false;
    sendTensors(this.backend, [...results, ...this.found.variables]);
    this.hasReturned = true;
  }

  private wasAssigned(variable: Variable): boolean {
    return variable.dataId !== this.initialIds.get(variable);
  }

  private cleanUp(): void {
    if (this.backend.observer !== this) return;
    this.backend.observer = undefined;
    for (const [variable, value] of this.displaced) {
      // The new values are among the results, and are assigned again once they have been verified.
      if (!variable.isDisposed && (this.hasReturned || !this.wasAssigned(variable))) assignUnverified(variable, value);
      value.dispose();
    }
    ENGINE.endScope();
  }
}

/** A function that keeps a tensor in place of another leaves their count as it was. */
export function watchKeptTensors(): void {
  replaceMethod(ENGINE, 'keep', 'replay', (original) => (tensor) => {
    activeObserver()?.willKeep(tensor);
    return original.call(ENGINE, tensor);
  });
}
