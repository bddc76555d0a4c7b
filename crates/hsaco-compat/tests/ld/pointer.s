; __global int Var; __global int *Ptr[] = {&Var};
	.protected Var, Ptr
	.globl Var, Ptr
	.type Var, @object
	.type Ptr, @object
	.bss
	.p2align 2
Var:	.long 0
	.size Var, 4
	.data
	.p2align 3
Ptr:	.quad Var
	.size Ptr, 8
