// All of TF.js, on Pentad's engine.
import {installBackend} from './install';

export * from '@tensorflow/tfjs';
export * as pentad from './pentad';

installBackend();
