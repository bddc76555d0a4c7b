	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
	.data

	.ascii	"[1][2][][0][0]"
	.ascii	"[1][2][3][1][1]"
	.ascii	"[1+2][3][][2][2]"
	.ascii	"[1+2][3][][3][3]"
	.ascii	"[(1 2)][x][y,z  w][4][4]"
	.ascii	"[v[1:2]][5][][5][5]"
	.ascii	"[][2][][6][6]"
	.ascii	"[a][b-c][][7][7]"
	.ascii	"[x y][z][][8][8]"
	.ascii	"[a==b][a<<2][][9][9]"

	.byte	255
	.byte	1
	.byte	2
	.byte	3


	.byte	7
	.byte	7
	.byte	14
	.byte	15
	.byte	24
	.byte	25
	.byte	34
	.byte	35
	.byte	0
	.byte	1
	.byte	2

	.ascii	"[3][x, >y][3x, >y]"

	.byte	1
	.byte	2
	.byte	3
label:
	.byte	4


	.byte	5
