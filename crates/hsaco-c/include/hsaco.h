// hsaco: assemble, link and look inside AMD GPU code, on buffers in memory.
//
// Each job returns a result, which is never NULL, and which hsaco_free frees. All that a result points to lasts until
// then. A job keeps no pointer to its arguments, never prints, and may run on any thread, also after fork.
//
// `options` is NULL, or an array that ends with NULL: {"--gpu=gfx942", "--defsym=N=4", NULL}. Each job names those
// that it takes, and refuses others. Text is UTF-8.
//
// A later release may add fields to the end of the structs that a result points to, so keep to the pointers that it
// gives. What this file declares keeps working, without compiling again, in every later release.

#ifndef HSACO_H
#define HSACO_H

// cbindgen makes this file from crates/hsaco-c/src.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a job went. The numbers are the command's exit codes.
typedef enum hsaco_status {
    // Done, or yes.
    HSACO_STATUS_OK = 0,
    // The answer of hsaco_check or hsaco_lint is no.
    HSACO_STATUS_NO = 1,
    // The job could not be done, or not whole. Of a damaged file, the result still has the sound parts.
    HSACO_STATUS_FAILED = 2,
} hsaco_status;

// How much a diagnostic matters.
typedef enum hsaco_severity {
    HSACO_SEVERITY_ERROR = 0,
    HSACO_SEVERITY_WARNING = 1,
    HSACO_SEVERITY_NOTE = 2,
} hsaco_severity;

// What a job gives. It does not change, so threads may share it.
typedef struct hsaco_result hsaco_result;

// A file in memory.
typedef struct hsaco_input {
    // What messages call it. It may be NULL.
    const char *name;
    // Its bytes, at any alignment. Source needs no zero at its end.
    const void *data;
    // How many there are.
    size_t size;
} hsaco_input;

// An error or warning, or a finding of hsaco_lint. A string that does not apply is NULL.
typedef struct hsaco_diagnostic {
    enum hsaco_severity severity;
    // What is wrong. Its words may change.
    const char *message;
    // What to do about it.
    const char *help;
    // The source or file.
    const char *file;
    // From 1, or 0 if there is none.
    uint32_t line;
    // In bytes, from 1.
    uint32_t column;
    // The rule of a finding, such as "load-use".
    const char *rule;
    // The mangled name of a finding's function.
    const char *kernel;
    // The address of a finding's instruction, or -1.
    int64_t address;
} hsaco_diagnostic;

// An AMD GPU ELF file, and where it was found.
typedef struct hsaco_object {
    // A target ID such as "gfx90a:xnack-", or NULL if hsaco does not know the processor.
    const char *target;
    // The input's name, with the way through archives and packages.
    const char *file;
    // The number of its bundle there.
    size_t bundle;
    // Where it starts there, or -1 if it is compressed.
    int64_t offset;
    // In bytes.
    uint64_t size;
    // The whole file, after hsaco_extract. Otherwise NULL.
    const void *data;
} hsaco_object;

// What a kernel uses. A figure that the code does not tell is -1.
typedef struct hsaco_kernel {
    // Mangled.
    const char *name;
    // A target ID, or NULL if hsaco does not know the processor.
    const char *target;
    // For each work-item. Where there are AGPRs, this is what the two kinds take together.
    int64_t vgprs;
    int64_t agprs;
    // For each wave, with those that are reserved.
    int64_t sgprs;
    int64_t vgpr_spills;
    int64_t sgpr_spills;
    // For each work-item.
    int64_t scratch_bytes;
    // For each work-group, without what a launch adds.
    int64_t lds_bytes;
    // Without the functions that it calls.
    int64_t code_bytes;
    int64_t wave_size;
    int64_t max_workgroup_size;
    // The waves per SIMD that the hardware can hold.
    int64_t occupancy;
    // The most that the processor allows.
    int64_t max_occupancy;
    // Whether it may need more than scratch_bytes, as with recursion.
    bool dynamic_stack;
} hsaco_kernel;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0". It is never freed.
const char *hsaco_version(void);

// Assembles one source. The data is an object file, for hsaco_link.
//
// Options: --gpu=GPU, if the source has no .amdgcn_target; --defsym=NAME=NUMBER; --wave64; --code-object-version=N;
// --include=DIR, without which a source can read no file.
struct hsaco_result *hsaco_assemble(const struct hsaco_input *source, const char *const *options);

// Links object files and archives. The data is a code object that the runtime can load.
//
// Options: --allow-undefined, --gc-sections.
struct hsaco_result *hsaco_link(const struct hsaco_input *inputs, size_t count, const char *const *options);

// Assembles the inputs that are source, links them with the rest, and warns of what would fail on a GPU. The data is
// a code object that the runtime can load.
//
// Options: those of hsaco_assemble and hsaco_link.
struct hsaco_result *hsaco_build(const struct hsaco_input *inputs, size_t count, const char *const *options);

// Finds the code objects in a code object, bundle, library, archive or package. The result has objects.
//
// Options: --gpu=GPU, for only the code that runs on one of these.
struct hsaco_result *hsaco_list(const struct hsaco_input *file, const char *const *options);

// The same as hsaco_list, and each object has its data.
struct hsaco_result *hsaco_extract(const struct hsaco_input *file, const char *const *options);

// Lists the instructions in any file that hsaco_list takes. The data is the text of `hsaco disasm`.
//
// Options: --gpu=GPU; --kernel=NAME, for only the functions with these mangled names; --encoding; --threads=N.
struct hsaco_result *hsaco_disassemble(const struct hsaco_input *file, const char *const *options);

// Reads what each kernel uses, in any file that hsaco_list takes. The result has kernels, and the data is the JSON of
// `hsaco kernels`.
//
// Options: --gpu=GPU, --kernel=NAME, --threads=N.
struct hsaco_result *hsaco_kernels(const struct hsaco_input *file, const char *const *options);

// Tells by its status whether the HIP runtime would load a file's code on some GPUs. The data is the JSON of
// `hsaco check`.
//
// Options: --gpu=GPU, at least once; --rocm=RELEASE; --threads=N.
struct hsaco_result *hsaco_check(const struct hsaco_input *file, const char *const *options);

// Finds missing waits, hazards and launch faults, in a source or in any file that hsaco_list takes. Each finding is a
// diagnostic, and the data is the JSON of `hsaco lint`.
//
// Options: --gpu=GPU, --kernel=NAME, --pedantic, --allow=RULE, --deny=RULE, --threads=N, and for a source
// --defsym=NAME=NUMBER, --wave64 and --include=DIR.
struct hsaco_result *hsaco_lint(const struct hsaco_input *file, const char *const *options);

// How the job went.
enum hsaco_status hsaco_result_status(const struct hsaco_result *result);

// All errors and warnings, as the command prints them. It is "" if there are none.
const char *hsaco_result_messages(const struct hsaco_result *result);

// What the job made, aligned for any ELF structure, or NULL. A zero byte follows it, so text is a C string. Unless
// `size` is NULL, it gets the length without that byte.
const void *hsaco_result_data(const struct hsaco_result *result, size_t *size);

// An error, warning or finding, counted from 0. It is NULL after the last.
const struct hsaco_diagnostic *hsaco_result_diagnostic(const struct hsaco_result *result, size_t index);

// A code object, counted from 0. It is NULL after the last.
const struct hsaco_object *hsaco_result_object(const struct hsaco_result *result, size_t index);

// A kernel, counted from 0. It is NULL after the last.
const struct hsaco_kernel *hsaco_result_kernel(const struct hsaco_result *result, size_t index);

// Frees a result and all that it points to. NULL does nothing.
void hsaco_free(struct hsaco_result *result);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* HSACO_H */
