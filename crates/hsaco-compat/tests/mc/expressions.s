; mc -triple=amdgcn-amd-amdhsa -mcpu=gfx90a
.data
.quad 1 + 2 * 3, (1 + 2) * 3, 1 | 2 + 4, 1 + 2 << 3, 6 & 3 == 2, -7 / 2, -7 % 2
.quad 1 < 2, 2 <= 1, 1 <> 2, 1 != 1, 2 >= 2, 3 > 4, 1 && 2, 0 || 0, 1 || 0 && 0
.quad !0, !5, ~5, -+5, 5 ! 1, 5 ^ 1, -1 >> 60, [1 + 1] * 2
.quad max(1, -2, 7), or(1, 8), alignto(9, 8), totalnumvgprs(3, 9), extrasgprs(1, 0, 0)
.quad occupancy(10, 4, 256, 8, 10, 90, 40)
.quad later * 2, max(later, 1), end - start, (end - start) / 2
counter = 1
.quad counter
counter = counter + 1
.quad counter
.set later, 21
.set later, 22
.equ a, b + 1
.equiv b, 4
.quad a, later
.quad .amdgcn.gfx_generation_number, .amdgcn.gfx_generation_stepping, UC_VERSION_GFX12
start:
1: .long 1f - 1b
1: .long 1b - start, 2f - .
.uleb128 end - start
.fill (end - 2f) * 40, 1, 1
.sleb128 start - end
.p2align 3
2: .skip 4
end:
cursor = start
.rept 3
cursor = cursor + 4
.long cursor - start
.endr
