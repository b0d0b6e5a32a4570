/* Breakpoints that remove themselves. A signal handler cannot be written in Python, so traps.py compiles this. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#if defined(__x86_64__)
typedef uint8_t instruction;
#define BREAK 0xcc /* int3, which leaves the counter after itself */
#define COUNTER(context) ((context)->uc_mcontext.gregs[REG_RIP])
#define OVERSHOOT 1
#elif defined(__aarch64__)
typedef uint32_t instruction;
#define BREAK 0xd4200000 /* brk #0 */
#define COUNTER(context) ((context)->uc_mcontext.pc)
#define OVERSHOOT 0
#else
#error "Breakpoints are known only for x86-64 and AArch64."
#endif

static struct trap {
    instruction *at;
    instruction original;
    int group;
} *traps;
static size_t count;
static volatile char *hit;

static void put(instruction *at, instruction value) {
    *(volatile instruction *)at = value;
    __builtin___clear_cache((char *)at, (char *)(at + 1));
}

/* One hit lifts its whole group, so that the code runs at full speed from then on. */
static void on_trap(int number, siginfo_t *details, void *saved) {
    ucontext_t *context = saved;
    instruction *at = (instruction *)(COUNTER(context) - OVERSHOOT);
    size_t found = 0;
    (void)details;
    while (found < count && traps[found].at != at) found++;
    if (found == count) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (traps[i].group == traps[found].group) put(traps[i].at, traps[i].original);
    }
    hit[traps[found].group] = 1;
    COUNTER(context) = (uintptr_t)at;
}

/* Sets the breakpoints of the marked groups. */
void arm(const char *marks) {
    for (size_t i = 0; i < count; i++) {
        if (marks[traps[i].group]) put(traps[i].at, BREAK);
    }
}

/* Takes the place of any earlier breakpoints, and sets none yet. Returns 0 on success. */
int install(instruction **addresses, const int *groups, size_t length, char *marks) {
    uintptr_t size = sysconf(_SC_PAGESIZE), opened = 0;
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (; count > 0; count--) put(traps[count - 1].at, traps[count - 1].original);
    traps = realloc(traps, length * sizeof *traps);
    if (!traps) return -1;
    for (size_t i = 0; i < length; i++) {
        uintptr_t page = (uintptr_t)addresses[i] & ~(size - 1);
        if (page != opened && mprotect((void *)page, size, PROT_READ | PROT_WRITE | PROT_EXEC)) return -1;
        opened = page;
        traps[i] = (struct trap){addresses[i], *addresses[i], groups[i]};
    }
    hit = marks;
    count = length;
    return sigaction(SIGTRAP, &action, NULL);
}
