#!/usr/bin/env bash
# Remakes libsaxpy.so from saxpy.hip, and tile.co from tile.hip. It needs clang 22 and lld 22, and no ROCm.
# The library has no start files to run its exit handler on dlclose, so it is marked to stay loaded.
set -euo pipefail
cd "$(dirname "$0")"

"${CLANG:-clang-22}" -x hip -std=c++17 -O2 -nogpulib -nogpuinc -no-hip-rt -fhip-new-launch-api -cuid=saxpy \
  --offload-arch=gfx90a:xnack-,gfx942,gfx1100,gfx1201 \
  -fPIC -shared -nostdlib -fuse-ld=lld -Wl,--build-id=none,-z,nodelete saxpy.hip -o libsaxpy.so
"${CLANG:-clang-22}" -x hip -std=c++17 -O3 -gline-tables-only -fdebug-compilation-dir=examples -nogpulib -nogpuinc \
  -cuid=tile --offload-arch=gfx942 --offload-device-only --no-gpu-bundle-output tile.hip -o tile.co
chmod a-x libsaxpy.so tile.co
