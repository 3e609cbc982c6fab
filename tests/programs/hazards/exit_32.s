# A 32-bit x86 program that needs no library: it exits with status 7.
    .globl _start
_start:
    mov $1, %eax
    mov $7, %ebx
    int $0x80
    .section .note.GNU-stack, "", @progbits
