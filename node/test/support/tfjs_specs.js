// Runs the backend specs that ship in @tensorflow/tfjs-core on Pentad, and prints the outcome as JSON.
//
//   node tfjs_specs.js [REGEX]
'use strict';
const Module = require('node:module');
const path = require('node:path');
const esbuild = require('esbuild');
const Jasmine = require('jasmine');

/** The specs are ES modules that import tfjs-core's own files, so they are bundled together with those. */
function bundleSpecs() {
  const contents = `
    import './public/chained_ops/register_all_chained_ops';
    import './register_all_gradients';
    export * as core from './index';
    export {setTestEnvs} from './jasmine_util';
    export const loadSpecs = () => require('./tests');`;
  const resolveDir = path.dirname(require.resolve('@tensorflow/tfjs-core'));
  const {outputFiles: [{text}]} = esbuild.buildSync({
    stdin: {contents, resolveDir}, bundle: true, platform: 'node', ignoreAnnotations: true, write: false,
    logLevel: 'error',
  });
  const bundle = {exports: {}};
  new Function('module', 'require', text)(bundle, require);
  return bundle.exports;
}

/** Makes the bundled tfjs-core the one that Pentad and the rest of TF.js get. */
function substituteCore(core) {
  // TF.js's published backends are ES5, and call their base class without `new`.
  const KernelBackend = new Proxy(core.KernelBackend, {
    apply: (base, self, parameters) => Reflect.construct(base, parameters, self.constructor),
  });
  const file = require.resolve('@tensorflow/tfjs-core');
  const exports = Object.defineProperty({...core, KernelBackend}, '__esModule', {value: true});
  require.cache[file] = Object.assign(new Module(file), {exports, loaded: true});
}

/** Loads Pentad, which must not be loaded yet, and gives it to `prepare`. Resolves to the outcome. */
async function runSpecs(pattern = '', prepare = () => {}) {
  const jasmine = new Jasmine();
  const {core, loadSpecs, setTestEnvs} = bundleSpecs();
  substituteCore(core);
  const tf = require('../../..');
  prepare(tf);
  const backendName = tf.getBackend();
  setTestEnvs([{name: backendName, backendName, flags: {}, isDataSync: true}]);

  const outcome = {backendName, passed: 0, failures: []};
  const noteFailure = ({status, fullName, failedExpectations}) => {
    if (status === 'failed') outcome.failures.push(`${fullName}: ${failedExpectations[0].message.slice(0, 300)}`);
  };
  jasmine.exitOnCompletion = false;
  jasmine.clearReporters();
  jasmine.addReporter({
    specDone: (spec) => (spec.status === 'passed' ? outcome.passed++ : noteFailure(spec)),
    suiteDone: noteFailure,
  });
  const filter = new RegExp(pattern);
  jasmine.env.configure({random: false, specFilter: (spec) => filter.test(spec.getFullName())});
  loadSpecs();

  console.log = console.warn = () => {};
  await jasmine.execute();
  return outcome;
}

if (require.main === module) {
  runSpecs(process.argv[2]).then((outcome) => process.stdout.write(`${JSON.stringify(outcome, null, 2)}\n`));
}

module.exports = {runSpecs};
