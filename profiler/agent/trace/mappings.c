#include "agent/trace/mappings.h"

#include "agent/safe/calls_x86_64.h"
#include "agent/safe/session.h"
#include "wire/slices.h"
#include "wire/system_x86_64.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>

enum { MAPPING_LIMIT = 32768 };

static struct code_mapping mappings[MAPPING_LIMIT];
static size_t mapping_count;
static bool is_whole;

/* A line is `start-end perms offset device inode path`, and may span two reads. */
struct line {
    uint64_t numbers[2];
    char permissions[4];
    unsigned field, column;
    bool has_inode;
};

static void end_line(const struct line *line) {
    if (line->permissions[2] != 'x')
        return;
    bool is_readable = line->permissions[0] == 'r';
    bool is_file = line->has_inode || line->numbers[0] == getauxval(AT_SYSINFO_EHDR);
    if (mapping_count == MAPPING_LIMIT)
        is_whole = false;
    else
        mappings[mapping_count++] =
            (struct code_mapping){line->numbers[0], line->numbers[1],
                                  .is_fixed = is_file && memcmp(line->permissions, "r-xp", 4) == 0,
                                  .is_readable = is_readable};
}

static void take(struct line *line, char next) {
    enum { START, END, PERMISSIONS, INODE = 5 };
    if (next == '\n') {
        end_line(line);
        *line = (struct line){0};
    } else if (next == (line->field == START ? '-' : ' ')) {
        line->field++;
    } else if (line->field <= END) {
        line->numbers[line->field] <<= 4;
        line->numbers[line->field] |= next <= '9' ? next - '0' : next - 'a' + 10;
    } else if (line->field == PERMISSIONS) {
        line->permissions[line->column++ % sizeof line->permissions] = next;
    } else if (line->field == INODE) {
        line->has_inode |= next != '0';
    }
}

static void read_mappings(void) {
    long file = system_call(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (!(is_whole = file >= 0))
        return;
    mapping_count = 0;
    struct line line = {0};
    char text[4096] = "";
    for (long size; (size = system_call(SYS_read, file, text, sizeof text)) > 0;)
        for (long i = 0; i < size; i++)
            take(&line, text[i]);
    system_call(SYS_close, file);
}

static void read_in_private(void *unused) {
    (void)unused;
    system_call(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE);
    read_mappings();
}

/* Even for a moment, a descriptor would change the number that another thread's open() returns. The
 * helper must not take the program's signals. */
static void refresh(void) {
    uint64_t all = UINT64_MAX, mask = 0;
    system_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof all);
    if (!session.has_had_threads || call_in_helper_thread(read_in_private, NULL) < 0)
        read_mappings();
    system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

/* The first that ends after the address. */
static struct code_mapping *search(uintptr_t address) {
    return &mappings[COUNT_LEADING(i, mapping_count, mappings[i].end <= address)];
}

static struct code_mapping find_known(uintptr_t address) {
    const struct code_mapping *found = search(address);
    bool holds = found < mappings + mapping_count && found->start <= address && !found->is_stale;
    return holds ? *found : (struct code_mapping){0};
}

/* Without /proc, any page may hold code, and that may change. */
struct code_mapping mappings_find(uintptr_t address, bool only_known) {
    struct code_mapping found = find_known(address);
    if (found.end || only_known)
        return found;
    refresh();
    found = find_known(address);
    uintptr_t page = address & -PAGE_BYTES;
    return found.end || is_whole
               ? found
               : (struct code_mapping){.start = page, page + PAGE_BYTES, .is_readable = true};
}

bool mappings_forget(uintptr_t start, uintptr_t end) {
    bool had_code = false;
    for (struct code_mapping *mapping = search(start);
         mapping < mappings + mapping_count && mapping->start < end; mapping++)
        had_code = mapping->is_stale = true;
    return had_code;
}
