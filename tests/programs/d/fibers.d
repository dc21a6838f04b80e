// Fibers within fibers, and a collector that one function keeps busy. Old compilers take it too.
module fibers;

import core.stdc.time : clock, CLOCKS_PER_SEC;
import core.thread : Fiber;

__gshared ulong sink;
__gshared Fiber traveller;

void count(T, int ms)() {
    for (auto end = clock() + ms * CLOCKS_PER_SEC / 1000; clock() < end;)
        foreach (T i; 0 .. 100_000)
            sink = sink % 999_983 * 17 + i;
}

void travel() {
    count!(int, 100)();
    Fiber.yield();
    count!(long, 100)();
}

void firstHost() {
    traveller.call();
    sink++;
}

void secondHost() {
    auto outer = new Fiber({
        traveller.call();
        sink++;
    });
    outer.call();
    sink++;
}

struct Shelf {
    int opApply(scope int delegate(int) visit) { return visit(1) | visit(2); }
}

void browse() {
    foreach (item; Shelf())
        count!(uint, 40)();
    sink++;
}

void litter() {
    static ubyte[] latest;
    foreach (i; 0 .. 3_000_000)
        latest = new ubyte[100 + i % 100];
}

void main() {
    traveller = new Fiber(&travel);
    firstHost();
    secondHost();
    browse();
    litter();
    sink++;
}
