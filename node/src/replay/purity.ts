// Whether a layers model runs only code that is known to depend on nothing but its inputs and weights.
import {layers, serialization} from '@tensorflow/tfjs';

import {replaceMethod} from '../replace';

/** A model, layer, cell, activation or regularizer, as far as replay cares. */
interface Part {
  call?: unknown;
  stateful?: boolean;
  activation?: Part;
  _callHook?: unknown;
  _losses?: unknown[];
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
      (inner) => inner instanceof serialization.Serializable && ('call' in inner || keys.test(key))));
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

/** Counts the hooks and losses given to any layer, so that a model looks for its own only after one has been. */
let layerEdits = 0;

export function watchLayerEdits(): void {
  for (const name of ['setCallHook', 'clearCallHook', 'addLoss'] as const) {
    replaceMethod(layers.Layer.prototype, name, 'replay', (edit) => function(this: layers.Layer, ...call: never[]) {
      layerEdits++;
      Reflect.apply(edit, this, call);
    });
  }
}

const hooksAndLossesOf = (parts: Part[]) => parts.flatMap((part) => [part._callHook, part._losses?.length]);

/** Notices what users change in a model that they have already run. Each call of the model pays for that. */
export class Inspection {
  readonly isPure: boolean;
  private readonly parts: Part[];
  private readonly calls: Array<{part: Part, call: unknown}>;
  private readonly activations: Array<{part: Part, activation?: Part}>;
  private readonly hooksAndLosses: unknown[];
  private layerEditsSeen = layerEdits;

  constructor(model: object) {
    const parts = this.parts = collectParts(model);
    this.isPure = parts.every((part) => isStock(part) && !part.stateful && !part._callHook && hasOnlyStockLosses(part));
    this.calls = parts.filter((part) => 'call' in part).map((part) => ({part, call: part.call}));
    const activated = parts.filter((part) => 'activation' in part);
    this.activations = activated.map((part) => ({part, activation: part.activation}));
    this.hooksAndLosses = hooksAndLossesOf(parts);
  }

  isCurrent(): boolean {
    if (this.layerEditsSeen !== layerEdits) {
      if (hooksAndLossesOf(this.parts).some((value, i) => value !== this.hooksAndLosses[i])) return false;
      this.layerEditsSeen = layerEdits;
    }
    return this.calls.every(({part, call}) => part.call === call) &&
        this.activations.every(({part, activation}) => part.activation === activation);
  }
}
