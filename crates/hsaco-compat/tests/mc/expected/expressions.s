	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
	.data
	.quad	7
	.quad	9
	.quad	7
	.quad	17
	.quad	-1
	.quad	-3
	.quad	-1
	.quad	-1
	.quad	0
	.quad	-1
	.quad	0
	.quad	-1
	.quad	0
	.quad	1
	.quad	0
	.quad	1
	.quad	1
	.quad	0
	.quad	-6
	.quad	-5
	.quad	-1
	.quad	4
	.quad	15
	.quad	4
	.quad	7
	.quad	9
	.quad	16
	.quad	15
	.quad	2
	.quad	6
	.quad	later*2
	.quad	max(later, 1)
	.quad	end-start
	.quad	(end-start)/2
.set counter, 1
	.quad	1
.set counter, 2
	.quad	2
.set later, 21
	.no_dead_strip	later
.set later, 22
	.no_dead_strip	later
.set a, b+1
	.no_dead_strip	a
.set b, 4
	.no_dead_strip	b
	.quad	5
	.quad	22
	.quad	9
	.quad	10
	.quad	9
start:
.Ltmp0:
	.long	.Ltmp1-.Ltmp0
.Ltmp1:
	.long	.Ltmp1-start
.Ltmp3:
	.long	.Ltmp2-.Ltmp3
	.uleb128 end-start
	.fill	(end-.Ltmp2)*40, 1, 0x1
	.sleb128 start-end
	.p2align	3, 0x0
.Ltmp2:
	.zero	4
end:
.set cursor, start
.set cursor, cursor+4
	.long	cursor-start
.set cursor, cursor+4
	.long	cursor-start
.set cursor, cursor+4
	.long	cursor-start
