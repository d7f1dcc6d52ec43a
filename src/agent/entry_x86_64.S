/* The library's entry point, where `ld.so libgpublas.so` starts. So the agent needs no file of its
 * own, and is always the same build as its caller. The stack and %rdx are as the psABI says. */
#include <cet.h>

    .text
    .globl agent_entry
    .hidden agent_entry
    .type agent_entry, @function
agent_entry:
    .cfi_startproc
    .cfi_undefined %rip
    _CET_ENDBR
    xor %ebp, %ebp
    mov %rdx, %r9               /* the loader's finaliser */
    lea agent_main(%rip), %rdi
    mov (%rsp), %rsi            /* argc */
    lea 8(%rsp), %rdx           /* argv */
    xor %ecx, %ecx              /* no constructors or destructors */
    xor %r8d, %r8d
    and $-16, %rsp
    push %rsp
    push %rsp                   /* the end of the stack */
    call *__libc_start_main@GOTPCREL(%rip)
    ud2
    .cfi_endproc
    .size agent_entry, . - agent_entry

    .section .note.GNU-stack, "", @progbits
