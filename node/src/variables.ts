// Keeps what training and stateful layers have learned from being replaced by a result that fails.
import {engine, RNN, serialization, Tensor, Variable} from '@tensorflow/tfjs';

import {addonAs} from './addon';
import {activeObserver} from './bridge';
import {Handle} from './message';
import {replaceMethod} from './replace';
import {isLive, Storage} from './storage';

const addon = addonAs<{verify(handle: Handle): void}>();

/** Throws what a read would, as far as that can be foreseen. Anything but a live tensor is left to TF.js. */
export function verify(value: unknown): void {
  const storage = value instanceof Tensor ? value.dataId as Storage : undefined;
  if (storage && isLive(storage)) addon.verify(storage.handle);
}

const {assign} = Variable.prototype;

export function assignUnverified(variable: Variable, value: Tensor): void {
  assign.call(variable, value);
}

function guardVariables(prototype: Variable): void {
  replaceMethod(prototype, 'assign', 'guard', (original) => function(this: Variable, value) {
    // TF.js releases the old value before it takes the new one, which loses it if they are the same.
    if (value === this) return;
    const observer = activeObserver();
    if (observer) observer.willAssign(this);
    else verify(value);
    original.call(this, value);
  });
}

export function guardAssignments(): void {
  guardVariables(Variable.prototype);
  // The engine's variables are of the class of whichever copy of TF.js loaded first.
  replaceMethod(engine(), 'makeVariable', 'guard', (makeVariable) => (...call) => {
    const variable = makeVariable.apply(engine(), call);
    guardVariables(Object.getPrototypeOf(variable));
    return variable;
  });
  // TF.js does not export the base of its convolutional RNNs.
  const [ConvLstm] = serialization.SerializationMap.getMap().classNameMap.ConvLSTM2D;
  for (const prototype of [RNN.prototype, Object.getPrototypeOf(ConvLstm.prototype) as RNN]) {
    replaceMethod(prototype, 'resetStates', 'guard', (original) => function(this: RNN, states, training) {
      [states].flat().forEach(verify);
      original.call(this, states, training);
    });
  }
}
