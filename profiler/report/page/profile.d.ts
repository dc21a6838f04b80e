// The data that page.c writes into the page. Numbers that refer to other things are indexes.

interface ProfileData {
    run: Run;
    /** On a page that shows a change. */
    before?: Run;
    showPlumbing: boolean;
    layers: string[];
    files: SourceFile[];
    functions: Func[];
    frames: Frame[];
    /** Pairs: how far back the caller's stack is, and a frame. Stack 0 is the empty one. */
    stacks: number[];
}

interface Run {
    command: string;
    filter: string;
    warnings: string[];
    durationUs: number;
    sliceUs: number;
    threads: Thread[];
}

interface Thread {
    name: string;
    tid: number;
    program: string;
    pid: number;
    /** The same for all threads of one program in one process. */
    process: number;
    /** Fours: slices since the previous cell, a stack, microseconds, and samples. */
    cells: number[];
}

interface SourceFile {
    path: string;
    text: string;
    remark: string;
}

interface Func {
    name: string;
    signature: string;
    layer: number;
    where: string;
}

interface Frame {
    func: number;
    /** -1 if it is not known. */
    file: number;
    line: number;
    plumbing: boolean;
}
