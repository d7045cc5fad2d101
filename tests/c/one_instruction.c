/* Runs x86-64 code on given registers, for comparison with p-code's account of it. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, BELOW = 128, MEMORY = 384 };

typedef struct {
    uint64_t general[4]; /* rax, rcx, rdx, rbx */
    uint64_t flags;
    uint8_t memory[MEMORY];  /* rsi points BELOW bytes into it */
    uint8_t vectors[8 * 64]; /* ymm0 to ymm3, or else zmm0 to zmm3 and zmm16 to zmm19 */
} machine;

static sigjmp_buf refused;
static uint8_t *code_page;

static void on_fault(int number)
{
    siglongjmp(refused, number);
}

/* Maps a page of data on either side of `address`, and one of code. Returns 0 if it cannot. */
int map_pages(uint8_t *address)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    const int access = PROT_READ | PROT_WRITE;
    uint8_t *const first = address - PAGE;
    const void *const data = mmap(first, 2UL * PAGE, access, flags | MAP_FIXED_NOREPLACE, -1, 0);
    // NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): the code changes with every call
    code_page = mmap(NULL, PAGE, access | PROT_EXEC, flags, -1, 0);
    return data == first && code_page != MAP_FAILED;
}

#ifdef __AVX512F__
#define EACH_VECTOR(move)                                                                          \
    move(zmm0, 0) move(zmm1, 64) move(zmm2, 128) move(zmm3, 192) move(zmm16, 256) move(zmm17, 320) \
        move(zmm18, 384) move(zmm19, 448)
#define VECTORS "xmm0", "xmm1", "xmm2", "xmm3", "xmm16", "xmm17", "xmm18", "xmm19"
#else
#define EACH_VECTOR(move) move(ymm0, 0) move(ymm1, 32) move(ymm2, 64) move(ymm3, 96)
#define VECTORS "xmm0", "xmm1", "xmm2", "xmm3"
#endif
#define LOAD(name, offset) "vmovups " #offset "(%[v]), %%" #name ";"
#define STORE(name, offset) "vmovups %%" #name ", " #offset "(%[v]);"
#define CALL "sub $128, %%rsp; push %[f]; popf; call *%[code]; pushf; pop %[f]; add $128, %%rsp;"

static void execute(machine *m, uint8_t *data)
{
    uint64_t *r = m->general;
    __asm__ volatile(EACH_VECTOR(LOAD) CALL "cld;" EACH_VECTOR(STORE)
                     : "+a"(r[0]), "+c"(r[1]), "+d"(r[2]), "+b"(r[3]), [f] "+&r"(m->flags)
                     : [v] "r"(m->vectors), [code] "r"(code_page), "S"(data)
                     : "memory", "cc", VECTORS);
}

/* Returns 0 if the processor refuses the code. */
int run(machine *m, uint8_t *data, const uint8_t *code, size_t size)
{
    static const int faults[] = {SIGILL, SIGSEGV, SIGFPE, SIGBUS};
    const struct sigaction ours = {.sa_handler = on_fault};
    struct sigaction theirs[4];
    volatile int done = 0;
    memcpy(data - BELOW, m->memory, MEMORY);
    memcpy(code_page, code, size);
    code_page[size] = 0xc3; /* ret */
    for (int k = 0; k < 4; k++) {
        sigaction(faults[k], &ours, &theirs[k]);
    }
    if (sigsetjmp(refused, 1) == 0) {
        execute(m, data);
        memcpy(m->memory, data - BELOW, MEMORY);
        done = 1;
    }
    for (int k = 0; k < 4; k++) {
        sigaction(faults[k], &theirs[k], NULL);
    }
    return done;
}
