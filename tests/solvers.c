/* solvers PATTERN KINDS LARGEST SEED [wide]: seeded random calls of the LAPACK routines that match,
 * one for each letter of KINDS (see problem.h). A capital makes the call twice, for the same bits.
 */
#include <ctype.h>
#include <fnmatch.h>

#include "support/check.h"
#include "support/problem.h"

static void run_twice(struct problem first) {
    struct problem second = first;
    problem_prepare(&first);
    problem_prepare(&second);
    problem_call(&first);
    problem_call(&second);
    problem_verify(&first);
    CHECK(problem_same_results(&first, &second));
    problem_free(&first);
    problem_free(&second);
}

int main(int argc, char **argv) {
    CHECK(argc >= 5);
    struct random seeds = {strtoull(argv[4], NULL, 10)};
    int largest = (int)strtol(argv[3], NULL, 10), calls = 0;
    for (const char *kind = argv[2]; *kind; kind++) {
        for (const char *const *routine = problem_routines; *routine; routine++) {
            if (fnmatch(argv[1], *routine, FNM_EXTMATCH) != 0)
                continue;
            struct problem problem = problem_random(
                *routine, largest, (enum matrix_kind)tolower(*kind), random_bits(&seeds));
            problem.wide = argc > 5;
            (isupper(*kind) ? run_twice : problem_run)(problem);
            calls++;
        }
    }
    CHECK(calls > 0);
    printf("%d calls are right\n", calls);
    return 0;
}
