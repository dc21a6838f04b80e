"""Prints a small trace as an input of fuzz_ring.c. The layouts are those of wire/trace.h."""

import struct
import sys

TRACED, LOG = 0xfd, 0xfe
CACHE, BLOCK, CUT, CALL, COUNTS, OWNER, UNLOAD = range(7)
READS, WRITES = 1, 2
PLAIN, OPTIONAL, RUN, MASKED = range(4)
ENTRY_OWNER, ENTRY_CALLER, ENTRY_THREAD_LOCALS = (2**32 - n for n in (1, 2, 3))
CALLER, CALLEE, CUT_SHORT, CALLS = 1, 18, 35, 36


def words(*numbers: int) -> bytes:
    return struct.pack(f"{len(numbers)}Q", *numbers)


def record(kind: int, word: int, body: bytes = b"") -> bytes:
    body = struct.pack("4I", kind, 1, word, 0) + body
    return bytes([TRACED, 0, 0, 0, 1, len(body)]) + body


def block(word: int, address: int, ending: int, *accesses: tuple[int, int]) -> bytes:
    """Two instructions of three bytes, each with an access of that kind and shape."""
    return record(BLOCK, word, b"".join([
        struct.pack("QQHHI", address, 0, 2, 2, ending), words(address, 0, address + 3, 0),
        *(struct.pack("I4B", 8, index, *access, 0) for index, access in enumerate(accesses)),
        b"\3\3"]))


def entry(word: int, *numbers: int) -> bytes:
    return struct.pack("II", word, 1) + words(0x7000, 0x7010, *numbers)


sys.stdout.buffer.write(b"".join([
    record(CACHE, 0),
    block(CALLER, 0x1000, 1, (READS, RUN), (WRITES, PLAIN)),
    block(CALLEE, 0x2000, 2, (WRITES, MASKED), (READS, OPTIONAL)),
    record(CUT, CUT_SHORT, struct.pack("II", CALLEE, 1)),
    record(CALL, CALLS, struct.pack("IIQ", CALLER, CALLEE, 0x2000)),
    record(COUNTS, CALLER, words(*[1] * 24)),
    record(COUNTS, CUT_SHORT, words(*[1] * 11)),
    record(OWNER, 0, struct.pack("II", 1, 1)),
    record(UNLOAD, 0, words(100)),
    bytes([LOG, 0, 0, 0, 0, 0]),
    entry(ENTRY_OWNER, 1 << 32 | 1),
    entry(ENTRY_THREAD_LOCALS, 0x1000),
    entry(ENTRY_CALLER, 0x3000),
    entry(CALLER, 0x5000, 4, 0x6ff8),
    entry(CALLEE, 0x5000, 0b1011, 0x6ff8),
    entry(CUT_SHORT, 0x5008, 1, 0),
]))
