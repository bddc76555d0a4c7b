// A host file as clang makes them, with the bundles in the files 0.bundle and 1.bundle.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unwind.h>

__asm__(".pushsection .hip_fatbin, \"a\"\n"
        ".p2align 12\n first: .incbin \"0.bundle\"\n"
        ".p2align 12\n second: .incbin \"1.bundle\"\n"
        ".popsection");
extern const char first[] __attribute__((visibility("hidden"))), second[] __attribute__((visibility("hidden")));

struct wrapper { uint32_t magic, version; const char *bundle; void *unused; };
__attribute__((section(".hipFatBinSegment"), aligned(8)))
static volatile struct wrapper wrappers[] = {{0x48495046, 1, first, 0}, {0x48495046, 1, second, 0}};

#ifdef STRAY_POINTER
const char *stray = second + 8;
#endif

static volatile char zeros[9000];

static uint64_t number(const char *at, size_t size) {
  uint64_t value = 0;
  memcpy(&value, at, size);
  return value;
}

static uint64_t size_of(const char *bundle) {
  if (memcmp(bundle, "CCOB", 4) == 0)
    return number(bundle + 8, 4);
  uint64_t size = 0;
  const char *row = bundle + 32;
  for (uint64_t left = number(bundle + 24, 8); left > 0; left--, row += 24 + number(row + 16, 8))
    size = number(row, 8) + number(row + 8, 8);
  return size;
}

// Writes the bundles as they lie in memory. It fails if the unwind tables, which follow them, or the zeros are lost.
int dump(void) {
  for (int index = 0; index < 2; index++)
    fwrite(wrappers[index].bundle, 1, size_of(wrappers[index].bundle), stdout);
  for (size_t index = 0; index < sizeof zeros; index++)
    if (zeros[index])
      return 1;
  uint64_t (*volatile function)(const char *) = size_of;
  return _Unwind_FindEnclosingFunction((char *)function + 2) != (void *)function;
}
