#include <stdio.h>
#include <string.h>

#include "command.h"
#include "src/base/log.h"

static const char usage[] =
    "Usage: gpublas run [--report] PROGRAM [ARGUMENT]...\n"
    "       gpublas info\n"
    "       gpublas bench\n"
    "\n"
    "Runs a program's large BLAS products on an NVIDIA GPU.\n"
    "\n"
    "  run         run PROGRAM with libgpublas preloaded\n"
    "    --report  afterwards, show which calls were caught and where they ran\n"
    "  info        show the GPU, the CPU BLAS and the settings, or why no GPU is usable\n"
    "  bench       time the CPU against the GPU on this machine\n"
    "  --help      show this text\n"
    "  --version   show the version\n"
    "\n"
    "The settings are environment variables; see man gpublas.\n";

static bool is(const char *argument, const char *word) {
    return argument && strcmp(argument, word) == 0;
}

static bool asks_for_help(const char *argument) {
    return is(argument, "--help") || is(argument, "-h");
}

static int misuse(const char *problem, const char *argument) {
    log_warning("%s%s; see gpublas --help", problem, argument);
    return EXIT_USAGE;
}

static int run(char **arguments) {
    bool report = is(*arguments, "--report");
    arguments += report;
    if (is(*arguments, "--"))
        arguments++;
    else if (*arguments && **arguments == '-')
        return misuse("run has no option ", *arguments);
    return *arguments ? command_run(arguments, report) : misuse("run needs a program", "");
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    const char *command = argv[1];
    if (asks_for_help(command) || is(command, "help") || asks_for_help(argv[2]))
        return fputs(usage, stdout) == EOF;
    if (is(command, "--version"))
        return puts(PACKAGE_STRING) == EOF;
    if (is(command, "run"))
        return run(argv + 2);
    if (!is(command, "info") && !is(command, "bench"))
        return misuse("there is no command ", command);
    if (argc > 2)
        return misuse("this command takes no argument such as ", argv[2]);
    return is(command, "info") ? command_info() : command_bench();
}
