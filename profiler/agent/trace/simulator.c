#include "agent/trace/simulator.h"

#include "wire/system_x86_64.h"

#include <sys/mman.h>

enum { NO_INSTRUCTION = 0xff, COSTS_PER_INSTRUCTION = TRACE_EVENTS - 1 };

struct level {
    uint64_t *lines; /* set after set, the most recently used first */
    uint64_t sets, ways, line_bits;
    bool sets_are_round;
};

struct simulator {
    struct level levels[CACHE_LEVELS];
};

static struct level last_level;

static void *map_zeros(size_t size) {
    long address = system_call(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return address < 0 ? NULL : (void *)address;
}

static struct level new_level(int which) {
    struct cache_shape shape = trace_wishes.shapes[which];
    uint64_t lines = shape.size / shape.line, sets = lines / shape.ways;
    return (struct level){map_zeros(lines * sizeof(uint64_t)), sets, shape.ways,
                          (uint64_t)__builtin_ctz(shape.line), !(sets & (sets - 1))};
}

bool simulator_start(void) {
    return !trace_wishes.cache || (last_level = new_level(CACHE_LL)).lines;
}

struct simulator *simulator_new(void) {
    struct simulator *simulator = map_zeros(sizeof *simulator);
    if (!simulator)
        return NULL;
    *simulator = (struct simulator){{new_level(CACHE_I1), new_level(CACHE_D1), last_level}};
    return simulator->levels[CACHE_I1].lines && simulator->levels[CACHE_D1].lines ? simulator
                                                                                  : NULL;
}

/* An access that reads and writes counts as a write, since it can only miss once. */
static bool counts_as_write(const struct trace_access *access) {
    return access->kind & ACCESS_WRITES;
}

void simulator_prepare(struct cache *cache, struct fragment *block) {
    if (!cache->simulator || !block->word)
        return;
    block->reads = block->writes = 0;
    for (const struct trace_access *access = block->accesses;
         access < block->accesses + block->access_count; access++)
        if (access->shape == SHAPE_PLAIN)
            ++*(counts_as_write(access) ? &block->writes : &block->reads);

    uint64_t bits = cache->simulator->levels[CACHE_I1].line_bits, line = block->pc >> bits;
    uintptr_t end = block->pc;
    block->fetches = cache_allocate(cache, 0);
    for (unsigned i = 0; i < block->instruction_count; i++)
        for (end += block->lengths[i]; line <= (end - 1) >> bits; line++)
            *(struct fetch *)cache_allocate(cache, sizeof(struct fetch)) = (struct fetch){line, i};
    *(struct fetch *)cache_allocate(cache, sizeof(struct fetch)) =
        (struct fetch){0, NO_INSTRUCTION};
}

static inline uint64_t *set_of(const struct level *level, uint64_t line) {
    return level->lines +
           level->ways * (level->sets_are_round ? line & (level->sets - 1) : line % level->sets);
}

static inline bool line_misses(const struct level *level, uint64_t line) {
    uint64_t *set = set_of(level, line), moved = line;
    for (const uint64_t *end = set + level->ways; set < end; set++) {
        uint64_t here = *set;
        *set = moved;
        if (here == line)
            return false;
        moved = here;
    }
    return true;
}

static inline bool misses(const struct level *level, uint64_t address, uint64_t size) {
    bool missed = false;
    for (uint64_t line = address >> level->line_bits;
         line <= (address + size - 1) >> level->line_bits; line++)
        missed |= line_misses(level, line);
    return missed;
}

static inline void add(struct cache *cache, uint64_t *costs, int event, uint64_t count) {
    costs[event - 1] += count;
    cache->counts.totals[event] += count;
}

/* `event` is the miss in the first level. */
static void refer(struct cache *cache, int level, uint64_t *costs, int event, uint64_t address,
                  uint64_t size) {
    if (!misses(&cache->simulator->levels[level], address, size))
        return;
    add(cache, costs, event, 1);
    if (misses(&cache->simulator->levels[CACHE_LL], address, size))
        add(cache, costs, event + (ILMR - I1MR), 1);
}

static uint64_t *costs_of(const struct fragment *block, unsigned instruction) {
    return block->costs + instruction * COSTS_PER_INSTRUCTION;
}

/* Each element is an access, but for those under a mask, which together are one. */
static void refer_to_elements(struct cache *cache, const struct fragment *block,
                              const struct trace_access *access, const uint64_t *words) {
    uint64_t *costs = costs_of(block, access->instruction);
    uint64_t address = words[0], count = 1, size = access->size;
    if (!address || (access->shape != SHAPE_OPTIONAL && !words[1]))
        return;
    if (access->shape == SHAPE_RUN) {
        count = words[1];
    } else if (access->shape == SHAPE_MASKED) {
        address += size * __builtin_ctzll(words[1]);
        size *= 64 - __builtin_clzll(words[1]) - __builtin_ctzll(words[1]);
    }
    bool writes = counts_as_write(access);
    add(cache, costs, writes ? DW : DR, count);
    uint64_t line_end = (UINT64_C(1) << cache->simulator->levels[CACHE_D1].line_bits) - 1;
    for (uint64_t end = address + count * size; address < end;) {
        refer(cache, CACHE_D1, costs, writes ? D1MW : D1MR, address, size);
        address += ((address | line_end) + 1 - address) / size * size ?: size;
    }
}

/* Nearly every access is to the line of its set that was used last, which changes nothing. */
static inline void run_block(struct cache *cache, const struct level code, const struct level data,
                             const struct fragment *block, const uint64_t *words) {
    for (const struct fetch *fetch = block->fetches; fetch->instruction != NO_INSTRUCTION; fetch++)
        if (__builtin_expect(*set_of(&code, fetch->line) != fetch->line, 0))
            refer(cache, CACHE_I1, costs_of(block, fetch->instruction), I1MR,
                  (uint64_t)fetch->line << code.line_bits, 1);
    const struct trace_access *access = block->accesses, *end = access + block->access_count;
    for (; access < end; access++, words++) {
        uint64_t line = *words >> data.line_bits;
        if (__builtin_expect(access->shape != SHAPE_PLAIN, 0)) {
            refer_to_elements(cache, block, access, words);
            words += trace_access_words(access) - 1;
        } else if (*set_of(&data, line) != (*words + access->size - 1) >> data.line_bits ||
                   *set_of(&data, line) != line) {
            refer(cache, CACHE_D1, costs_of(block, access->instruction),
                  counts_as_write(access) ? D1MW : D1MR, *words, access->size);
        }
    }
}

void simulator_run(struct cache *cache) {
    if (!cache->simulator)
        return;
    const struct level code = cache->simulator->levels[CACHE_I1],
                       data = cache->simulator->levels[CACHE_D1];
    uint64_t *totals = cache->counts.totals, reads = 0, writes = 0;
    const uint64_t *at = simulator_stream_start(cache), *end = cache->machine.stream;
    while (at < end) {
        uint64_t head = *at++;
        if (head & (STREAM_CALL_BEGINS | STREAM_CALL_ENDS)) {
            uint64_t *costs = (uint64_t *)(head & -8), flip = -(head & STREAM_CALL_BEGINS);
            costs[DR] += ((totals[DR] + reads) ^ flip) - flip;
            costs[DW] += ((totals[DW] + writes) ^ flip) - flip;
            for (int event = I1MR; event < TRACE_EVENTS; event++)
                costs[event] += (totals[event] ^ flip) - flip;
            continue;
        }
        const struct fragment *block = (const void *)((const char *)cache + head);
        run_block(cache, code, data, block, at);
        reads += block->reads;
        writes += block->writes;
        at += block->entry_words;
    }
    totals[DR] += reads;
    totals[DW] += writes;
    cache->machine.stream = simulator_stream_start(cache);
}
