/* solver_faults ROUTINE UPLO N STEP: sweeps faults over every STEP-th driver call of one LAPACK
 * call, which has as many right-hand sides as unknowns. */
#include "support/check.h"
#include "support/problem.h"
#include "support/sweep.h"

static struct problem problem;

static void call_and_verify(void) {
    problem_call(&problem);
    problem_verify(&problem);
}

int main(int argc, char **argv) {
    CHECK(argc == 5);
    int n = (int)strtol(argv[3], NULL, 10), step = (int)strtol(argv[4], NULL, 10);
    bool lower = *argv[2] == 'L';
    problem = (struct problem){
        argv[1], n, n, n, *argv[2], lower ? 'N' : 'C', lower ? 'N' : 'U', PLAIN, .padding = 1};
    problem_prepare(&problem);
    sweep_faults(call_and_verify, lower ? FAULT_ERROR : FAULT_KILL, step, false);
    problem_free(&problem);
    return 0;
}
