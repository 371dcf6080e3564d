// Loads the native addon. Each module declares the functions that it calls, through `addonAs`.
import {existsSync} from 'node:fs';
import {join} from 'node:path';

const HOW_TO_BUILD = 'To build one, run `npm pack` in a checkout of Pentad and install the tarball, ' +
    'or install Pentad from its git address, which builds from source.';

/** Tools that trace a program's files for deployment see this path, and take the libraries in it too. */
const PREBUILDS = join(__dirname, '..', '..', 'prebuilds');

function load(): unknown {
  const platform = `${process.platform}-${process.arch}`;
  const file = join(PREBUILDS, platform, 'pentad.node');
  if (!existsSync(file)) throw new Error(`pentad: this package has no binary for ${platform}. ${HOW_TO_BUILD}`);
  try {
    // `require` would give a reloaded copy of this package the same instance, and so the first copy's handles.
    const instance = {exports: {}};
    process.dlopen(instance, file);
    return instance.exports;
  } catch (cause) {
    const reason = (cause as Error).message;
    throw new Error(`pentad: the binary for ${platform} does not load here (${reason}). ${HOW_TO_BUILD}`, {cause});
  }
}

const addon = load();

/** The addon, typed as the functions of one file in node/native. */
export function addonAs<Functions>(): Functions {
  return addon as Functions;
}
