// Kernels a second from source to loadable code object in memory, with hsaco and with AMD's comgr.
// `cargo xtask bench comgr` builds this and runs it: comgr SOURCE GPU.
#define _POSIX_C_SOURCE 200809L
#include <amd_comgr/amd_comgr.h>
#include <hsaco.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(1)))
#define COMGR(call) MUST(amd_comgr_##call == AMD_COMGR_STATUS_SUCCESS)

enum { SECONDS = 2, MOST_THREADS = 256 };

static char source[1 << 20], isa[99];
static size_t size;

static void with_hsaco(void) {
    hsaco_result *built = hsaco_build(&(hsaco_input){"kernel.s", source, size}, 1, NULL);
    MUST(hsaco_result_status(built) == HSACO_STATUS_OK);
    hsaco_free(built);
}

static void with_comgr(void) {
    amd_comgr_data_t text, code;
    amd_comgr_data_set_t sets[3];
    amd_comgr_action_info_t info;
    for (int i = 0; i < 3; i++) COMGR(create_data_set(&sets[i]));
    COMGR(create_data(AMD_COMGR_DATA_KIND_SOURCE, &text));
    COMGR(set_data(text, size, source));
    COMGR(set_data_name(text, "kernel.s"));
    COMGR(data_set_add(sets[0], text));
    COMGR(create_action_info(&info));
    COMGR(action_info_set_isa_name(info, isa));
    COMGR(do_action(AMD_COMGR_ACTION_ASSEMBLE_SOURCE_TO_RELOCATABLE, info, sets[0], sets[1]));
    COMGR(do_action(AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_EXECUTABLE, info, sets[1], sets[2]));
    COMGR(action_data_get_data(sets[2], AMD_COMGR_DATA_KIND_EXECUTABLE, 0, &code));
    COMGR(release_data(code));
    COMGR(release_data(text));
    COMGR(destroy_action_info(info));
    for (int i = 0; i < 3; i++) COMGR(destroy_data_set(sets[i]));
}

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

struct worker {
    pthread_t thread;
    void (*build)(void);
    long count;
};

static void *repeat(void *argument) {
    struct worker *worker = argument;
    for (double end = now(CLOCK_MONOTONIC) + SECONDS; now(CLOCK_MONOTONIC) < end; worker->count++) worker->build();
    return NULL;
}

static double rate(const char *name, void (*build)(void), int threads) {
    struct worker workers[MOST_THREADS];
    build();
    double start = now(CLOCK_MONOTONIC), cpu_start = now(CLOCK_PROCESS_CPUTIME_ID), count = 0;
    for (int i = 0; i < threads; i++) {
        workers[i] = (struct worker){.build = build};
        MUST(pthread_create(&workers[i].thread, NULL, repeat, &workers[i]) == 0);
    }
    for (int i = 0; i < threads; i++) {
        MUST(pthread_join(workers[i].thread, NULL) == 0);
        count += workers[i].count;
    }
    double rate = count / (now(CLOCK_MONOTONIC) - start), cpu = (now(CLOCK_PROCESS_CPUTIME_ID) - cpu_start) / count;
    printf("  %s, threads: %-3d %8.0f a second %8.1f us of CPU each\n", name, threads, rate, cpu * 1e6);
    return rate;
}

int main(int argc, char **argv) {
    MUST(argc == 3);
    FILE *file = fopen(argv[1], "rb");
    MUST(file && (size = fread(source, 1, sizeof source, file)) < sizeof source);
    snprintf(isa, sizeof isa, "amdgcn-amd-amdhsa--%s", argv[2]);
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    int counts[] = {1, cores < MOST_THREADS ? (int)cores : MOST_THREADS};
    for (int i = 0; i < 2; i++) {
        double ours = rate("hsaco", with_hsaco, counts[i]);
        printf("  speed-up: %.1f\n", ours / rate("comgr", with_comgr, counts[i]));
    }
    return 0;
}
