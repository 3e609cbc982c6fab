/* Runs one instruction of AVX-512 or SVE, which Valgrind does not know. */
int main(void) {
#ifdef __x86_64__
    __asm__ volatile(".byte 0x62, 0xf1, 0x7d, 0x48, 0xef, 0xc0");
#else
    __asm__ volatile(".inst 0x2518e3e0");
#endif
    return 0;
}
