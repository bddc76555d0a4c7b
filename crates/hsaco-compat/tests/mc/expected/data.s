	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
	.data
	.byte	1
	.byte	-1
	.byte	255
	.byte	97
	.byte	10
	.byte	5
	.byte	15
	.byte	31
	.short	1
	.short	-2
	.long	4294967295
	.long	10
	.quad	-1
	.quad	-9223372036854775808
	.quad	4609434218613702656
	.quad	-7373874951294615808
	.quad	1234605616436508552
	.long	1069547520
	.long	4286578688
	.long	2147483647
	.long	1036831949
	.long	1077936128
	.long	1077936128
	.quad	4591870180066957722
	.quad	-4656613928310035972
	.quad	4602678819172646912
	.ascii	"a\n\001\377\"\\;"
	.byte	98
	.byte	99
	.ascii	"text // kept"
	.byte	0
	.byte	0
	.zero	3
	.zero	2,7
	.fill	2, 4, 0x1234
	.fill	2, 1, 0x0
	.fill	1, 8, 0x5
	.fill	2, 3, 0x10203
	.byte	0
	.byte	127
	.ascii	"\254\002"
	.ascii	"\377\377\377\377\377\377\377\377\377\001"
	.byte	63
	.asciz	"\300"
	.byte	64
	.ascii	"\277\177"
	.ascii	"\324}"
	.p2align	4, 0x0
	.byte	1
	.p2align	3, 0xee
	.byte	1
	.p2align	4, 0x0, 3
	.p2align	2, 0x0
.p2alignl 5, 0x1020304
.p2alignw 6, 0x506
.org 300, 9
.Ltmp0:
.org .Ltmp0+4, 0
	.section	.bss,"aw",@nobits
	.zero	100000
	.p2align	8, 0x0
	.long	0
