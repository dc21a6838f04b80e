#include "cli/input.h"

#include "base/memory.h"
#include "base/progress.h"
#include "report/text.h"
#include "report/tiers.h"
#include "report/warnings.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

struct error *input_find_newest(const char *purpose, char **newest) {
    DIR *folder = opendir(".");
    if (!folder)
        return error_errno("cannot look for a recording in this folder");
    struct timespec latest = {0};
    for (struct dirent *entry; (entry = readdir(folder));) {
        /* Going by the name, a damaged file is reported and not passed over for an older one. */
        struct stat status;
        if (fnmatch("*.strata", entry->d_name, 0) != 0 || stat(entry->d_name, &status) != 0 ||
            !S_ISREG(status.st_mode) || (*newest && !is_later(status.st_mtim, latest)))
            continue;
        free(*newest);
        *newest = memory_string(entry->d_name);
        latest = status.st_mtim;
    }
    closedir(folder);
    if (!*newest)
        return error_new("there is no .strata file in this folder.\n"
                         "Name one, or make one: strata record -- COMMAND");
    CLEANUP(cleanup_free) char *name = text_printable(*newest);
    error_say("%s %s, the newest recording here", purpose, name);
    return NULL;
}

struct error *input_open(const char *path, const struct filter *filter, struct input *input) {
    *input = (struct input){0};
    CLEANUP(cleanup_free) char *newest = NULL;
    struct error *error = path ? NULL : input_find_newest("reading", &newest);
    progress_say("reading the recording");
    if (!error)
        error = recording_read(path ?: newest, &input->recording);
    if (!error && filter->tiers)
        tiers_split_functions(&input->recording);
    if (!error)
        error = profile_build(&input->recording, filter, &input->profile);
    if (!error)
        warnings_say(&input->profile);
    return error;
}

void input_close(struct input *input) {
    profile_free(&input->profile);
    recording_free(&input->recording);
}
