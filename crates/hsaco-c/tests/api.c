// Uses every function of hsaco.h: api scale.s libsaxpy.so. It prints only when it fails.
#define _POSIX_C_SOURCE 200809L
#include <hsaco.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))
#define OPTIONS(...) ((const char *[]){__VA_ARGS__, NULL})
#define TEXT(name, text) (&(hsaco_input){name, text, sizeof text - 1})

static hsaco_input scale, library;

// At an odd address, and with nothing after it.
static hsaco_input read_file(const char *name, const char *path) {
    FILE *file = fopen(path, "rb");
    EXPECT(file && fseek(file, 0, SEEK_END) == 0);
    size_t size = (size_t)ftell(file);
    char *data = (char *)malloc(size + 1) + 1;
    rewind(file);
    EXPECT(fread(data, 1, size, file) == size && fclose(file) == 0);
    return (hsaco_input){name, data, size};
}

static hsaco_input product(const hsaco_result *result) {
    hsaco_input input = {"product", NULL, 0};
    input.data = hsaco_result_data(result, &input.size);
    EXPECT(hsaco_result_status(result) == HSACO_STATUS_OK && input.data && (uintptr_t)input.data % 8 == 0);
    return input;
}

static bool same(hsaco_input a, hsaco_input b) { return a.size == b.size && memcmp(a.data, b.data, a.size) == 0; }

static bool says(const hsaco_result *result, const char *text) { return strstr(hsaco_result_data(result, NULL), text); }

static void expect_failure(hsaco_result *result, const char *cause) {
    if (!strstr(hsaco_result_messages(result), cause)) fputs(hsaco_result_messages(result), stderr);
    EXPECT(hsaco_result_status(result) == HSACO_STATUS_FAILED && strstr(hsaco_result_messages(result), cause));
    EXPECT(hsaco_result_diagnostic(result, 0)->severity == HSACO_SEVERITY_ERROR);
    hsaco_free(result);
}

static void building_is_assembling_and_linking(void) {
    hsaco_result *assembled = hsaco_assemble(&scale, OPTIONS("--defsym=FACTOR=0x7"));
    hsaco_input object = product(assembled);
    hsaco_result *linked = hsaco_link(&object, 1, NULL), *built = hsaco_build(&scale, 1, OPTIONS("--defsym=FACTOR=7"));
    hsaco_input code = product(linked);
    EXPECT(same(code, product(built)) && !*hsaco_result_messages(built) && !hsaco_result_diagnostic(built, 0));
    hsaco_result *listing = hsaco_disassemble(&code, OPTIONS("--encoding"));
    EXPECT(says(listing, "v_cvt_f32_i32_e32 v2, 7") && says(listing, "; BF810000"));
    hsaco_free(assembled), hsaco_free(linked), hsaco_free(built), hsaco_free(listing);
}

static void errors_have_their_place(void) {
    hsaco_result *result = hsaco_assemble(TEXT("jit.s", "s_nop 0\n  s_endpgn"), OPTIONS("--gpu=MI300X"));
    const hsaco_diagnostic *error = hsaco_result_diagnostic(result, 0);
    EXPECT(!strcmp(error->file, "jit.s") && error->line == 2 && error->column == 3 && strstr(error->help, "s_endpgm"));
    size_t size = 1;
    EXPECT(!hsaco_result_data(result, &size) && size == 0);
    expect_failure(result, "jit.s:2:3");

    const hsaco_input *calls = TEXT(NULL, ".data\n.quad elsewhere\n");
    expect_failure(hsaco_build(calls, 1, OPTIONS("--gpu=gfx942")), "elsewhere");
    result = hsaco_build(calls, 1, OPTIONS("--gpu=gfx942", "--allow-undefined"));
    product(result);
    hsaco_free(result);
}

static void a_source_reads_files_only_if_it_may(void) {
    const hsaco_input *source = TEXT("outer.s", ".include \"scale.s\"\n");
    expect_failure(hsaco_assemble(source, OPTIONS("--gpu=gfx90a")), "scale.s");
    hsaco_result *result = hsaco_assemble(source, OPTIONS("--gpu=gfx90a", "--include=examples"));
    product(result);
    hsaco_free(result);
}

static void bad_arguments_are_errors(void) {
    expect_failure(hsaco_assemble(NULL, NULL), "NULL");
    expect_failure(hsaco_list(&(hsaco_input){"a", NULL, 4}, NULL), "a: the pointer is NULL");
    expect_failure(hsaco_list(&(hsaco_input){"a", "", SIZE_MAX}, NULL), "cannot be its size");
    expect_failure(hsaco_link(NULL, 0, NULL), "nothing to link");
    expect_failure(hsaco_link(&scale, 1, NULL), "scale.s");
    expect_failure(hsaco_link(&scale, 1, OPTIONS("--wave64")), "takes --allow-undefined");
    expect_failure(hsaco_assemble(&scale, OPTIONS("--gpu=gfx9999")), "gfx9999");
    expect_failure(hsaco_assemble(&scale, OPTIONS("--gpu=gfx90a", "--gpu=gfx942")), "several");
    expect_failure(hsaco_assemble(&scale, OPTIONS("--gpu=\xff")), "UTF-8");
    expect_failure(hsaco_check(&library, NULL), "--gpu");
    expect_failure(hsaco_lint(&library, OPTIONS("--gpu=gfx900")), "no code");
    expect_failure(hsaco_kernels(&(hsaco_input){"cut.so", library.data, library.size / 2}, NULL), "cut.so");
    EXPECT(hsaco_result_status(NULL) == HSACO_STATUS_FAILED && !*hsaco_result_messages(NULL));
    EXPECT(!hsaco_result_data(NULL, NULL) && !hsaco_result_object(NULL, 0) && !hsaco_result_kernel(NULL, 0));
    hsaco_free(NULL);
}

static void objects_are_listed_and_extracted(void) {
    hsaco_result *listed = hsaco_list(&library, NULL), *taken = hsaco_extract(&library, OPTIONS("--gpu=MI300X"));
    EXPECT(hsaco_result_object(listed, 3) && !hsaco_result_object(listed, 4) && !hsaco_result_object(taken, 1));
    const hsaco_object *place = hsaco_result_object(listed, 3), *object = hsaco_result_object(taken, 0);
    EXPECT(!strcmp(place->target, "gfx942") && !strcmp(place->file, "libsaxpy.so") && !place->data);
    EXPECT(object->size == 6408 && !memcmp(object->data, (const char *)library.data + place->offset, place->size));
    hsaco_free(listed), hsaco_free(taken);
}

static void kernels_have_their_figures(void) {
    hsaco_result *all = hsaco_kernels(&library, OPTIONS("--gpu=gfx942", "--threads=2"));
    const hsaco_kernel *saxpy = hsaco_result_kernel(all, 0);
    EXPECT(strstr(saxpy->name, "saxpy") && saxpy->vgprs == 6 && saxpy->sgprs == 18 && saxpy->occupancy == 8);
    EXPECT(saxpy->code_bytes == 108 && saxpy->wave_size == 64 && !saxpy->dynamic_stack);
    EXPECT(hsaco_result_kernel(all, 1) && !hsaco_result_kernel(all, 2) && says(all, "\"format_version\""));
    char option[99];
    snprintf(option, sizeof option, "--kernel=%s", saxpy->name);
    hsaco_result *one = hsaco_kernels(&library, OPTIONS("--gpu=gfx942", option));
    EXPECT(hsaco_result_kernel(one, 0) && !hsaco_result_kernel(one, 1));
    hsaco_free(all), hsaco_free(one);
}

static void check_and_lint_answer(void) {
    hsaco_result *yes = hsaco_check(&library, OPTIONS("--gpu=MI300X", "--rocm=6.4"));
    hsaco_result *no = hsaco_check(&library, OPTIONS("--gpu=gfx942", "--gpu=gfx908"));
    EXPECT(hsaco_result_status(yes) == HSACO_STATUS_OK && says(yes, "\"passes\":true"));
    EXPECT(hsaco_result_status(no) == HSACO_STATUS_NO && strstr(hsaco_result_messages(no), "gfx908"));

    const hsaco_input *hasty = TEXT("hasty.s", "s_load_dword s4, s[0:1], 0\nv_mov_b32 v1, s4\ns_endpgm\n");
    hsaco_result *found = hsaco_lint(hasty, OPTIONS("--gpu=gfx942"));
    hsaco_result *allowed = hsaco_lint(hasty, OPTIONS("--gpu=gfx942", "--allow=load-use"));
    const hsaco_diagnostic *finding;
    for (size_t i = 0; (finding = hsaco_result_diagnostic(found, i)) && strcmp(finding->rule, "load-use");) i++;
    EXPECT(hsaco_result_status(found) == HSACO_STATUS_NO && hsaco_result_status(allowed) == HSACO_STATUS_OK);
    EXPECT(finding && finding->line == 2 && strstr(finding->help, "lgkmcnt(0)"));
    hsaco_free(yes), hsaco_free(no), hsaco_free(found), hsaco_free(allowed);
}

static void some_of_each(void) {
    building_is_assembling_and_linking();
    kernels_have_their_figures();
    check_and_lint_answer();
}

static atomic_bool stop;

static void *keep_busy(void *nothing) {
    do some_of_each();
    while (!stop);
    return nothing;
}

// This goes first, so that a fork can also meet the very first call.
static void threads_work_and_so_do_their_forks(int forks) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) EXPECT(pthread_create(&threads[i], NULL, keep_busy, NULL) == 0);
    for (int i = 0; i < forks; i++) {
        int status;
        pid_t child = fork();
        if (child == 0) alarm(60), some_of_each(), _exit(0);
        EXPECT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    }
    stop = true;
    for (int i = 0; i < 3; i++) EXPECT(pthread_join(threads[i], NULL) == 0);
}

int main(int argc, char **argv) {
    EXPECT(argc == 3 && strchr(hsaco_version(), '.'));
    scale = read_file("scale.s", argv[1]), library = read_file("libsaxpy.so", argv[2]);
#ifdef __SANITIZE_ADDRESS__
    // The sanitizer's own allocator can be left locked by a fork.
    threads_work_and_so_do_their_forks(0);
#else
    threads_work_and_so_do_their_forks(10);
#endif
    errors_have_their_place();
    a_source_reads_files_only_if_it_may();
    bad_arguments_are_errors();
    objects_are_listed_and_extracted();
    return 0;
}
