#include <stdio.h>
#include <string.h>

#include "command.h"
#include "src/base/log.h"

static const char usage[] =
    "Usage: gpublas run [--report] [--json FILE] PROGRAM [ARGUMENT]...\n"
    "       gpublas info [--json]\n"
    "       gpublas bench\n"
    "\n"
    "Runs a program's large BLAS and LAPACK calls on an NVIDIA GPU.\n"
    "\n"
    "  run            run PROGRAM with libgpublas preloaded\n"
    "    --report     afterwards, show where its time went and where its calls ran\n"
    "    --json FILE  write the same to FILE, for scripts; - is standard output\n"
    "  info           show the GPU, the CPU BLAS and the settings, or why no GPU is usable\n"
    "    --json       the same for scripts\n"
    "  bench          time the CPU against the GPU on this machine\n"
    "  --help         show this text\n"
    "  --version      show the version\n"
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

static int help(void) {
    return fputs(usage, stdout) == EOF;
}

static int run(char **arguments) {
    bool report = false;
    const char *json = NULL;
    while (*arguments && **arguments == '-') {
        const char *option = *arguments++;
        if (is(option, "--"))
            break;
        if (asks_for_help(option))
            return help();
        if (is(option, "--report"))
            report = true;
        else if (is(option, "--json"))
            json = is(*arguments, "-") || (*arguments && **arguments != '-') ? *arguments++ : "";
        else if (strncmp(option, "--json=", strlen("--json=")) == 0)
            json = option + strlen("--json=");
        else
            return misuse("run has no option ", option);
        if (is(json, ""))
            return misuse("--json needs the name of a file", "");
    }
    if (!*arguments)
        return misuse("run needs a program", json ? ", after the file for --json" : "");
    return command_run(arguments, report, json);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    const char *command = argv[1];
    if (asks_for_help(command) || is(command, "help") || asks_for_help(argv[2]))
        return help();
    if (is(command, "--version"))
        return puts(PACKAGE_STRING) == EOF;
    if (is(command, "run"))
        return run(argv + 2);
    if (!is(command, "info") && !is(command, "bench"))
        return misuse("there is no command ", command);
    bool json = is(command, "info") && is(argv[2], "--json");
    if (argc > 2 + json)
        return misuse("this command takes no argument such as ", argv[2 + json]);
    return is(command, "info") ? command_info(json) : command_bench();
}
