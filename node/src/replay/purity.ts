// Whether a layers model runs only code that is known to depend on nothing but its inputs and weights.
import {layers, LayersModel, serialization} from '@tensorflow/tfjs';

import {replaceMethod} from '../replace';

/** A model, layer, cell, activation or regularizer, as far as replay cares. */
interface Part extends Record<string, unknown> {
  stateful?: boolean;
  _callHook?: unknown;
  _losses?: unknown[];
  getClassName(): string;
}

/** TF.js registers its classes as it loads, and this one last. Any that follow are users' own. */
const LAST_STOCK_CLASS = 'RandomWidth';
const pureClasses = new Set<unknown>();

/** Declares that a class computes only from its inputs and weights, so that models with it may be replayed. */
export function allowClassReplay(pureClass: unknown): void {
  pureClasses.add(pureClass);
}

export function allowStockClasses(): void {
  const {classNameMap} = serialization.SerializationMap.getMap();
  const names = Object.keys(classNameMap);
  for (const name of names.slice(0, names.indexOf(LAST_STOCK_CLASS) + 1)) allowClassReplay(classNameMap[name][0]);
}

/** Whether the object is of an allowed class, with none of that class's methods replaced. */
export function isStock(object: object): boolean {
  const prototype = Object.getPrototypeOf(object);
  const shadowsMethod = ([key, value]: [string, unknown]) => typeof value === 'function' && key in prototype;
  return pureClasses.has(object.constructor) && !Object.entries(object).some(shadowsMethod);
}

function innerParts(part: Part, keys: RegExp): Part[] {
  return Object.entries(part).flatMap(([key, value]) => [value].flat().filter(
      (inner): inner is Part => inner instanceof serialization.Serializable && ('call' in inner || keys.test(key))));
}

function collectParts(model: Part): Part[] {
  const parts = new Set([model]);
  for (const part of parts) innerParts(part, /(activation|regularizer)$/i).forEach((inner) => parts.add(inner));
  return [...parts];
}

/** Each regularizer adds one loss function. Any others are the user's. */
function hasOnlyStockLosses(part: Part): boolean {
  const regularizers = innerParts(part, /regularizer$/i).filter((inner) => !('call' in inner));
  return (part._losses?.length ?? 0) <= regularizers.length;
}

/** Fields that no call depends on: those that only serve to build a layer, and TF.js's own bookkeeping. */
const NOT_A_SETTING = new RegExp([
  '^_|_$|(Initializer|Regularizer|Constraint|Nodes|Spec)$|[dD]ropoutMask$',
  '^(id|name|dtype|batchInputShape|initialWeights|fastWeightInitDuringBuild|keptStates|numConstants)$',
  '^(DEFAULT_.*|img(Height|Width)|(height|width)Factor)$',
].join('|'));

/** A model has no settings beyond its layers'. A ReLU that was made without arguments lacks the field for its one. */
function settingsOf(part: Part): string[] {
  if (part instanceof LayersModel) return [];
  const keys = Object.keys(part).filter((key) => !NOT_A_SETTING.test(key));
  return part.getClassName() === 'ReLU' ? [...keys, 'maxValue'] : keys;
}

/** As an RNN's `dropoutFunc` may be. */
const hasUsersFunction = (part: Part) => settingsOf(part).some((key) => typeof part[key] === 'function');

const isPurePart = (part: Part) =>
  isStock(part) && !part.stateful && !part._callHook && hasOnlyStockLosses(part) && !hasUsersFunction(part);

export function haveSameItems(a: unknown[], b: unknown[]): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) {
    if (!Object.is(a[i], b[i])) return false;
  }
  return true;
}

/** Counts the changes to any part's settings, hooks and losses, so that a model looks at its own only after one. */
let layerEdits = 0;

export function watchLayerEdits(): void {
  for (const name of ['setCallHook', 'clearCallHook', 'addLoss'] as const) {
    replaceMethod(layers.Layer.prototype, name, 'replay', (edit) => function(this: layers.Layer, ...call: never[]) {
      layerEdits++;
      Reflect.apply(edit, this, call);
    });
  }
}

/** Gives the field a setter. To read every setting on every call would cost a deep model tens of microseconds. */
function watchSetting(part: Part, key: string): void {
  if (Object.getOwnPropertyDescriptor(part, key)?.get) return;
  let value = part[key];
  const set = (newValue: unknown) => {
    if (!Object.is(newValue, value)) layerEdits++;
    value = newValue;
  };
  Reflect.defineProperty(part, key, {get: () => value, set, enumerable: true, configurable: true});
}

/** The lists among some values, at any depth. */
function listsIn(values: unknown[]): unknown[][] {
  const lists = new Set(values.filter(Array.isArray));
  for (const list of lists) list.filter(Array.isArray).forEach((inner) => lists.add(inner));
  return [...lists];
}

/** Notices what users change in a model that they have already run. Each call of the model pays for that. */
export class Inspection {
  readonly isPure: boolean;
  private readonly parts: Array<{part: Part, settings: string[]}>;
  private readonly calls: Array<{part: Part, call: unknown}>;
  /** A list, such as the strides, can be changed in place, which no setter sees. */
  private readonly lists: Array<{list: unknown[], items: unknown[]}>;
  private readonly watchedValues: unknown[];
  private layerEditsSeen = layerEdits;

  constructor(model: object) {
    const parts = collectParts(model as Part);
    this.isPure = parts.every(isPurePart);
    // The fields of a user's own class may change on every call.
    this.parts = parts.map((part) => ({part, settings: isStock(part) ? settingsOf(part) : []}));
    for (const {part, settings} of this.parts) settings.forEach((key) => watchSetting(part, key));
    this.watchedValues = this.readWatchedValues();
    this.lists = listsIn(this.watchedValues).map((list) => ({list, items: [...list]}));
    this.calls = parts.filter((part) => 'call' in part).map((part) => ({part, call: part.call}));
  }

  isCurrent(): boolean {
    if (this.layerEditsSeen !== layerEdits) {
      if (!haveSameItems(this.readWatchedValues(), this.watchedValues)) return false;
      this.layerEditsSeen = layerEdits;
    }
    return this.calls.every(({part, call}) => part.call === call) &&
        this.lists.every(({list, items}) => haveSameItems(list, items));
  }

  private readWatchedValues(): unknown[] {
    return this.parts.flatMap(({part, settings}) =>
      [part._callHook, part._losses?.length, ...settings.map((key) => part[key])]);
  }
}
