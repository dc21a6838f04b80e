#include "base/memory.h"
#include "cli/verbs.h"
#include "cli/wishes.h"
#include "report/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { DEFAULT_FREQUENCY = 1000, HIGHEST_FREQUENCY = 20000 };

struct destination {
    char *path;
    int descriptor;
    bool is_new, is_file;
};

/* Above the standard three, in case strata was started with one of them closed. */
static int open_for_writing(const char *path, int flags) {
    CLEANUP(cleanup_close) int low = open(path, O_WRONLY | O_CLOEXEC | flags, S_IRUSR | S_IWUSR);
    return low < 0 ? -1 : fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

/* An old file keeps its contents for now: the command may yet fail to start. */
static void open_named(struct destination *destination, const char *path) {
    destination->path = memory_string(path);
    destination->descriptor = open_for_writing(path, O_CREAT | O_EXCL);
    destination->is_new = destination->descriptor >= 0;
    if (!destination->is_new && errno == EEXIST)
        destination->descriptor = open_for_writing(path, O_CREAT);
}

static void open_fresh(struct destination *destination, const char *program) {
    char moment[32];
    time_t now = time(NULL);
    strftime(moment, sizeof moment, "%Y%m%d-%H%M%S", localtime(&now));
    const char *name = basename(program) + strspn(basename(program), ".-");
    for (int attempt = 1; attempt == 1 || (!destination->is_new && errno == EEXIST); attempt++) {
        free(destination->path);
        destination->path = attempt == 1
                                ? memory_format("%.200s-%s.strata", name, moment)
                                : memory_format("%.200s-%s-%d.strata", name, moment, attempt);
        destination->descriptor = open_for_writing(destination->path, O_CREAT | O_EXCL);
        destination->is_new = destination->descriptor >= 0;
    }
}

static struct error *open_destination(struct destination *destination, const char *path,
                                      const char *program) {
    *destination = (struct destination){0};
    if (path)
        open_named(destination, path);
    else
        open_fresh(destination, program);
    struct stat file;
    if (destination->descriptor < 0 || fstat(destination->descriptor, &file) != 0)
        return error_new("cannot write %s: %s. Choose another file with -o.", destination->path,
                         strerror(errno));
    destination->is_file = S_ISREG(file.st_mode);
    return NULL;
}

/* The shell must see the same end as without strata, but only the program's core dump. */
static int end_as(int wait_status) {
    if (WIFEXITED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    kill(getpid(), number);
    return 128 + number;
}

static int record(struct collect_options *options, const char *path, bool quiet) {
    struct destination destination;
    struct collect_result result = {.failure_status = STATUS_OWN_FAILURE};
    struct error *error = open_destination(&destination, path, options->command[0]);
    CLEANUP(cleanup_free) char *chosen_path = destination.path;
    options->descriptor = destination.descriptor;
    options->path = chosen_path;
    if (error || (error = collect_run(options, &result))) {
        error_print(error);
        if (destination.is_new)
            unlink(chosen_path);
        return result.failure_status;
    }
    if (!quiet && destination.is_file && (error = summary_print_file(chosen_path)))
        error_print(error);
    return result.cut_short && result.wait_status == 0 ? STATUS_OWN_FAILURE
                                                       : end_as(result.wait_status);
}

int verb_record(int argc, char **argv) {
    const char *path = NULL, *frequency = NULL;
    bool quiet = false, no_source = false;
    CLEANUP(wishes_free) struct wishes wishes = {0};
    const struct verb_option options[] = {
        {"output", "FILE", "Write to FILE, replacing it (default: PROGRAM-DATE-TIME.strata)",
         .value = &path, .letter = 'o'},
        {"frequency", "HZ", "Samples a second of each thread's CPU time (default: 1000)",
         .value = &frequency, .letter = 'F'},
        {"wall", NULL, "Record the time that threads spend waiting too", .flag = &wishes.wall},
        {"calls", "GLOB", "Count and time each call of these functions; may be repeated",
         .values = &wishes.calls},
        WISHES_REGION_OPTIONS(wishes),
        {"delay", "SECONDS", "Begin to record after this long", .value = &wishes.delay},
        {"duration", "SECONDS", "Stop recording after this long; the command goes on",
         .value = &wishes.duration},
        {"no-source", NULL, "Keep source text out of the recording", .flag = &no_source},
        {"quiet", NULL, "Leave out the summary at the end", .flag = &quiet, .letter = 'q'},
    };
    const struct usage usage = {
        .verb = "record",
        .operands = "[--] COMMAND [ARGUMENT]...",
        .fewest_operands = 1,
        .most_operands = WORDS_OF_A_COMMAND,
        .about =
            "Runs a command, samples the stacks of all its threads and children, and says where\n"
            "the time went. The command keeps its input, output and terminal, and strata ends\n"
            "as it did; or with 125 if strata fails, 126 if the command can't be run, and 127\n"
            "if it is not found.",
        .examples = "  strata record -- java -jar app.jar\n"
                    "  strata record -o slow.strata -- octave solve.m\n"
                    "  strata record -F 5000 -- node --perf-basic-prof server.js\n"
                    "  strata record --calls 'parse_*' --in Window::reload -- ./app\n"
                    "  strata record --wall --delay 10 --duration 30 -- ./server\n",
        .options = options,
        .option_count = LENGTH(options),
    };
    CLEANUP(array_free) word_array command = options_parse(&usage, argc, argv, NULL);
    array_push(&command, NULL);
    double rate = frequency ? options_number(&usage, "-F", frequency, "Hz") : DEFAULT_FREQUENCY;
    if (rate < 1 || rate > HIGHEST_FREQUENCY)
        options_refuse(&usage, "-F takes 1 to %d samples a second, not %s", HIGHEST_FREQUENCY,
                       frequency);
    struct collect_options collect = {.command = (char *const *)command.items,
                                      .frequency = (unsigned)rate,
                                      .no_source = no_source};
    wishes_grant(&wishes, &usage, &collect);
    return record(&collect, path, quiet);
}
