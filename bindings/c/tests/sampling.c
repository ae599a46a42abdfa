/* Samples from the library's timer, in a parent and its child, and samples allocations. */
#include <assert.h>
#include <profdata.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void sample_once(profdata_sampler *sampler, const char *name) {
    const uint64_t *flag;
    assert(profdata_sampler_flag(sampler, &flag) == PROFDATA_OK);
    assert(profdata_sampler_resume(sampler) == PROFDATA_OK);
    usleep(1000);
    while (!PROFDATA_IS_DUE(flag)) usleep(100);
    profdata_frame frames[] = {{"main", "a.vm", 9, 1}, {name, "", 0, 0}};
    assert(profdata_sampler_sample(sampler, frames, 2) == PROFDATA_OK);
    assert(profdata_sampler_pause(sampler) == PROFDATA_OK);
}

static void no_frame_leaves_a_sampler_due(void) {
    profdata_profiler *profiler;
    profdata_sampler *sampler;
    profdata_ticker *ticker;
    const uint64_t *flag;
    profdata_frame odd[] = {{NULL, "a.vm", 3, 3}, {"caf\xe9", NULL, 0, 0}};
    profdata_profiler_new(PROFDATA_ZONE_CLOCK_WALL, &profiler);
    profdata_sampler_new(profiler, 1000, PROFDATA_SAMPLE_OWN_TIMER, &sampler);
    profdata_sampler_flag(sampler, &flag);
    profdata_ticker_new(sampler, &ticker);
    for (int is_null = 0; is_null < 2; is_null++) {
        usleep(100);
        profdata_ticker_tick(ticker);
        assert(PROFDATA_IS_DUE(flag));
        profdata_status status = profdata_sampler_sample(sampler, is_null ? NULL : odd, 2);
        assert(status == (is_null ? PROFDATA_ERROR_NULL : PROFDATA_OK) && !PROFDATA_IS_DUE(flag));
    }
    assert(profdata_profiler_save(profiler, "odd.bin") == PROFDATA_OK);
    profdata_free(profiler);
    profdata_free(sampler);
    profdata_free(ticker);
}

int main(void) {
    no_frame_leaves_a_sampler_due();
    profdata_profiler *profiler;
    profdata_sampler *sampler;
    assert(profdata_profiler_global(&profiler) == PROFDATA_OK);
    assert(profdata_sampler_new(NULL, 100, PROFDATA_SAMPLE_WALL, &sampler) == PROFDATA_ERROR_NULL);
    assert(profdata_sampler_new(profiler, 0, PROFDATA_SAMPLE_WALL, &sampler) == PROFDATA_ERROR_FAILED);
    assert(strstr(profdata_last_error(), "0 Hz"));
    assert(profdata_sampler_new(profiler, 100, 8, &sampler) == PROFDATA_ERROR_ID);
    assert(profdata_sampler_new(profiler, 100, PROFDATA_SAMPLE_WALL, NULL) == PROFDATA_ERROR_NULL);
    assert(profdata_sampler_new(profiler, 1000, PROFDATA_SAMPLE_WALL, &sampler) == PROFDATA_OK);
    profdata_save_at_exit();

    assert(profdata_sampler_pause(NULL) == PROFDATA_ERROR_NULL);

    sample_once(sampler, "parent");
    pid_t child = fork();
    sample_once(sampler, child ? "parent" : "child");
    profdata_ticker *ticker;
    assert(profdata_ticker_new(sampler, &ticker) == PROFDATA_OK);
    profdata_free(sampler);
    assert(profdata_ticker_tick(ticker) == PROFDATA_OK);
    profdata_free(ticker);
    /* A leak check would report the thread that only the parent has. */
    if (!child) _exit(profdata_save());

    profdata_allocation_sampler *allocations;
    bool is_chosen;
    assert(profdata_allocation_sampler_new(profiler, 16, &allocations) == PROFDATA_OK);
    profdata_free(profiler);
    assert(profdata_allocation_sampler_count(allocations, 5000, &is_chosen) == PROFDATA_OK);
    assert(is_chosen);
    profdata_frame frame = {"grow", "", 0, 0};
    assert(profdata_allocation_sampler_sample(allocations, &frame, 1) == PROFDATA_OK);
    profdata_free(allocations);

    int status;
    return wait(&status) != child || status != 0;
}
