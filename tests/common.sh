# shellcheck shell=bash disable=SC2034
# Sourced by every test. Run by hand, a test needs BUILD to name the build folder.
set -euo pipefail
tests=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
build=$(cd "${BUILD:-.}" && pwd)
programs=$build/tests
[[ ${REAPER:-} == "$PPID" ]] || REAPER=$$ exec "$programs/reap" bash "$0" "$@"
library=$build/.libs/libgpublas.so
standin=$programs/standin/.libs
system=/usr/lib/x86_64-linux-gnu
netlib=${NETLIB:-$system} # holds blas/ and lapack/

unset "${!GPUBLAS_@}" LD_PRELOAD
export OPENBLAS_NUM_THREADS=1 LC_ALL=C
system_path=${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "failed at line $LINENO: $BASH_COMMAND"' ERR
cd "$scratch"
export JOB_ID=$scratch # as a batch job, a test shares no agent with others

fail() {
    echo "failed: $*"
    exit 1
}

skip() {
    echo "skipped: $*"
    exit 77
}

# Users may lack a client, but CI must not.
need() {
    local thing
    for thing; do
        [[ -e $thing ]] || command -v "$thing" >/dev/null && continue
        [[ -z ${CI:-} ]] || fail "$thing is not installed"
        skip "$thing is not installed"
    done
}

# Each process gets its own agent, and so a stand-in with its own settings.
use_standin() {
    export GPUBLAS_AGENT=private
    unset GPUBLAS_TEST_TUNING
    export LD_LIBRARY_PATH=$build/.libs:$standin$system_path STANDIN_REPORT=$scratch/standin
}

# The same, with blocks that are about 64 times smaller.
use_standin_and_fine_cuts() {
    use_standin
    export GPUBLAS_TEST_TUNING=fine
}

# For a test that expects auto's routes. Its commands must add to LD_PRELOAD, and not replace it.
use_two_cpus() {
    cc -D_GNU_SOURCE -shared -fPIC "$tests/support/two_cpus.c" -o two_cpus.so -ldl
    export LD_PRELOAD=$PWD/two_cpus.so
}

# KERNELS, if set, is the one family to test.
use_gpu() {
    [[ -z ${KERNELS:-} ]] || export GPUBLAS_TEST_KERNELS=$KERNELS
    export LD_LIBRARY_PATH=$build/.libs$system_path
    "$build/.libs/gpublas" info >gpu.info || skip "$(tail -n 1 gpu.info)"
}

# full_or_quick FULL QUICK: the second if QUICK is set.
full_or_quick() {
    [[ -z ${QUICK:-} ]] || shift
    echo "$1"
}

# has FILE PATTERN, and its opposite.
has() {
    grep -Eq -- "$2" "$1" || fail "$1 lacks '$2':"$'\n'"$(tail -n 40 "$1")"
}

lacks() {
    ! grep -E -m 10 -- "$2" "$1" || fail "$1 has '$2'"
}

equal() {
    [[ $1 == "$2" ]] || fail "'$1' is not '$2'"
}

# holds CONDITION...: in Python, where the names are the keys of job.json.
holds() {
    python3 -I -S - "$@" <<'END' || fail "job.json is"$'\n'"$(cat job.json)"
import json, sys
found = json.loads(open("job.json", "rb").read().decode("utf-8"))
for condition in sys.argv[1:]:
    assert eval(condition, found), condition
END
}

# exits_with STATUS COMMAND...
exits_with() {
    local status=0
    "${@:2}" || status=$?
    equal "$status" "$1"
}

# Runs a command with its log in the file calls.
logged() {
    rm -f calls
    GPUBLAS_LOG=calls GPUBLAS_LOG_FILE=$PWD/calls "$@"
}

# Runs a command in gpu mode. No call with work in it may end up on the CPU, but for those of
# level 2, which need a kept matrix.
on_gpu() {
    GPUBLAS_MODE=gpu logged "$@"
    has calls route=gpu
    lacks <(grep -Ev '^gpublas: .(..mv|trsv) .*why=small' calls) 'why=(small|no|m|l|f)'
}

# caught 'ROUTINE...' COMMAND...: under the preload, each of these routines goes to the GPU.
caught() {
    local routine
    GPUBLAS_MODE=gpu logged env LD_PRELOAD="$library" "${@:2}"
    for routine in $1; do
        has calls "^gpublas: $routine m=.* route=gpu"
    done
}

run_scenarios() {
    local scenario scenarios
    scenarios=$("$programs/$1")
    for scenario in $scenarios; do
        echo "$1 $scenario"
        timeout 300 "$programs/$1" "$scenario"
    done
}

# LeakSanitizer passes over what is allocated by a function whose name contains this.
ignore_leaks_of() {
    echo "leak:$1" >>"$scratch/leaks"
    export LSAN_OPTIONS=suppressions=$scratch/leaks:print_suppressions=0
}

# Starts a command in the background, in a folder of its own; all_pass waits for them all.
beside() {
    (
        cd "$(mktemp -d -p "$scratch")"
        "$@"
        echo "passed after $SECONDS s: ${GPUBLAS_TEST_KERNELS:-} ${*##*/}"
    ) &
    started+=($!)
}

all_pass() {
    local job failures=0
    for job in "${started[@]}"; do
        wait "$job" || failures=$((failures + 1))
    done
    equal "$failures" 0
}
