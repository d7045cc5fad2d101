/* Runs x86-64 code on given registers, for comparison with p-code's account of it. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, MEMORY = 64 };

typedef struct {
    uint64_t general[4]; /* rax, rcx, rdx, rbx */
    uint64_t flags;
    uint8_t vectors[4][32];
    uint8_t memory[MEMORY]; /* where rsi points */
} machine;

static sigjmp_buf refused;

static void on_fault(int number)
{
    siglongjmp(refused, number);
}

/* One page of data at `address`, and one of code after it. */
uint8_t *map_pages(uint8_t *address)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    // NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): the code changes with every call
    return mmap(address, 2UL * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, flags, -1, 0);
}

static void execute(machine *m, uint8_t *data)
{
    uint64_t *r = m->general;
    __asm__ volatile("vmovdqu 0(%[v]), %%ymm0; vmovdqu 32(%[v]), %%ymm1;"
                     "vmovdqu 64(%[v]), %%ymm2; vmovdqu 96(%[v]), %%ymm3;"
                     "sub $128, %%rsp; push %[f]; popf; call *%[code]; pushf; pop %[f];"
                     "add $128, %%rsp; cld;"
                     "vmovdqu %%ymm0, 0(%[v]); vmovdqu %%ymm1, 32(%[v]);"
                     "vmovdqu %%ymm2, 64(%[v]); vmovdqu %%ymm3, 96(%[v])"
                     : "+a"(r[0]), "+c"(r[1]), "+d"(r[2]), "+b"(r[3]), [f] "+&r"(m->flags)
                     : [v] "r"(m->vectors), [code] "r"(data + PAGE), "S"(data)
                     : "memory", "cc", "xmm0", "xmm1", "xmm2", "xmm3");
}

/* Returns 0 if the processor refuses the code. */
int run(machine *m, uint8_t *data, const uint8_t *code, size_t size)
{
    static const int faults[] = {SIGILL, SIGSEGV, SIGFPE, SIGBUS};
    const struct sigaction ours = {.sa_handler = on_fault};
    struct sigaction theirs[4];
    volatile int done = 0;
    memcpy(data, m->memory, MEMORY);
    memcpy(data + PAGE, code, size);
    data[PAGE + size] = 0xc3; /* ret */
    for (int k = 0; k < 4; k++) {
        sigaction(faults[k], &ours, &theirs[k]);
    }
    if (sigsetjmp(refused, 1) == 0) {
        execute(m, data);
        memcpy(m->memory, data, MEMORY);
        done = 1;
    }
    for (int k = 0; k < 4; k++) {
        sigaction(faults[k], &theirs[k], NULL);
    }
    return done;
}
