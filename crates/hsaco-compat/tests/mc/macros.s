; mc -triple=amdgcn-amd-amdhsa -mcpu=gfx90a
.data
.macro show a, b=2, c:vararg
.ascii "[\a][\b][\c][\@][\+]"
.endm
show 1
show 1 2 3
show 1 + 2, 3
show 1 +2 3
show (1 2) x , y,z  w
show b=5, a=v[1:2]
show ,,
show a b - c
show "x y", "z" ; a comment
show a== b, a << 2
.macro count n:req
.if \n > 0
count (\n - 1)
.byte \n
.exitm
.endif
.byte 0xff
.endm
count 3
.macro maker name
.macro \name\()_twice value
.byte \value, \value
.endm
.endm
maker put
put_twice 7
.purgem put_twice
.irp x, 1, 2 3
.irpc y, 45
.byte \x\y
.endr
.endr
.rept 3
.byte \+
.endr
.rept 0
.error "never"
.endr
.altmacro
.macro joined a, b
.ascii "[a][\b][a&b]"
.endm
joined %1+2, <x, !>y>
.noaltmacro
.macro branches n
.if \n == 1
.byte 1
.elseif \n == 2
.if 0
junk here
.else
.byte 2
.endif
.else
.byte 3
.endif
.endm
branches 1
branches 2
branches 3
label:
.ifdef label
.ifndef other
.byte 4
.endif
.endif
.ifnb x
.ifb
.ifc a b , a b
.ifnc a, b
.ifeqs "a", "a"
.ifnes "a", "b"
.IFGE 0
.iflt -1
.byte 5
.ENDIF
.endif
.endif
.endif
.endif
.endif
.endif
.endif
