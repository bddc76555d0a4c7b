# A COFF object with a short and a long section name.
--- !COFF
header: { Machine: IMAGE_FILE_MACHINE_AMD64, Characteristics: [ IMAGE_FILE_LARGE_ADDRESS_AWARE ] }
sections:
  - { Name: .text, Characteristics: [ IMAGE_SCN_CNT_CODE, IMAGE_SCN_MEM_READ ], Alignment: 16, SectionData: C3 }
  - { Name: .llvm.offloading, Characteristics: [], SectionData: '0102' }
symbols:
