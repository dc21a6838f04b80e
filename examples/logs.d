import std.algorithm, std.array, std.format, std.json, std.range, std.regex, std.stdio;

string[] makeLog(int count) {
    return iota(count)
        .map!(i => format!`{"user": "u%d", "request": "GET /item/%d HTTP/1.1 %d"}`(
                i % 100, i, i % 13 ? 200 : 503))
        .array;
}

int[string] countFailures(string[] lines) {
    int[string] failures;
    foreach (line; lines) {
        auto entry = parseJSON(line);
        auto found = entry["request"].str.matchFirst(regex(`(.*) (.*) (.*) (5\d\d)`));
        if (found)
            failures[entry["user"].str]++;
    }
    return failures;
}

void main() {
    writeln(countFailures(makeLog(200_000)).byValue.sum, " failures");
}
