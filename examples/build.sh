#!/usr/bin/env bash
# Remakes libsaxpy.so from saxpy.hip. It needs clang 22 and lld 22, and no ROCm.
# It has no start files to run its exit handler on dlclose, so it is marked to stay loaded.
set -euo pipefail
cd "$(dirname "$0")"

"${CLANG:-clang-22}" -x hip -std=c++17 -O2 -nogpulib -nogpuinc -no-hip-rt -fhip-new-launch-api -cuid=saxpy \
  --offload-arch=gfx90a:xnack-,gfx942,gfx1100,gfx1201 \
  -fPIC -shared -nostdlib -fuse-ld=lld -Wl,--build-id=none,-z,nodelete saxpy.hip -o libsaxpy.so
chmod a-x libsaxpy.so
