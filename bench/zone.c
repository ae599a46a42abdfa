/* Prints the median nanoseconds of a zone. */
#include <profdata.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { EVENTS = 1 << 17, ROUNDS = 31 };

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void) {
    double times[ROUNDS];
    profdata_profiler *profiler;
    profdata_profiler_global(&profiler);
    profdata_profiler_enable(profiler, "time-flame");
    for (int round = 0; round < ROUNDS; round++) {
        double start = nanoseconds();
        for (int event = 0; event < EVENTS; event++) {
            PROFDATA_ZONE("main", "work");
        }
        times[round] = (nanoseconds() - start) / EVENTS;
    }
    qsort(times, ROUNDS, sizeof *times, ascending);
    printf("%f\n", times[ROUNDS / 2]);
}
