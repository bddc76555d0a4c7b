
	.amdgpu_pal_metadata
---
amdpal.pipelines:
  - .registers:
      0x7:             -3
      '0x2c0a (SPI_SHADER_PGM_RSRC1_PS)': 0x1
      '0x2c0d (SPI_SHADER_USER_DATA_PS_1)': 0x2
...
	.end_amdgpu_pal_metadata
