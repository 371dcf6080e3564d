// `require('pentad/gpu')`: the same as 'pentad', on a GPU. It throws where there is none.
import {setDevice} from './engine';

export * from './index';

// PENTAD_DEVICE may say which GPU, but not that there is to be none.
const named = process.env.PENTAD_DEVICE;
setDevice(named?.startsWith('gpu:') ? named : 'gpu');
