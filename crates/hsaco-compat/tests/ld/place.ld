/* Some sections by name, and the rest left to the linker. */
ENTRY(kernel)
gap = 2K;
SECTIONS {
  . = 0x1000 + SIZEOF_HEADERS;
  .rodata : { *(SORT(.rodata*)) }
  .text 0x4000 : { KEEP(*(.text.unused)) . = ALIGN(64); middle = .; *(.text .text.*) }
  text_size = SIZEOF(.text);
  . = ALIGN(CONSTANT(MAXPAGESIZE)) + gap;
  .data : ALIGN(32) { *third.o(.data) *(.data) . += 16; PROVIDE(optional = .); PROVIDE(unasked = .); }
  /DISCARD/ : { *(.debug_ranges) }
}
