// Files and processes for the tests of what replaces tfjs-node.
'use strict';
const {execFile} = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const {promisify} = require('node:util');

const ROOT = path.join(__dirname, '..', '..', '..');

function readFixtures(name) {
  const lines = fs.readFileSync(path.join(ROOT, 'tests', 'fixtures', name), 'utf8').trim().split('\n');
  return lines.map((line) => JSON.parse(line));
}

/** A folder that is removed when the test ends. */
function temporaryFolder(t) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'pentad-')));
  t.after(() => fs.rmSync(folder, {recursive: true, force: true}));
  return folder;
}

const run = promisify(execFile);

/** Calls `main(ROOT, ...args)` in a new process, which must end by itself. Resolves to its stdout and stderr. */
function runInProcess(main, ...args) {
  const script = `(${main})(...${JSON.stringify([ROOT, ...args])})`;
  return run(process.execPath, ['-e', script], {timeout: 120_000});
}

module.exports = {readFixtures, ROOT, run, runInProcess, temporaryFolder};
