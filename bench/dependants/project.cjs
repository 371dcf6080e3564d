// A user's project, in which Pentad's tarball stands in for tfjs-node.
'use strict';
const {execFileSync} = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const ROOT = path.join(__dirname, '..', '..');

const outputOf = (cwd, program, ...args) => execFileSync(program, args, {cwd, encoding: 'utf8', stdio: 'pipe'});
const npm = (cwd, ...args) => outputOf(cwd, 'npm', ...args, '--no-audit', '--no-fund');

/** Packs what is built now. Returns npm's description of the tarball, with its `path`. */
function pack(folder) {
  // Some versions of npm run `prepare` whatever they are told, so this packs a copy that has none.
  const copy = path.join(folder, 'package');
  const manifest = {...require(path.join(ROOT, 'package.json')), scripts: {}};
  for (const part of [...manifest.files, 'LICENSE']) {
    fs.cpSync(path.join(ROOT, part), path.join(copy, part), {recursive: true});
  }
  fs.writeFileSync(path.join(copy, 'package.json'), JSON.stringify(manifest));
  const [tarball] = JSON.parse(npm(copy, 'pack', '--json', '--pack-destination', folder));
  return {...tarball, path: path.join(folder, tarball.filename)};
}

function createProject(folder, tarball, libraries, overrides = {}) {
  fs.mkdirSync(folder, {recursive: true});
  fs.copyFileSync(path.join(__dirname, 'jobs.cjs'), path.join(folder, 'jobs.cjs'));
  fs.writeFileSync(path.join(folder, 'package.json'), JSON.stringify({
    dependencies: {'@tensorflow/tfjs-node': `file:${tarball}`, ...libraries},
    overrides: {'@tensorflow/tfjs-node': '$@tensorflow/tfjs-node', ...overrides},
  }));
  npm(folder, 'install', '--prefer-offline');
}

function runJob(folder, job, style, node = process.execPath) {
  return JSON.parse(outputOf(folder, node, 'jobs.cjs', job, style).trim().split('\n').at(-1));
}

/** The largest difference between two results, which is NaN if they differ in form. */
function difference(a, b) {
  if (!Array.isArray(a) || !Array.isArray(b)) return Math.abs(a - b);
  return a.length === b.length ? Math.max(0, ...a.map((each, i) => difference(each, b[i]))) : NaN;
}

module.exports = {createProject, difference, pack, runJob};
