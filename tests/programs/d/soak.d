// soak SECONDS: collections, fibers, exceptions and short threads, all at once.
module soak;

import core.memory : GC;
import core.thread : Fiber, Thread;
import core.time : MonoTime, seconds;
import std.algorithm : filter, map, sum;
import std.concurrency : Generator, yield;
import std.conv : to;
import std.exception : enforce;
import std.stdio : writeln;

class Node {
    Node left, right;

    this(int depth) {
        if (depth) {
            left = new Node(depth - 1);
            right = new Node(depth - 1);
        }
    }

    long count() { return left ? 1 + left.count + right.count : 1; }
}

long grow() {
    long total;
    foreach (i; 0 .. 20)
        total += new Node(12).count;
    return total;
}

long generate() {
    auto numbers = new Generator!string({
        foreach (i; 0 .. 20_000)
            yield(i.to!string);
    });
    return numbers.filter!(text => text[0] != '7').map!(text => text.to!long).sum;
}

void fail(int depth) {
    if (!depth)
        throw new Exception("on purpose");
    scope (exit) Fiber.yield();
    fail(depth - 1);
}

long recover() {
    long caught;
    foreach (i; 0 .. 100) {
        auto fiber = new Fiber(delegate { fail(5); }, 1 << 16);
        while (fiber.state != Fiber.State.TERM)
            caught += fiber.call(Fiber.Rethrow.no) !is null;
    }
    return caught;
}

class Worker : Thread {
    long result;

    this() { super({ result = grow() + generate() + recover(); }); }
}

long tour() {
    Worker[4] workers;
    foreach (ref worker; workers)
        (worker = new Worker).start();
    long total = generate();
    foreach (worker; workers) {
        worker.join();
        total += worker.result;
    }
    GC.collect();
    GC.minimize();
    return total;
}

void main(string[] arguments) {
    immutable end = MonoTime.currTime + arguments[1].to!int.seconds, first = tour();
    while (MonoTime.currTime < end)
        enforce(tour() == first, "a result changed");
    writeln(first);
}
