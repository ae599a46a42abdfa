/* The parent counts 100, and a child that saves to argv[2] counts 5. */
#include <profdata.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    profdata_profiler *profiler;
    uint32_t steps;
    int status;
    if (argc != 3) return 2;
    profdata_profiler_global(&profiler);
    profdata_profiler_enable(profiler, "counters");
    profdata_free(profiler);
    profdata_set_output(argv[1]);
    profdata_counter_declare("steps", "", "count", PROFDATA_MERGE_SUM, &steps);
    PROFDATA_COUNT(steps, 100);
    if (fork() == 0) {
        PROFDATA_COUNT(steps, 5);
        return profdata_set_output(argv[2]);
    }
    wait(&status);
    return status != 0;
}
