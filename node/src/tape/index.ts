// Closes the holes in TF.js's automatic differentiation.
import {replaceBackpropagation} from './backpropagation';
import {registerBroadcastRules} from './broadcast_rules';
import {unfuseWhereNeeded} from './fused';
import {registerIndexingRules} from './indexing_rules';
import {registerProductRules} from './product_rules';
import {recordForHigherOrders} from './recording';
import {keepRulesFromLaterCopies} from './registry';
import {registerSpecDemands} from './spec_demands';
import {registerWindowRules} from './window_rules';

export function completeTape(): void {
  recordForHigherOrders();
  replaceBackpropagation();
  unfuseWhereNeeded();
  registerBroadcastRules();
  registerIndexingRules();
  registerProductRules();
  registerWindowRules();
  registerSpecDemands();
  keepRulesFromLaterCopies();
}
