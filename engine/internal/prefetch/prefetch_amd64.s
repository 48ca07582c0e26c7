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

TEXT ·lines(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), SI
	MOVQ size+8(FP), CX
	ADDQ SI, CX

next:
	CMPQ SI, CX
	JCC  done
	BYTE $0x0f; BYTE $0x0d; BYTE $0x0e // PREFETCHW (SI), for which the assembler has no name
	ADDQ $64, SI
	JMP  next

done:
	RET
