"use strict";

function steps(start) {
    let count = 0;
    for (let n = start; n > 1; count++) n = n % 2 ? 3 * n + 1 : n / 2;
    return count;
}

const lengths = Array.from({ length: 300000 }, (_, index) => steps(index));
console.log(lengths.reduce((a, b) => Math.max(a, b)));
