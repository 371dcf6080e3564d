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

/** The source of `main(ROOT, ...args)`, for another process or a worker. */
const scriptOf = (main, ...args) => `(${main})(...${JSON.stringify([ROOT, ...args])})`;

/** Runs such a script in a new process, which must end by itself. Resolves to its stdout and stderr. */
function runInProcess(main, ...args) {
  return run(process.execPath, ['-e', scriptOf(main, ...args)], {timeout: 120_000});
}

module.exports = {readFixtures, ROOT, run, runInProcess, scriptOf, temporaryFolder};
