// The kernel of tile.co, which spills: docs/explain.md finds out why.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))

constexpr int TILE = 11;

__device__ static void load(float (&to)[TILE], const float *from) {
  for (int i = 0; i < TILE; i++)
    to[i] = from[i];
}

__device__ static void add_product(float (&sum)[TILE][TILE], const float (&a)[TILE], const float (&b)[TILE]) {
  for (int i = 0; i < TILE; i++)
    for (int j = 0; j < TILE; j++)
      sum[i][j] += a[i] * b[j];
}

// Each work-item makes one tile of a matrix product.
extern "C" __global__ void multiply(const float *left, const float *right, float *product, int depth, int pitch) {
  unsigned row = __builtin_amdgcn_workitem_id_y() * TILE, column = __builtin_amdgcn_workitem_id_x() * TILE;
  float sum[TILE][TILE] = {}, a[TILE], b[TILE];
  for (int k = 0; k < depth; k++) {
    load(a, left + k * pitch + row);
    load(b, right + k * pitch + column);
    add_product(sum, a, b);
  }
  for (int i = 0; i < TILE; i++)
    for (int j = 0; j < TILE; j++)
      product[(row + i) * pitch + column + j] = sum[i][j];
}
