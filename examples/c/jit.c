// Builds a kernel in memory, as a JIT compiler would before hipModuleLoadData, and says what it uses.
//
//   cc jit.c $(pkg-config --cflags --libs hsaco) -o jit && ./jit scale.co
#include <hsaco.h>
#include <inttypes.h>
#include <stdio.h>

static const char source[] =
    ".globl scale\n"
    ".p2align 8\n"
    ".type scale, @function\n"
    "scale:\n"
    "  s_load_dwordx2 s[0:1], s[0:1], 0x0\n"
    "  v_lshlrev_b32 v0, 2, v0\n"
    "  s_waitcnt lgkmcnt(0)\n"
    "  global_load_dword v1, v0, s[0:1]\n"
    "  s_waitcnt vmcnt(0)\n"
    "  v_mul_lo_u32 v1, v1, FACTOR\n"
    "  global_store_dword v0, v1, s[0:1]\n"
    "  s_endpgm\n"
    ".size scale, .-scale\n"
    ".rodata\n"
    ".p2align 6\n"
    ".amdhsa_kernel scale\n"
    "  .amdhsa_kernarg_size 8\n"
    "  .amdhsa_user_sgpr_kernarg_segment_ptr 1\n"
    "  .amdhsa_next_free_vgpr 2\n"
    "  .amdhsa_next_free_sgpr 2\n"
    "  .amdhsa_accum_offset 4\n"
    ".end_amdhsa_kernel\n"
    ".amdgpu_metadata\n"
    "amdhsa.version: [1, 2]\n"
    "amdhsa.kernels:\n"
    "  - { .name: scale, .symbol: scale.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8,\n"
    "      .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64,\n"
    "      .sgpr_count: 8, .vgpr_count: 2, .max_flat_workgroup_size: 256,\n"
    "      .args: [{ .size: 8, .offset: 0, .value_kind: global_buffer, .address_space: global }] }\n"
    ".end_amdgpu_metadata\n";

static bool save(const char *path, const hsaco_input *code) {
    FILE *file = fopen(path, "wb");
    bool written = file && fwrite(code->data, 1, code->size, file) == code->size;
    if (file && fclose(file) == 0 && written) return true;
    perror(path);
    return false;
}

static void describe(const hsaco_input *code) {
    hsaco_result *found = hsaco_kernels(code, NULL);
    const hsaco_kernel *kernel;
    for (size_t i = 0; (kernel = hsaco_result_kernel(found, i)); i++)
        printf("%s on %s: %" PRId64 " VGPRs, occupancy %" PRId64 "\n", kernel->name, kernel->target, kernel->vgprs,
               kernel->occupancy);
    hsaco_free(found);
}

int main(int argc, char **argv) {
    hsaco_input input = {"scale.s", source, sizeof source - 1};
    const char *options[] = {"--gpu=gfx942", "--defsym=FACTOR=3", NULL};
    hsaco_result *built = hsaco_build(&input, 1, options);
    fputs(hsaco_result_messages(built), stderr);

    bool ok = hsaco_result_status(built) == HSACO_STATUS_OK;
    if (ok) {
        hsaco_input code = {"scale.co", NULL, 0};
        code.data = hsaco_result_data(built, &code.size);
        describe(&code);
        ok = argc < 2 || save(argv[1], &code);
    }
    hsaco_free(built);
    return ok ? 0 : 1;
}
