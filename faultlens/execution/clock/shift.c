/* Preloaded, to move the time of day by SHIFT seconds. */
#ifndef __linux__
#error "Only Linux preloads a library in this way"
#endif
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

/* Under another name in C, since the headers' own declarations differ between C libraries. */
#define REPLACE(type, name, parameters) \
    type moved_##name parameters __asm__(#name); \
    type moved_##name parameters

typedef const struct timespec *Deadline;
typedef char *const *Words;

static char library[4096], witness[4200];
static int (*read_clock)(clockid_t, struct timespec *);

static void *next(const char *name) {
#ifdef __GLIBC__
    /* Without a version, glibc may answer with the condition variables of before 2003. */
    void *found = strcmp(name, "pthread_cond_timedwait") ? 0 : dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
    if (found) return found;
#endif
    return dlsym(RTLD_NEXT, name);
}

/* Looked up at the start, since that is not safe between a fork and an exec. */
#define ORIGINAL(name, parameters) \
    static int (*real_##name) parameters; \
    __attribute__((constructor)) static void find_##name(void) { real_##name = next(#name); } \
    REPLACE(int, name, parameters)
#define CALL(name) (real_##name ? real_##name : (find_##name(), real_##name))

__attribute__((constructor)) static void start(void) {
    Dl_info self;
    read_clock = next("clock_gettime");
    if (dladdr(library, &self)) {
        snprintf(library, sizeof library, "%s", self.dli_fname);
        snprintf(witness, sizeof witness, "%s.read", library);
    }
}

/* Reading the clock */

REPLACE(int, clock_gettime, (clockid_t clock, struct timespec *now)) {
    /* An allocator may ask before `start` has run, when dlsym would call it back. */
    int status = read_clock ? read_clock(clock, now) : syscall(SYS_clock_gettime, clock, now);
    if (status || (clock != CLOCK_REALTIME && clock != CLOCK_REALTIME_COARSE)) return status;
    now->tv_sec += SHIFT;
    static int has_told;
    if (!has_told && *witness) {
        int error = errno;
        has_told = 1;
        mkdir(witness, 0777);
        errno = error;
    }
    return 0;
}

REPLACE(int, gettimeofday, (struct timeval *now, struct timezone *zone)) {
    struct timespec exact;
    if (zone) memset(zone, 0, sizeof *zone);
    if (moved_clock_gettime(CLOCK_REALTIME, &exact)) return -1;
    if (now) *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    return 0;
}

REPLACE(time_t, time, (time_t *now)) {
    struct timespec exact;
    if (moved_clock_gettime(CLOCK_REALTIME, &exact)) return -1;
    return now ? *now = exact.tv_sec : exact.tv_sec;
}

REPLACE(int, timespec_get, (struct timespec *now, int base)) {
    return base == TIME_UTC && !moved_clock_gettime(CLOCK_REALTIME, now) ? base : 0;
}

/* Waiting until a time, which the kernel takes for a real one */

/* A condition variable does not tell its clock, but no machine has been up for ten years. */
static Deadline unshifted(Deadline until, struct timespec *real) {
    const long long ten_years = 315360000;
    if (!until || until->tv_sec < ten_years || until->tv_sec > 1000 * ten_years) return until;
    *real = (struct timespec){until->tv_sec > SHIFT ? until->tv_sec - (SHIFT) : 0, until->tv_nsec};
    return real;
}

#define WAIT(name, parameters, ...) \
    ORIGINAL(name, parameters) { \
        struct timespec real; \
        return CALL(name)(__VA_ARGS__); \
    }
#define UNTIL unshifted(until, &real)

WAIT(pthread_cond_timedwait, (void *it, void *lock, Deadline until), it, lock, UNTIL)
WAIT(pthread_cond_clockwait, (void *it, void *lock, clockid_t clock, Deadline until), it, lock, clock, UNTIL)
WAIT(pthread_mutex_timedlock, (void *it, Deadline until), it, UNTIL)
WAIT(pthread_rwlock_timedrdlock, (void *it, Deadline until), it, UNTIL)
WAIT(pthread_rwlock_timedwrlock, (void *it, Deadline until), it, UNTIL)
WAIT(pthread_timedjoin_np, (void *it, void *result, Deadline until), it, result, UNTIL)
WAIT(sem_timedwait, (void *it, Deadline until), it, UNTIL)
WAIT(sem_clockwait, (void *it, clockid_t clock, Deadline until), it, clock, UNTIL)
WAIT(clock_nanosleep, (clockid_t clock, int flags, Deadline until, struct timespec *left),
     clock, flags, flags & TIMER_ABSTIME ? UNTIL : until, left)

/* Starting a program: tox, Turborepo and the like give it an environment of their own */

#define PRELOAD "LD_PRELOAD="

static size_t length(Words env) {
    size_t count = 0;
    while (env && env[count]) count++;
    return count;
}

static Words preloading(Words env, char **copy, char *setting, size_t size) {
    const char *theirs = "";
    char **end = copy;
    for (Words each = env; each && *each; each++) {
        if (strncmp(*each, PRELOAD, strlen(PRELOAD))) *end++ = *each;
        else theirs = *each + strlen(PRELOAD);
    }
    if (strstr(theirs, library) || strlen(PRELOAD) + strlen(library) + strlen(theirs) + 2 > size)
        return env;
    strcat(strcat(strcat(strcpy(setting, PRELOAD), library), *theirs ? ":" : ""), theirs);
    *end++ = setting;
    *end = 0;
    return copy;
}

#define START(name, parameters, ...) \
    ORIGINAL(name, parameters) { \
        char *copy[length(env) + 2], setting[4096]; \
        return CALL(name)(__VA_ARGS__, preloading(env, copy, setting, sizeof setting)); \
    }

START(execve, (const char *file, Words argv, Words env), file, argv)
START(execvpe, (const char *file, Words argv, Words env), file, argv)
START(posix_spawn, (pid_t *pid, const char *file, void *acts, void *how, Words argv, Words env),
      pid, file, acts, how, argv)
START(posix_spawnp, (pid_t *pid, const char *file, void *acts, void *how, Words argv, Words env),
      pid, file, acts, how, argv)

REPLACE(int, execv, (const char *file, Words argv)) { return moved_execve(file, argv, environ); }
REPLACE(int, execvp, (const char *file, Words argv)) { return moved_execvpe(file, argv, environ); }
