# A shared object with all that the dynamic table can point to.
--- !ELF
FileHeader:
  Class: ELFCLASS[[BITS=64]]
  Data: ELFDATA2[[ORDER=LSB]]
  Type: ET_DYN
  Machine: [[MACHINE=EM_X86_64]]
  Entry: 0x900
  # -DHEADERS=0 strips the section headers.
  EShOff: [[HEADERS=<none>]]
  EShNum: [[HEADERS=<none>]]
  EShStrNdx: [[HEADERS=<none>]]
ProgramHeaders:
  - { Type: PT_LOAD, Flags: [ PF_R, PF_W ], FirstSec: .interp, LastSec: .bss, VAddr: 0x200, Align: 0x100 }
  - { Type: PT_INTERP, Flags: [ PF_R ], FirstSec: .interp, LastSec: .interp, VAddr: 0x200 }
  - { Type: PT_DYNAMIC, Flags: [ PF_R ], FirstSec: .dynamic, LastSec: .dynamic, VAddr: 0xa00 }
  - { Type: PT_NOTE, FirstSec: .note, LastSec: .note, VAddr: 0x280 }
  - { Type: PT_GNU_STACK }
Sections:
  - { Name: .interp, Type: SHT_PROGBITS, Flags: [ SHF_ALLOC ], Address: 0x200, Offset: 0x200, Content: 2F6C6400 }
  - Name: .note
    Type: SHT_NOTE
    Flags: [ SHF_ALLOC ]
    Address: 0x280
    Offset: 0x280
    AddressAlign: 4
    Notes:
      - { Name: GNU, Type: NT_GNU_BUILD_ID, Desc: 0123456789ABCDEF }
      - { Name: GNU, Type: NT_GNU_ABI_TAG, Desc: '00000000030000000200000000000000' }
      - { Name: other, Type: 77, Desc: 000102030405060708090A0B0C0D0E0F4142 }
  - { Name: .dynsym, Type: SHT_DYNSYM, Flags: [ SHF_ALLOC ], Address: 0x300, Offset: 0x300 }
  - { Name: .dynstr, Type: SHT_STRTAB, Flags: [ SHF_ALLOC ], Address: 0x400, Offset: 0x400 }
  - { Name: .hash, Type: SHT_HASH, Flags: [ SHF_ALLOC ], Address: 0x480, Offset: 0x480, Bucket: [ 3, 0 ], Chain: [ 0, 0, 1, 2 ] }
  - Name: .gnu.hash
    Type: SHT_GNU_HASH
    Flags: [ SHF_ALLOC ]
    Address: 0x500
    Offset: 0x500
    Header: { SymNdx: 2, Shift2: 26 }
    BloomFilter: [ 0x1234 ]
    HashBuckets: [ 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 ]
    HashValues: [ 0x10, 0x21 ]
  - { Name: .gnu.version, Type: SHT_GNU_versym, Flags: [ SHF_ALLOC ], Address: 0x580, Offset: 0x580, Entries: [ 0, 3, 2, 0x8002 ] }
  - Name: .gnu.version_d
    Type: SHT_GNU_verdef
    Flags: [ SHF_ALLOC ]
    Address: 0x600
    Offset: 0x600
    Entries: [ { Flags: 1, VersionNdx: 1, Hash: 5, Names: [ self.so ] }, { VersionNdx: 2, Hash: 6, Names: [ V2, V1 ] } ]
  - Name: .gnu.version_r
    Type: SHT_GNU_verneed
    Flags: [ SHF_ALLOC ]
    Address: 0x680
    Offset: 0x680
    Dependencies: [ { Version: 1, File: libc.so, Entries: [ { Name: C1, Hash: 7, Flags: 2, Other: 3 } ] } ]
  - Name: .rela.dyn
    Type: SHT_RELA
    Flags: [ SHF_ALLOC ]
    Address: 0x700
    Offset: 0x700
    Link: .dynsym
    Relocations: [ { Offset: 0x900, Symbol: needed, Type: 1, Addend: 8 }, { Offset: 0x908, Type: 8, Addend: 0x910 } ]
  - { Name: .relr.dyn, Type: SHT_RELR, Flags: [ SHF_ALLOC ], Address: 0x800, Offset: 0x800, Entries: [ 0x910, 0xb ] }
  - { Name: .data, Type: SHT_PROGBITS, Flags: [ SHF_ALLOC, SHF_WRITE ], Address: 0x900, Offset: 0x900, Size: 0x43 }
  - Name: .dynamic
    Type: SHT_DYNAMIC
    Flags: [ SHF_ALLOC, SHF_WRITE ]
    Address: 0xa00
    Offset: 0xa00
    Link: .dynstr
    Entries:
      - { Tag: DT_NEEDED, Value: 1 }
      - { Tag: DT_SONAME, Value: 8 }
      - { Tag: DT_RUNPATH, Value: 1 }
      - { Tag: DT_FLAGS, Value: 10 }
      - { Tag: DT_SYMTAB, Value: 0x300 }
      - { Tag: DT_STRTAB, Value: 0x400 }
      - { Tag: DT_STRSZ, Value: 48 }
      - { Tag: DT_HASH, Value: 0x480 }
      - { Tag: DT_GNU_HASH, Value: 0x500 }
      - { Tag: DT_RELA, Value: 0x700 }
      - { Tag: DT_RELASZ, Value: 48 }
      - { Tag: DT_RELAENT, Value: [[RELAENT=24]] }
      - { Tag: DT_VERDEFNUM, Value: 2 }
      - { Tag: 0x60001234, Value: 0xab }
      - { Tag: DT_NULL, Value: 0 }
  - { Name: .bss, Type: SHT_NOBITS, Flags: [ SHF_ALLOC, SHF_WRITE ], Size: 0x10 }
  # A CIE, and an FDE with a step, an offset and an expression.
  - Name: .eh_frame
    Type: SHT_PROGBITS
    Content: 1000000000000000017A5200047C10011B0C07081800000018000000E40800001000000000410E1086020F037708060000000000
Symbols:
  - { Name: start, Section: .data, Value: 0x910 }
DynamicSymbols:
  - { Name: needed, Type: STT_FUNC, Binding: STB_GLOBAL }
  - { Name: _Z1fv, Type: STT_FUNC, Section: .data, Binding: STB_GLOBAL, Value: 0x900, Size: 4 }
  - { Name: hidden, Type: STT_OBJECT, Section: .data, Binding: STB_GLOBAL, Value: 0x904 }
