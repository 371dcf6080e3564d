// Each copy of TF.js registers all of its gradient rules as it loads, over those of Pentad and of the program.
import type {GradConfig} from '@tensorflow/tfjs';

import {GRADIENT_REGISTRY} from '../internals';
import {replaceMethod} from '../replace';

// Every version registers about a hundred rules in one go, between these two.
const FIRST_STOCK_RULE = 'Abs';
const LAST_STOCK_RULE = 'ZerosLike';
const FEWEST_STOCK_RULES = 80;

/** Puts back what such a run has displaced. A rule that a program registers by itself stays. */
export function keepRulesFromLaterCopies(): void {
  const displaced = new Map<string, GradConfig>();
  replaceMethod(GRADIENT_REGISTRY, 'set', 'later copies', (set) => (kernel, rule) => {
    if (kernel === FIRST_STOCK_RULE) displaced.clear();
    displaced.set(kernel, GRADIENT_REGISTRY.get(kernel) ?? rule);
    set.call(GRADIENT_REGISTRY, kernel, rule);
    if (kernel === LAST_STOCK_RULE && displaced.size >= FEWEST_STOCK_RULES) {
      for (const [name, earlier] of displaced) set.call(GRADIENT_REGISTRY, name, earlier);
      displaced.clear();
    }
    return GRADIENT_REGISTRY;
  });
}
