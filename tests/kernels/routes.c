/* routes SCENARIO: the rating of described GPUs, and the models' choices where one side plainly
 * wins. */
#include <sys/stat.h>

#include "calls.h"
#include "machines.h"
#include "src/agent/pci_link.h"
#include "tests/support/check.h"

static bool is_within(double value, double least_share, double most) {
    return value >= least_share * most && value <= most;
}

static void ratings_follow_datasheets(void) {
    for (const struct machine *machine = machines; machine < machines + MACHINE_COUNT; machine++) {
        struct gpu_speed gpu = speed_of(machine);
        puts(machine->facts.name);
        CHECK(is_within(multiply_rate(&gpu, TYPE_S), 0.6, machine->peak[0]));
        CHECK(is_within(multiply_rate(&gpu, TYPE_D), 0.4, machine->peak[1]));
        CHECK((multiply_rate(&gpu, TYPE_SB) > machine->peak[0]) == (machine != &machines[T4]));
        CHECK(is_within(gpu.link, 0.4, machine->link));
        CHECK(!has_fp64_tensor(gpu.family->id) == (machine->peak[1] < machine->peak[0] / 4));
    }
    CHECK(is_within(speed_of(&machines[T4]).memory_rate, 0.99, 321e9));
    CHECK(is_within(speed_of(&machines[A100]).memory_rate, 0.99, 1556e9));
}

static void ratings_survive_the_driver(void) {
    struct gpu_facts facts = machines[A10].facts;
    facts.fp64_ratio = 32;
    CHECK(rate_gpu(&facts, FAMILY_HOPPER).fp64_ratio == 64);

    facts = machines[H100].facts;
    facts.name = "NVIDIA H200";
    CHECK(rate_gpu(&facts, FAMILY_HOPPER).fp64_ratio == 2);
    CHECK(rate_gpu(&facts, FAMILY_TENSOR).family == &tensor_family);
    CHECK(rate_gpu(&facts, FAMILY_PORTABLE).family == &portable_family);
    facts.name = "NVIDIA H800";
    CHECK(rate_gpu(&facts, FAMILY_HOPPER).family == &int8_family);

    struct gpu_speed silent =
        rate_gpu(&(struct gpu_facts){"", 130, .pci_folder = ""}, FAMILY_HOPPER);
    CHECK(silent.family == &portable_family && silent.fp64_ratio == 64);
    CHECK(silent.multiprocessors > 0 && silent.fp32_peak > 0 && silent.memory_rate > 0 &&
          silent.link > 0);
}

/* A port of a bridge or of a GPU, as sysfs shows it. */
struct port {
    double speed;
    int width;
};

static void write_number(const char *name, const char *format, double number) {
    FILE *file = fopen(name, "w");
    CHECK(file && fprintf(file, format, number) > 0 && fclose(file) == 0);
}

/* In GB/s. The ports run from the host to the GPU, which has trained to `used` lanes. */
static double link_through(const struct port *ports, int used) {
    char root[] = "pci-XXXXXX", *home = getcwd(NULL, 0);
    CHECK(mkdtemp(root) && !chdir(root));
    for (; ports->width; ports++) {
        CHECK(!mkdir("port", 0700) && !chdir("port"));
        write_number("max_link_speed", "%.1f GT/s PCIe\n", ports->speed);
        write_number("max_link_width", "%.0f\n", ports->width);
    }
    write_number("current_link_width", "%.0f\n", used);
    double rate = pci_link_rate(".", 80);
    CHECK(!chdir(home));
    free(home);
    return rate / 1e9;
}

#define LINK(used, ...) link_through((const struct port[]){__VA_ARGS__, {0}}, used)

static void links_are_as_slow_as_their_worst_part(void) {
    CHECK(LINK(16, {16, 16}, {16, 16}) == 25.6);
    CHECK(LINK(16, {8, 16}, {16, 16}) == 12.8); /* an older slot */
    CHECK(LINK(8, {8, 16}, {16, 8}) == 6.4);    /* and a narrower card in it */
    CHECK(LINK(4, {16, 16}, {16, 16}) == 6.4);  /* a slot that is partly wired */
    CHECK(LINK(1, {8, 1}, {16, 16}) == 0.8);    /* a riser */
    CHECK(LINK(16, {8, 16}, {16, 16}, {16, 16}, {16, 16}) == 12.8); /* a switch in an older slot */
    CHECK(LINK(16, {2.5, 1}, {16, 16}) == 25.6);                    /* a virtual machine */
    CHECK(LINK(16, {2.5, 1}, {2.5, 1}, {2.5, 1}, {16, 16}) == 25.6);
}

/* With AVX-512, at 2.5 GHz. */
static struct cpu_speed host_of(int cores) {
    return (struct cpu_speed){80e9 * cores, cores, (int)min64(cores, 16)};
}

struct race {
    struct cpu_speed cpu;
    struct gpu_speed gpu;
    int64_t memory;
    double cpu_seconds, gpu_seconds;
};

static void model(struct task *task, void *context) {
    struct race *race = context;
    struct cost cost = cost_on(&race->cpu, &race->gpu, race->memory);
    task->work(task, &cost);
    race->cpu_seconds = cost.cpu_seconds;
    race->gpu_seconds = gpu_seconds(&cost);
}

/* With no `link`, the GPU has its own. */
static struct race race_of(struct sized_call call, const struct machine *machine, int cores,
                           double link, bool without_int8) {
    struct race race = {host_of(cores), speed_of(machine), machine->memory_gib * 1024 * MIB};
    race.gpu.link = link > 0 ? link : race.gpu.link;
    if (without_int8 && race.gpu.family == &int8_family)
        race.gpu.family = &portable_family;
    visit_task(call, model, &race);
    return race;
}

#define END (-1)
static const int by_flops[] = {GEMM,         SYRK,         TRSM,         LAPACK_GETRF, LAPACK_POTRF,
                               LAPACK_GESV,  LAPACK_GETRS, LAPACK_GETRI, LAPACK_POTRI, LAPACK_GEQRF,
                               LAPACK_ORGQR, LAPACK_ORMQR, LAPACK_GELS,  END};
static const int spectra[] = {LAPACK_SYEVD, LAPACK_GESDD, END};

static int faults;

static void check_floor(const struct machine *machine, struct sized_call call) {
    double bytes = (double)(call.m * call.n * type_sizes[call.type].input) / 2;
    bool is_double = type_precision(call.type) == PRECISION_DOUBLE;
    struct gpu_speed gpu = speed_of(machine);
    for (int by_int8 = 0; by_int8 <= (is_double && gpu.family == &int8_family); by_int8++) {
        double peak = larger(machine->peak[is_double], by_int8 * gpu.int8_peak / PLANES);
        double floor = larger(call_flops(call) / peak, bytes / machine->link);
        double seconds = race_of(call, machine, 16, 0, is_double && !by_int8).gpu_seconds;
        if (!(seconds >= floor))
            faults += printf("%s on %s: %g s by the model, but at least %g\n", call_name(call),
                             machine->facts.name, seconds, floor);
    }
}

static void no_model_beats_a_datasheet(void) {
    for (const struct machine *machine = machines; machine < machines + MACHINE_COUNT; machine++)
        for (enum element_type type = TYPE_S; type <= TYPE_Z; type++)
            for (int64_t n = 128; n <= 32768; n *= 4)
                for (int list = 0; list < 2; list++)
                    for (const int *operation = list ? spectra : by_flops; *operation != END;
                         operation++)
                        check_floor(machine, (struct sized_call){*operation, type, n, n, n});
    CHECK(!faults);
}

struct ruling {
    const int *operations;
    const char *types;
    int64_t n, k;
    int cores;
    const char *sides; /* C or G for the T4, A100, L40S, RTX 4090 and B200; ? where it is close */
    double link;
    bool without_int8;
};

static void check_ruling(const struct ruling *ruling, struct sized_call call) {
    for (enum machine_id id = T4; id <= B200; id++) {
        struct race race =
            race_of(call, &machines[id], ruling->cores, ruling->link, ruling->without_int8);
        char side = race.gpu_seconds < race.cpu_seconds ? 'G' : 'C';
        if (ruling->sides[id] != '?' && ruling->sides[id] != side)
            faults += printf("%s goes to the wrong side: %g s on %d cores, and %g s on %s with a "
                             "link of %g GB/s\n",
                             call_name(call), race.cpu_seconds, ruling->cores, race.gpu_seconds,
                             machines[id].facts.name, race.gpu.link / 1e9);
    }
}

static void calls_go_where_they_plainly_belong(void) {
    static const int solves[] = {LAPACK_GETRS, LAPACK_POTRS, LAPACK_TRTRS, END};
    static const int updates[] = {GEMM, SYRK, END};
    static const struct ruling rulings[] = {
        /* Over before a launch and two copies would be. */
        {by_flops, "sdcz", 32, 32, 16, "CCCCC"},
        {spectra, "sdcz", 16, 16, 16, "CCCCC"},

        /* One pass over a matrix, and the host's memory is faster than any link. */
        {solves, "sdcz", 16384, 1, 16, "CCCCC"},
        {updates, "sd", 16384, 4, 16, "CCCCC"},

        /* 16 cores peak at 2.6 TFLOP/s in FP32, a T4 at 8, and the others at 19 or more. */
        {updates, "sc", 16384, 16384, 16, "GGGGG"},
        {by_flops, "sc", 16384, 16384, 16, "?GGGG"},

        /* In FP64 they peak at 1.3, like an L40S or an RTX 4090. A T4 has a fifth of that. */
        {by_flops, "dz", 16384, 16384, 16, "CG??G", .without_int8 = true},

        /* 64 cores have four times those two's FP64, and 2 cores an eighth. */
        {by_flops, "dz", 16384, 16384, 64, "C?CCG", .without_int8 = true},
        {by_flops, "dz", 16384, 16384, 2, "?GGGG"},

        /* On INT8, a T4's FP64 products peak at 7.6 TFLOP/s, and those two's at about 40. */
        {updates, "dz", 16384, 16384, 16, "GGGGG"},
        {updates, "dz", 16384, 16384, 64, "??GGG"},
        {by_flops, "dz", 16384, 16384, 16, "?GGGG"},

        /* A reduction is bound by memory, which on all but the T4 is over four times the host's. */
        {spectra, "sc", 8192, 0, 8, "?GGGG"},
        {spectra, "sdcz", 8192, 0, 16, "?G??G"},
        {spectra, "dz", 8192, 0, 64, "C???G"},

        /* Over one lane of PCIe 3, the copies alone take longer than the CPU. */
        {by_flops, "sd", 4096, 4096, 16, "CCCCC", 0.8e9},

        /* Four lanes still leave a large product well ahead. */
        {updates, "s", 16384, 16384, 16, "?GGGG", 3.2e9},
        {updates, "d", 16384, 16384, 16, "CG??G", 3.2e9, true},
    };
    static const char letters[] = "sdcz";
    for (const struct ruling *ruling = rulings; ruling < rulings + COUNT(rulings); ruling++)
        for (const char *letter = ruling->types; *letter; letter++)
            for (const int *operation = ruling->operations; *operation != END; operation++)
                check_ruling(ruling, (struct sized_call){
                                         *operation,
                                         (enum element_type)(strchr(letters, *letter) - letters),
                                         ruling->n, ruling->n, ruling->k});
    CHECK(!faults);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(ratings_follow_datasheets), SCENARIO(ratings_survive_the_driver),
        SCENARIO(links_are_as_slow_as_their_worst_part), SCENARIO(no_model_beats_a_datasheet),
        SCENARIO(calls_go_where_they_plainly_belong)};
    return run_scenario(argc, argv, scenarios, COUNT(scenarios));
}
