; mc -triple=amdgcn--amdpal -mcpu=gfx900
.amd_amdgpu_pal_metadata 0x2c0a, 1, 5, 2, 5, 4
