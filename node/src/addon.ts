// Loads the native addon. Each module declares the functions that it calls, through `addonAs`.
import {existsSync} from 'node:fs';
import {join} from 'node:path';

function load(): unknown {
  const platform = `${process.platform}-${process.arch}`;
  const root = join(__dirname, '..', '..');
  const file = join(root, 'prebuilds', platform, 'pentad.node');
  if (!existsSync(file)) {
    throw new Error(`pentad: this package has no binary for ${platform}. To build one, run scripts/build in a ` +
        'checkout of Pentad, or install Pentad from its git address, which builds from source.');
  }
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return require(file);
}

const addon = load();

/** The addon, typed as the functions of one file in node/native. */
export function addonAs<Functions>(): Functions {
  return addon as Functions;
}
