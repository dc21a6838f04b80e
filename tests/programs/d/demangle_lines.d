// Prints each line of its input, a tab, and what druntime demangles it to.
import core.demangle : demangle;
import std.stdio : stdin, writeln;

void main() {
    foreach (symbol; stdin.byLine)
        writeln(symbol, "\t", demangle(symbol));
}
