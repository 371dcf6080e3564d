import js from '@eslint/js';
import typescript from 'typescript-eslint';

const NODE_GLOBALS = [
  '__dirname', '__filename', 'Buffer', 'clearInterval', 'clearTimeout', 'console', 'fetch', 'module',
  'performance', 'process', 'require', 'setImmediate', 'setInterval', 'setTimeout', 'structuredClone',
  'TextDecoder', 'TextEncoder', 'URL',
];

export default typescript.config(
  {ignores: ['build*/', 'node/dist/', '.cache/']},
  js.configs.recommended,
  {files: ['**/*.ts'], extends: [typescript.configs.recommended]},
  {
    languageOptions: {globals: Object.fromEntries(NODE_GLOBALS.map((name) => [name, 'readonly']))},
    rules: {'eqeqeq': ['error', 'smart'], 'max-len': ['error', 120], 'prefer-const': 'error'},
  },
);
