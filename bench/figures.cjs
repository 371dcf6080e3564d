// What the benchmarks do with their measurements.
'use strict';

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Prints a claim with its verdict. One that does not hold fails the process. */
function judge(holds, claim) {
  console.log(`${holds ? 'ok  ' : 'FAIL'} ${claim}`);
  if (!holds) process.exitCode = 1;
}

module.exports = {judge, median};
