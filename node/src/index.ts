// All of TF.js, on Pentad's engine.
import {installBackend} from './install';
import {installNodeSupport} from './tfjs_node';

export * from '@tensorflow/tfjs';
export * as pentad from './pentad';
export {io, node, version} from './tfjs_node';

installBackend();
installNodeSupport();
