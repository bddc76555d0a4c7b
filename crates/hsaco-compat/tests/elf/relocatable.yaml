# An object file with one of each kind of section that a compiler makes.
--- !ELF
FileHeader:
  Class: ELFCLASS[[BITS=64]]
  Data: ELFDATA2[[ORDER=LSB]]
  OSABI: ELFOSABI_AMDGPU_HSA
  ABIVersion: 4
  Type: ET_REL
  Machine: EM_AMDGPU
  Flags: [ EF_AMDGPU_MACH_AMDGCN_GFX9_GENERIC, EF_AMDGPU_FEATURE_XNACK_OFF_V4, EF_AMDGPU_GENERIC_VERSION_V1 ]
Sections:
  - { Name: .text, Type: SHT_PROGBITS, Flags: [ SHF_ALLOC, SHF_EXECINSTR ], AddressAlign: 256, Content: 000081BF }
  - { Name: .text (1), Type: SHT_PROGBITS, Flags: [ SHF_ALLOC, SHF_EXECINSTR, SHF_GROUP ], Content: '00', Size: 20 }
  - Name: .group
    Type: SHT_GROUP
    Info: _Z5scalePfi
    AddressAlign: 4
    Members: [ { SectionOrType: GRP_COMDAT }, { SectionOrType: .text (1) } ]
  - Name: .rela.text
    Type: SHT_RELA
    Flags: [ SHF_INFO_LINK ]
    Info: .text (1)
    AddressAlign: 8
    Relocations:
      - { Offset: 4, Symbol: outside, Type: R_AMDGPU_REL32_LO, Addend: -4 }
      - { Offset: 8, Symbol: 1, Type: R_AMDGPU_ABS32, Addend: 16 }
      - { Offset: 12, Type: 200, Addend: 3 }
  - { Name: .stack_sizes, Type: SHT_PROGBITS, Link: .text (1), Entries: [ { Size: 300 } ] }
  - Name: .rel.stack_sizes
    Type: SHT_REL
    Info: .stack_sizes
    AddressAlign: 8
    Relocations: [ { Symbol: _Z5scalePfi, Type: R_AMDGPU_ABS64 } ]
  - { Name: .bss, Type: SHT_NOBITS, Flags: [ SHF_ALLOC, SHF_WRITE ], Size: 0x100000 }
  - { Type: Fill, Pattern: AABB, Size: 3 }
  - { Name: .comment, Type: SHT_PROGBITS, Flags: [ SHF_MERGE, SHF_STRINGS ], EntSize: 1, Content: 006F6E650074091B6F00 }
  - { Name: .linker-options, Type: SHT_LLVM_LINKER_OPTIONS, Options: [ { Name: key, Value: value } ] }
  - { Name: .deplibs, Type: SHT_LLVM_DEPENDENT_LIBRARIES, Libraries: [ m, 'a b' ] }
  - { Name: .llvm_addrsig, Type: SHT_LLVM_ADDRSIG, Symbols: [ outside, _Z5scalePfi, 'local (1)' ] }
Symbols:
  - { Type: STT_SECTION, Section: .text }
  - { Name: local, Section: .text, Value: 2, Other: [ STV_HIDDEN ] }
  - { Name: local (1), Type: STT_FILE, Index: SHN_ABS }
  - { Name: _Z5scalePfi, Type: STT_FUNC, Section: .text (1), Binding: STB_WEAK, Size: 20, Other: [ STV_PROTECTED ] }
  - { Name: outside, Binding: STB_GLOBAL }
  - { Name: shared, Type: STT_OBJECT, Index: SHN_AMDGPU_LDS, Binding: STB_GLOBAL, Value: 4, Size: 123456 }
DWARF:
  debug_str: [ a, '1', 'float*' ]
  debug_aranges: [ { Version: 2, CuOffset: 0, Descriptors: [ { Address: 16, Length: 4 } ] } ]
  debug_addr: [ { Version: 5, Entries: [ { Address: 0 }, { Address: 256 } ] } ]
