// Decides, call by call, whether to replay a function, capture it or just call it.
import {Tensor, Variable} from '@tensorflow/tfjs';

import {Draw, PentadBackend} from '../backend';
import {ENGINE, isInstrumented} from '../internals';
import {Capture, Recording} from './capture';

/** A tensor, or a list or plain object of tensors. */
export type Results = Tensor|Tensor[]|Record<string, Tensor>;

type Body<Result> = (tensors: Tensor[]) => Result;
type Assemble = (tensors: Tensor[]) => Results;

/** How many lists of argument shapes one function keeps recordings for. */
const MAX_ENTRIES = 8;
/** A recording that was replayed this often has repaid its capture. */
const REPLAYS_TO_REPAY = 2;
const LONGEST_PAUSE = 1024;

/** Whether calls may be captured or replayed now. A tape, a profiler and an outer capture must see each op. */
export function canReplay(): boolean {
  const backend = ENGINE.backendInstance;
  return backend instanceof PentadBackend && !backend.observer && ENGINE.state.gradientDepth === 0 &&
      !isInstrumented();
}

/** Replay takes live tensors of numbers. For anything else, the function itself knows the right answer or error. */
export function isReplayArgument(value: unknown): value is Tensor {
  return value instanceof Tensor && !value.isDisposed && value.dtype !== 'string';
}

/** Returns the tensors of a result, and a function that puts others in their places. */
function takeApart(results: Results): [Tensor[], Assemble] {
  if (results instanceof Tensor) return [[results], ([tensor]) => tensor];
  const isContainer = typeof results === 'object' && results !== null && !(results instanceof Promise);
  if (!isContainer || !Object.values(results).every((value) => value instanceof Tensor)) {
    throw new Error('compile: the function must return a tensor, or a list or object of tensors');
  }
  if (Array.isArray(results)) return [results, (tensors) => tensors];
  const names = Object.keys(results);
  return [Object.values(results), (tensors) => Object.fromEntries(names.map((name, i) => [name, tensors[i]]))];
}

/** The calls with one list of argument shapes. */
class Entry {
  private recording: Recording|undefined;
  private assemble!: Assemble;
  private draws: Draw[] = [];
  private replays = 0;
  /** Plain calls between captures. It grows while captures are wasted. */
  private pause = 0;
  /** Whether the latest capture gave no recording. */
  hasFailed = false;

  /**
   * `variables` are those that all of the function's plans take as inputs rather than hold as constants.
   * `pauseLeft` calls go by before the next capture.
   */
  constructor(private readonly variables: Set<Variable>, private pauseLeft: number) {}

  get wasReplayed(): boolean {
    return this.replays > 0;
  }

  run(backend: PentadBackend, tensors: Tensor[], body: Body<Results>, areResultsRead: boolean): Results {
    const outputs = this.recording?.replay(backend, tensors, areResultsRead);
    if (outputs) {
      this.replays++;
      return this.assemble(outputs);
    }
    this.retire();
    if (this.pauseLeft === 0) return this.capture(backend, tensors, body);
    this.pauseLeft--;
    return body(tensors);
  }

  retire(): void {
    const {recording} = this;
    if (!recording) return;
    this.recording = undefined;
    recording.drop();
    if (this.replays >= REPLAYS_TO_REPAY) this.pause = 0;
    else this.noteWaste();
    // These change all the time, as when a program trains between its predictions.
    if (this.pause > 1) recording.changedVariables().forEach((variable) => this.variables.add(variable));
  }

  private noteWaste(): void {
    this.pauseLeft = this.pause;
    this.pause = Math.min(2 * this.pause + 1, LONGEST_PAUSE);
  }

  private capture(backend: PentadBackend, tensors: Tensor[], body: Body<Results>): Results {
    for (const variable of this.variables) {
      if (variable.isDisposed) this.variables.delete(variable);
    }
    const capture = new Capture(backend, {variables: [...this.variables], draws: this.draws});
    const outputs = capture.run(tensors, (parameters) => {
      const [results, assemble] = takeApart(body(parameters));
      this.assemble = assemble;
      return results;
    });
    capture.found.variables.forEach((variable) => this.variables.add(variable));
    this.draws = capture.found.draws;
    this.recording = capture.recording;
    this.replays = 0;
    this.hasFailed = !this.recording;
    if (this.hasFailed) this.noteWaste();
    return this.assemble(outputs);
  }
}

/** The recordings of one model or function, the least recently used first. */
export class ReplayCache {
  private readonly entries = new Map<string, Entry>();
  private readonly variables = new Set<Variable>();
  /** Where every call brings a new shape, as with photos of any size, a shape must come twice to be captured. */
  private areShapesFleeting = false;
  private newest: Entry|undefined;
  /** Whether some capture gave no recording. */
  hasFailed = false;

  /** See Recording.replay. */
  constructor(private readonly options = {areResultsRead: false}) {}

  /** Gives what `body(tensors)` would. `variant` stands for all else that it depends on. Needs `canReplay()`. */
  run<Result extends Results>(variant: string, tensors: Tensor[], body: Body<Result>): Result {
    const entry = this.entryFor(keyOf(variant, tensors));
    const results = entry.run(ENGINE.backendInstance as PentadBackend, tensors, body, this.options.areResultsRead);
    this.hasFailed ||= entry.hasFailed;
    return results as Result;
  }

  /** Drops the recordings, and remembers which of them were wasted. */
  invalidate(): void {
    for (const entry of this.entries.values()) entry.retire();
  }

  clear(): void {
    this.invalidate();
    this.entries.clear();
  }

  private entryFor(key: string): Entry {
    const entry = this.entries.get(key) ?? new Entry(this.variables, this.areShapesFleeting ? 1 : 0);
    if (entry === this.newest) return entry;
    this.newest = entry;
    this.entries.delete(key);
    this.entries.set(key, entry);
    if (this.entries.size > MAX_ENTRIES) {
      const [[oldestKey, oldest]] = this.entries;
      this.areShapesFleeting = !oldest.wasReplayed;
      oldest.retire();
      this.entries.delete(oldestKey);
    }
    return entry;
  }
}

function keyOf(variant: string, tensors: Tensor[]): string {
  let key = variant;
  for (const {dtype, shape} of tensors) key += `;${dtype}[${shape.join()}]`;
  return key;
}
