// soak.js SECONDS: code that is compiled, surprised and collected, in workers that come and go.
const { Worker, isMainThread, parentPort } = require("worker_threads");

function tour() {
    let total = 0;
    for (let i = 0; i < 10; i++) {
        const step = new Function("x", `return (x * 31 + ${i}) % 1000003;`);
        const kept = [];
        for (let turn = 0; turn < 200000; turn++) {
            total = step(turn < 190000 ? total : String(total));
            kept[turn % 5000] = { total, turn };
        }
    }
    return total;
}

async function soak(seconds) {
    const first = tour();
    for (const end = Date.now() + 1000 * seconds; Date.now() < end;) {
        const theirs = new Promise((resolve) => new Worker(__filename).once("message", resolve));
        if (tour() !== first || await theirs !== first) {
            throw new Error("a result changed");
        }
    }
    console.log(first);
}

if (isMainThread) {
    soak(Number(process.argv[2]));
} else {
    parentPort.postMessage(tour());
}
