// Reads files that may come from anywhere, with errors that name them.
import {Stats} from 'node:fs';
import {open, readFile, stat} from 'node:fs/promises';

/** The most that one read may ask for. */
const MAX_READ_BYTES = 2 ** 30;

// As in the C++ library. JSON.parse ends the process if its result does not fit in the heap.
const MAX_JSON_BYTES = 2 ** 28;
const MAX_JSON_VALUES = 16_000_000;
const BEFORE_A_VALUE = [...',[{'].map((letter) => letter.charCodeAt(0));

export async function statOf(role: string, path: string): Promise<Stats> {
  try {
    return await stat(path);
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'ENOENT') throw cause;
    throw new Error(`${role} ${path} does not exist: loading failed`, {cause});
  }
}

/** Reading a pipe or a device might never end. */
export async function statOfFile(role: string, path: string): Promise<Stats> {
  const stats = await statOf(role, path);
  if (!stats.isFile()) throw new Error(`${role} ${path} is not a file: loading failed`);
  return stats;
}

/** Punctuation inside strings counts too, and no real model is near enough to the limit for that to matter. */
function hasTooManyValues(json: Uint8Array): boolean {
  if (json.length <= MAX_JSON_VALUES) return false;
  const [comma, bracket, brace] = BEFORE_A_VALUE;
  let count = 0;
  for (let i = 0; i < json.length && count <= MAX_JSON_VALUES; i++) {
    if (json[i] === comma || json[i] === bracket || json[i] === brace) count++;
  }
  return count > MAX_JSON_VALUES;
}

export async function readJson(path: string): Promise<unknown> {
  if ((await stat(path)).size > MAX_JSON_BYTES) throw new Error(`${path} is past the limit of ${MAX_JSON_BYTES} bytes`);
  const bytes = await readFile(path);
  if (hasTooManyValues(bytes)) throw new Error(`${path} is past the limit of ${MAX_JSON_VALUES} values`);
  // Windows's tools save UTF-16. TextDecoder drops either kind of byte-order mark.
  const text = new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`${path} is not valid JSON: ${(cause as Error).message}`, {cause});
  }
}

/** Fills `target` from the start of a file. */
export async function readInto(path: string, target: Uint8Array): Promise<void> {
  const file = await open(path);
  try {
    for (let done = 0; done < target.length;) {
      const {bytesRead} = await file.read(target, done, Math.min(target.length - done, MAX_READ_BYTES));
      if (bytesRead === 0) throw new Error(`Weight file ${path} shrank while it was being read`);
      done += bytesRead;
    }
  } finally {
    await file.close();
  }
}
