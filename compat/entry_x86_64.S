/* Every BLAS name is a stub that loads its number and joins one shared resolver. That saves the
 * argument registers as a struct frame and asks dispatch() where the call goes. A forwarded call
 * is a jump, so the CPU BLAS gets the caller's own registers, stack and return address. */
#include <cet.h>

    .text
    .set number, 0
    .macro stub symbol
    .globl \symbol
    .type \symbol, @function
    .p2align 4
\symbol:
    _CET_ENDBR
    mov $number, %r11d
    jmp resolve
    .size \symbol, . - \symbol
    .set number, number + 1
    .endm

    .cfi_startproc
#define SYMBOL(symbol, routine, is_cblas, wide) stub symbol;
#include "symbols.def"

    /* OpenBLAS lacks these two, and their Fortran forms are called in just the same way. */
    .globl cblas_scabs1, cblas_dcabs1
    .set cblas_scabs1, scabs1_
    .set cblas_dcabs1, dcabs1_

    .macro registers move
    .set offset, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    \move mov, \register
    .set offset, offset + 8
    .endr
    .irp register, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7
    \move movq, \register
    .set offset, offset + 8
    .endr
    .endm
    .macro save instruction, register
    \instruction %\register, offset(%rsp)
    .endm
    .macro restore instruction, register
    \instruction offset(%rsp), %\register
    .endm

    .p2align 4
    .type resolve, @function
resolve:
    sub $120, %rsp
    .cfi_adjust_cfa_offset 120
    registers save
    mov %r11d, %edi
    mov %rsp, %rsi
    call dispatch
    mov %rax, %r11
    registers restore
    add $120, %rsp
    .cfi_adjust_cfa_offset -120
    test %r11, %r11
    jz 1f
    jmp *%r11
1:  ret
    .cfi_endproc
    .size resolve, . - resolve

    .section .note.GNU-stack, "", @progbits
