static volatile unsigned sink;

static inline __attribute__((always_inline)) void mix(unsigned rounds) {
    while (rounds--) sink = sink * 31 + 7;
}

__attribute__((noinline)) static void light(void) { mix(6000000); }

__attribute__((noinline)) static void heavy(void) { mix(18000000); }

__attribute__((noinline)) static void work(void) {
    light();
    heavy();
    sink = 0;
}

void _start(void) {
    __asm__(".cfi_undefined rip");
    work();
    __asm__("syscall" : : "a"(60), "D"(0));
}
