/* Preloaded into a test that is run again for its backtrace or its lines.
 *
 * On a fatal signal it writes, for each run of frames in one file of code, that file on one line
 * and the frames' addresses within it on the next, as addr2line takes them. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_FRAMES = 64, OWN_FRAMES = 2, PATIENCE_S = 10 };

static char destination[4096], program[4096];
/* The usual stack may be what has overflowed. */
static char spare_stack[1 << 20];

static void on_signal(int number) {
    void *frames[MOST_FRAMES];
    struct link_map *module, *last = NULL;
    Dl_info info;
    /* Little of this is safe in a handler, and it may wait for a lock that the test held. */
    alarm(PATIENCE_S);
    int count = backtrace(frames, MOST_FRAMES);
    int file = open(destination, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    for (int i = OWN_FRAMES; i < count; i++) {
        if (!dladdr1(frames[i], &info, (void **)&module, RTLD_DL_LINKMAP)) continue;
        if (module != last)
            dprintf(file, "%s%s\n", last ? "\n" : "", *module->l_name ? module->l_name : program);
        /* A caller's frame has the address to return to, which may be on the next line. */
        dprintf(file, " %#lx", (unsigned long)frames[i] - module->l_addr - (i > OWN_FRAMES));
        last = module;
    }
    dprintf(file, "\n");
    /* Coverage is written on exit. */
    exit(128 + number);
}

__attribute__((constructor)) static void install(void) {
    const int fatal[] = {SIGSEGV, SIGABRT, SIGFPE, SIGILL, SIGBUS, SIGTRAP};
    const char *wanted = getenv("FAULTLENS_BACKTRACE");
    stack_t spare = {.ss_sp = spare_stack, .ss_size = sizeof spare_stack};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    void *frame;
    if (!wanted || readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
    snprintf(destination, sizeof destination, "%s", wanted);
    /* The first call loads the unwinder. */
    backtrace(&frame, 1);
    sigaltstack(&spare, NULL);
    for (unsigned i = 0; i < sizeof fatal / sizeof *fatal; i++) sigaction(fatal[i], &action, NULL);
}
