; mc -triple=amdgcn--amdpal -mcpu=gfx900
.amdgpu_pal_metadata
---
amdpal.pipelines:
  - .registers:
      0x2c0a (SPI_SHADER_PGM_RSRC1_PS): 1
      0x2c0d: 2
      7: -3
...
.end_amdgpu_pal_metadata
