// The kernels of libsaxpy.so. They use only clang's builtins, so they compile without ROCm.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))

// What clang's launch stubs call, as the HIP headers would declare it.
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

// clang's registration calls this. The C library has it only in its static part, which is not linked in.
extern "C" int __cxa_atexit(void (*)(), void *, void *);
extern "C" __attribute__((visibility("hidden"))) int atexit(void (*handler)()) {
  return __cxa_atexit(handler, nullptr, nullptr);
}

constexpr unsigned GROUP_SIZE = 256;

__device__ static unsigned lane() { return __builtin_amdgcn_workitem_id_x(); }
__device__ static unsigned index() { return __builtin_amdgcn_workgroup_id_x() * GROUP_SIZE + lane(); }

__device__ static void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// y = a * x + y
__global__ void saxpy(unsigned n, float a, const float *x, float *y) {
  if (unsigned i = index(); i < n)
    y[i] = a * x[i] + y[i];
}

// Each work-group adds up its part of x.
template <typename T> __global__ void group_sum(unsigned n, const T *x, T *sums) {
  __shared__ T partial[GROUP_SIZE];
  partial[lane()] = index() < n ? x[index()] : 0;
#pragma nounroll
  for (unsigned step = GROUP_SIZE / 2; step > 0; step /= 2) {
    barrier();
    if (lane() < step)
      partial[lane()] += partial[lane() + step];
  }
  if (lane() == 0)
    sums[__builtin_amdgcn_workgroup_id_x()] = partial[0];
}

template __global__ void group_sum(unsigned, const float *, float *);
