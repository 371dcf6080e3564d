// The folder that install-peers filled. RACE_PEERS names it, if it is not the default.
'use strict';
const path = require('node:path');

const PEERS = path.resolve(process.env.RACE_PEERS ?? path.join(__dirname, '..', '..', '.cache', 'peers'));

const peerFile = (...parts) => path.join(PEERS, 'node_modules', ...parts);
const requirePeer = (...parts) => require(peerFile(...parts));

async function loadWasmTfjs() {
  const tf = requirePeer('@tensorflow/tfjs');
  requirePeer('@tensorflow/tfjs-backend-wasm');
  if (!await tf.setBackend('wasm')) throw new Error('the wasm backend did not start');
  return tf;
}

module.exports = {loadWasmTfjs, peerFile, PEERS, requirePeer};
