#include "collect/program_files.h"

#include "base/memory.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PLUGIN_COPY_LIMIT = 64 << 20 };

static int open_regular(const char *path, int flags, struct stat *file) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
    if (descriptor >= 0 && (fstat(descriptor, file) != 0 || !S_ISREG(file->st_mode))) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

static bool has_build_id(int descriptor, const struct record_object *object) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    const void *found = NULL;
    ssize_t size = elf_kind(elf) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf, &found) : -1;
    bool same = object->build_id_size
                    ? size == object->build_id_size && size <= (ssize_t)sizeof object->build_id &&
                          memcmp(found, object->build_id, (size_t)size) == 0
                    : size == 0 || size > (ssize_t)sizeof object->build_id;
    elf_end(elf);
    return same;
}

/* Every 64-bit process has the same vDSO. */
static int copy_vdso(void) {
    const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
    int copy = vdso ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (copy >= 0 && write(copy, vdso, vdso->e_shoff + vdso->e_shnum * vdso->e_shentsize) < 0) {
        close(copy);
        return -1;
    }
    return copy;
}

/* Once it is unloaded, a plugin may be rebuilt in place, which no descriptor protects from. Those
 * of the system are only ever replaced. */
static int keep_safe(int descriptor, const struct stat *file, const char *path) {
    if (file->st_size > PLUGIN_COPY_LIMIT || strncmp(path, "/usr/", 5) == 0 ||
        strncmp(path, "/lib/", 5) == 0)
        return descriptor;
    int copy = memfd_create("plugin", MFD_CLOEXEC);
    bool copied = copy >= 0 &&
                  sendfile(copy, descriptor, &(off_t){0}, (size_t)file->st_size) == file->st_size &&
                  futimens(copy, (struct timespec[]){file->st_atim, file->st_mtim}) == 0;
    cleanup_close(copied ? &descriptor : &copy);
    return copied ? copy : descriptor;
}

/* The path as it is seen from outside the thread's process. */
static char *outside_path(uint32_t tid, const char *path) {
    static const char *const own_descriptors[] = {"/proc/self/fd/", "/dev/fd/"};
    for (size_t i = 0; i < LENGTH(own_descriptors); i++)
        if (strncmp(path, own_descriptors[i], strlen(own_descriptors[i])) == 0)
            return memory_format("/proc/%u/fd/%s", tid, path + strlen(own_descriptors[i]));
    return memory_format("/proc/%u/root%s", tid, path);
}

int program_files_open_object(uint32_t tid, const struct record_object *object, const char *path) {
    if (object->role == OBJECT_VDSO)
        return copy_vdso();
    CLEANUP(cleanup_free) char *program = memory_format("/proc/%u/exe", tid);
    CLEANUP(cleanup_free) char *outside = outside_path(tid, path);
    const char *candidates[] = {outside, path, object->role == OBJECT_PROGRAM ? program : ""};
    for (size_t i = 0; i < LENGTH(candidates); i++) {
        struct stat file;
        int descriptor = open_regular(candidates[i], 0, &file);
        if (descriptor >= 0 && has_build_id(descriptor, object))
            return object->role == OBJECT_PLUGIN ? keep_safe(descriptor, &file, path) : descriptor;
        cleanup_close(&descriptor);
    }
    return -1;
}

int program_files_open_perf_map(uint32_t pid) {
    CLEANUP(cleanup_free) char *process_path = memory_format("/proc/%u", pid);
    CLEANUP(cleanup_free) char *path = memory_format("/tmp/perf-%u.map", pid);
    struct stat process, file;
    uid_t user = stat(process_path, &process) == 0 ? process.st_uid : geteuid();
    int descriptor = open_regular(path, O_NOFOLLOW, &file);
    if (descriptor >= 0 && file.st_uid != user && file.st_uid != geteuid()) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

struct file_mapping {
    unsigned long start, end, offset, inode;
    unsigned major, minor;
};

static bool holds(const struct file_mapping *whole, const struct file_mapping *part) {
    return whole != part && whole->inode == part->inode && whole->major == part->major &&
           whole->minor == part->minor && whole->offset <= part->offset &&
           part->offset + (part->end - part->start) <= whole->offset + (whole->end - whole->start);
}

static void find_aliases(const struct file_mapping *code, size_t count,
                         struct jit_mappings *found) {
    for (const struct file_mapping *part = code; part < code + count; part++)
        for (const struct file_mapping *whole = code; whole < code + count; whole++)
            if (holds(whole, part))
                array_push(&found->aliases,
                           (struct code_alias){part->start, part->end,
                                               whole->start + part->offset - whole->offset});
}

struct jit_mappings program_files_read_mappings(uint32_t pid) {
    struct jit_mappings found = {.jitdump = -1};
    CLEANUP(cleanup_free) char *maps_path = memory_format("/proc/%u/maps", pid);
    CLEANUP(cleanup_free) char *dump_name = memory_format("/jit-%u.dump\n", pid);
    CLEANUP(cleanup_fclose) FILE *maps = fopen(maps_path, "re");
    CLEANUP(cleanup_free) char *line = NULL;
    CLEANUP(array_free) ARRAY(struct file_mapping) code = {0};
    size_t capacity = 0;
    for (ssize_t length; maps && (length = getline(&line, &capacity, maps)) > 0;) {
        struct file_mapping mapping;
        if (strstr(line, dump_name) && found.jitdump < 0) {
            line[length - 1] = '\0';
            found.jitdump = open_regular(strchr(line, '/'), 0, &(struct stat){0});
        } else if (sscanf(line, "%lx-%lx %*2cx%*c %lx %x:%x %lu", &mapping.start, &mapping.end,
                          &mapping.offset, &mapping.major, &mapping.minor, &mapping.inode) == 6 &&
                   mapping.inode) {
            array_push(&code, mapping);
        }
    }
    find_aliases(code.items, code.count, &found);
    return found;
}
