/* Uses every recorder, and misuses some. test_c.py checks what this saves. */
#undef NDEBUG
#include <assert.h>
#include <profdata.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OK(call) assert((call) == PROFDATA_OK)
#ifdef PROFDATA_DISABLE
#define REFUSED(call, status, words) OK(call)
#else
#define REFUSED(call, status, words) assert((call) == (status) && strstr(profdata_last_error(), words))
#endif

static uint32_t hits, misses, largest;
static profdata_profiler *profiler;
static jmp_buf handler;
static profdata_task *task;
static profdata_call in_task;

static void thrower(void) {
    PROFDATA_ZONE("EVAL", "thrower");
    longjmp(handler, 1);
}

static void catcher(void) {
    PROFDATA_ZONE("EVAL", "catcher");
    if (!setjmp(handler)) thrower();
}

static void *work(void *finishes_task) {
    for (int i = 0; i < 1000; i++) PROFDATA_COUNT(hits, 1);
    if (finishes_task) {
        OK(profdata_task_swap(task));
        catcher();
        OK(profdata_call_end(&in_task));
        OK(profdata_task_swap(task));
    }
    return NULL;
}

static void counters(void) {
    uint32_t gauge = 0, lock = 0;
    profdata_lock_use usage;
    char line[12] = "user time 0";
    OK(profdata_counter_declare("hits", "cache", "count", PROFDATA_MERGE_SUM, &hits));
    OK(profdata_counter_declare("misses", "cache", "count", PROFDATA_MERGE_SUM, &misses));
    OK(profdata_counter_declare("largest", "", "bytes", PROFDATA_MERGE_MAX, &largest));
    OK(profdata_ratio_declare("hit rate", &hits, 1, ((uint32_t[]){hits, misses}), 2, true));
    OK(profdata_counter_add(hits, 77));
    OK(profdata_counters_reset());
    OK(profdata_counter_add(misses, 1000));
    OK(profdata_counter_max(largest, 64));
    OK(profdata_gauge_declare("open", "count", &gauge));
    OK(profdata_gauge_set(gauge, 5));
    OK(profdata_gauge_add(gauge, -7));
    OK(profdata_lock_declare("table", &lock));
    OK(profdata_lock_waiting(lock, &usage));
    OK(profdata_lock_acquired(&usage));
    OK(profdata_lock_released(&usage));
    OK(profdata_set_process_metric("collections", "count", PROFDATA_MERGE_SUM, 3));
    OK(profdata_process_report(line, sizeof line));
    assert(strlen(line) == 11 && strncmp(line, "user time ", 10) == 0);
}

static void zones(void) {
    uint32_t request = 0;
    pthread_t threads[3];
    OK(profdata_subsystem_set_enabled("GC", true));
    OK(profdata_set_subsystem_mask("-GC"));
    catcher();
    {
        PROFDATA_ZONE("GC", "masked");
        PROFDATA_ZONE("EVAL", "after");
        OK(profdata_profiler_note(profiler, "a note"));
    }
    OK(profdata_zone_declare("EVAL", "request", "", 0, &request));
    OK(profdata_task_new(profiler, false, &task));
    OK(profdata_task_swap(task));
    OK(profdata_zone_start(request, &in_task));
    OK(profdata_task_swap(task));
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, work, i ? NULL : &task);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    OK(profdata_free(task));
}

static void interpreter(void) {
    const char *const names[] = {"Push", "Add"};
    profdata_opcode_counter *opcodes = NULL;
    profdata_function *function = NULL;
    profdata_statement *ran = NULL, *never = NULL;
    profdata_heap_type *list = NULL;
    profdata_heap_value freed, kept;
    OK(profdata_opcode_counter_new(profiler, names, 2, &opcodes));
    OK(profdata_function_new(profiler, "f", NULL, 0, &function));
    OK(profdata_opcode_counter_set_function(opcodes, function));
    PROFDATA_OPCODE(opcodes, 0);
    OK(profdata_opcode_counter_record_weighted(opcodes, 1, 9));
    OK(profdata_opcode_counter_break_sequence(opcodes));
    PROFDATA_OPCODE(opcodes, 0);
    REFUSED(profdata_opcode_counter_record_weighted(opcodes, 2, 1), PROFDATA_ERROR_ID, "opcode 2");

    OK(profdata_statement_new(profiler, "a.x", 1, 1, 1, 5, true, &ran));
    OK(profdata_statement_new(profiler, "a.x", 2, 1, 2, 5, true, &never));
    PROFDATA_STATEMENT(ran);
    OK(profdata_statement_resume(ran));
    OK(profdata_profiler_leave_statement(profiler));

    OK(profdata_heap_type_new(profiler, "list", &list));
    PROFDATA_ALLOCATE(list, 100, freed);
    PROFDATA_ALLOCATE(list, 20, kept);
    OK(profdata_heap_value_resize(&freed, 1));
    PROFDATA_DEALLOCATE(freed);
    OK(profdata_heap_value_free(&freed));
    void *handles[] = {opcodes, function, ran, never, list, NULL};
    for (int i = 0; i < 6; i++) OK(profdata_free(handles[i]));
}

static void count_problem(const char *message, void *count) {
    assert(strstr(message, "hits is a sum"));
    ++*(int *)count;
}

static void misuse(void) {
    static int problems;
    uint32_t id = 0;
    profdata_call open;
    REFUSED(profdata_profiler_note(profiler, NULL), PROFDATA_ERROR_NULL, "text is null");
    REFUSED(profdata_call_end(NULL), PROFDATA_ERROR_NULL, "open is null");
    REFUSED(profdata_lock_declare("l", NULL), PROFDATA_ERROR_NULL, "lock is null");
    REFUSED(profdata_set_output("\xff"), PROFDATA_ERROR_TEXT, "path is not UTF-8");
    REFUSED(profdata_counter_add(0, 1), PROFDATA_ERROR_ID, "not the id of a counter");
    REFUSED(profdata_zone_start(hits, &open), PROFDATA_ERROR_ID, "not the id of a zone");
    REFUSED(profdata_counter_declare("hits", "", "bytes", PROFDATA_MERGE_SUM, &id),
            PROFDATA_ERROR_FAILED, "hits");
    REFUSED(profdata_counter_declare("odd", "", "count", 9, &id), PROFDATA_ERROR_ID, "merge rule");
    REFUSED(profdata_gauge_declare("open", "bytes", &id), PROFDATA_ERROR_FAILED, "open");
    REFUSED(profdata_profiler_enable(profiler, "typo"), PROFDATA_ERROR_FAILED, "time-flame");
    OK(profdata_on_problem(count_problem, &problems));
    OK(profdata_counter_max(hits, 5000));
    assert(problems == !!PROFDATA_IS_ON(PROFDATA_COUNTERS_ON));
}

int main(void) {
    OK(profdata_set_label("host", "a"));
    OK(profdata_profiler_global(&profiler));
    OK(profdata_save_at_exit());
    counters();
    zones();
    interpreter();
    misuse();
    if (fork() == 0) {
        PROFDATA_COUNT(misses, 5);
        exit(0);
    }
    int status;
    wait(&status);
    return status != 0;
}
