// The one place where TF.js's methods and exports are replaced, for what its registries cannot reach.
// TF.js's files are never edited.
import {createRequire} from 'node:module';

type Owner = Record<PropertyKey, unknown>;

/** Shared by all copies of Pentad in a process, so that only the first one makes each replacement. */
const REPLACED = Symbol.for('pentad.replaced');

const requireFromTfjs = createRequire(require.resolve('@tensorflow/tfjs'));

/** The exports of the copy of a TF.js package that `@tensorflow/tfjs` itself uses and forwards to. */
function tfjsPackage(name: 'core'|'layers'|'converter'): Owner {
  return requireFromTfjs(`@tensorflow/tfjs-${name}`);
}

/**
 * Replaces `owner[name]` with what `wrap` makes of it. `purpose` tells apart replacements of one property;
 * a second one with the same purpose does nothing.
 */
export function replaceMethod<T extends object, K extends keyof T>(
    owner: T, name: K, purpose: string, wrap: (original: T[K]) => T[K]): void {
  if (owner[name] == null) throw new Error(`pentad: this version of TF.js has no ${String(name)}`);
  if (!Object.hasOwn(owner, REPLACED)) Object.defineProperty(owner, REPLACED, {value: new Set()});
  const done = (owner as Owner)[REPLACED] as Set<string>;
  const key = `${String(name)}: ${purpose}`;
  if (done.has(key)) return;
  done.add(key);
  const {enumerable = false} = Object.getOwnPropertyDescriptor(owner, name) ?? {};
  Object.defineProperty(owner, name, {value: wrap(owner[name]), enumerable, writable: true, configurable: true});
}

type Tfjs = typeof import('@tensorflow/tfjs');

/** Replaces an export of TF.js, as seen through Pentad, `@tensorflow/tfjs` and the package that defines it. */
export function replaceExport<K extends keyof Tfjs>(
    name: K, purpose: string, wrap: (original: Tfjs[K]) => Tfjs[K]): void {
  const packages = (['core', 'layers', 'converter'] as const).map(tfjsPackage);
  const owner = packages.find((exports) => name in exports) ?? {};
  replaceMethod(owner as Tfjs, name, purpose, wrap);
}
