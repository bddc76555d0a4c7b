# Two offload binaries, back to back.
--- !Offload
Members:
  - ImageKind: IMG_Object
    OffloadKind: OFK_HIP
    String: [ { Key: triple, Value: amdgcn-amd-amdhsa }, { Key: arch, Value: gfx90a } ]
    Content: C0FFEE
  - { ImageKind: IMG_Bitcode, Flags: 3 }
