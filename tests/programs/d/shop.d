// Templates, a foreach body, a lambda, a fiber, and threads that keep the collector busy.
module shop;

import core.thread : Fiber, Thread;
import core.time : MonoTimeImpl, ClockType, msecs;

alias CpuTime = MonoTimeImpl!(ClockType.threadCPUTime);

__gshared ulong sink;

pragma(inline, false) void count(T, string label)() {
    for (const end = CpuTime.currTime + 60.msecs; CpuTime.currTime < end;)
        foreach (T i; 0 .. 50_000)
            sink = sink % 999_983 * 17 + i; // the counting line
}

struct Shelf {
    pragma(inline, false) int opApply(scope int delegate(int) visit) {
        return visit(1) | visit(2);
    }
}

pragma(inline, false) void browse() {
    foreach (item; Shelf())
        count!(int, "shelf");
    sink++;
}

pragma(inline, false) void restock() {
    static ubyte[] latest;
    for (const end = CpuTime.currTime + 250.msecs; CpuTime.currTime < end;)
        foreach (i; 0 .. 1000)
            latest = new ubyte[100 + i % 100];
}

void main() {
    browse();
    auto fiber = new Fiber({
        Fiber.yield();
        count!(long, "fiber");
        sink++;
    });
    fiber.call();
    fiber.call();

    auto helper = new Thread(&restock).start();
    restock();
    helper.join();
    try
        throw new Exception("closing");
    catch (Exception)
        sink++;
}
