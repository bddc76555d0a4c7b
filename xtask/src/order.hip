// A kernel with a little of everything, for `cargo xtask order` to assemble and link.
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))

extern "C" __global__ void smooth(float *out, const float *in, const _Float16 *weights, int *count, int size) {
  __shared__ float row[256];
  int lane = __builtin_amdgcn_workitem_id_x(), at = __builtin_amdgcn_workgroup_id_x() * 256 + lane;
  row[lane] = at < size ? in[at] : 1.0f;
  __builtin_amdgcn_s_barrier();
  float sum = 0, total = 0.001f;
  for (int step = 0; step < size % 256; step++) {
    sum += 0.5f * weights[step] * row[(lane + step) % 256];
    total += __builtin_fabsf(weights[step]);
  }
  if (sum > 4.0f)
    __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
  out[at] = __builtin_sqrtf(sum / total);
}
