#include "textflag.h"

TEXT ·Addresses(SB), NOSPLIT, $0-24
	MOVQ addresses_base+0(FP), SI
	MOVQ addresses_len+8(FP), CX

next:
	SUBQ       $1, CX
	JLT        done
	MOVQ       (SI), AX
	PREFETCHT0 (AX)
	PREFETCHT0 63(AX)
	ADDQ       $8, SI
	JMP        next

done:
	RET
