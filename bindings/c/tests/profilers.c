/* Two profilers on one thread. test_c.py checks what they save, and the sanitizer that all is freed. */
#undef NDEBUG
#include <assert.h>
#include <profdata.h>
#include <stdio.h>

#define OK(call) assert((call) == PROFDATA_OK)

static void work(profdata_profiler *profiler) {
    const char *names[] = {"Add"};
    profdata_function *function;
    profdata_statement *statement;
    profdata_branch *branch;
    profdata_opcode_counter *opcodes;
    profdata_heap_type *list;
    profdata_heap_value value;
    profdata_call open;
    OK(profdata_function_new(profiler, "work", "a.vm", 2, &function));
    OK(profdata_statement_new(profiler, "a.vm", 3, 1, 3, 9, true, &statement));
    OK(profdata_branch_new(profiler, "a.vm", 3, 0, 2, &branch));
    OK(profdata_opcode_counter_new(profiler, names, 1, &opcodes));
    OK(profdata_heap_type_new(profiler, "list", &list));

    PROFDATA_RESUME(function, open);
    PROFDATA_LEAVE(open);
    PROFDATA_ENTER(function, open);
    OK(profdata_statement_hit(statement));
    PROFDATA_BRANCH(branch, 1);
    OK(profdata_opcode_counter_set_function(opcodes, function));
    OK(profdata_opcode_counter_record_weighted(opcodes, 0, 1));
    OK(profdata_heap_type_allocate(list, 8, &value));
    OK(profdata_heap_value_resize(&value, 24));
    OK(profdata_call_end(&open));
    OK(profdata_call_end(&open));
    OK(profdata_profiler_leave_statement(profiler));

    assert(profdata_branch_hit(branch, 2) == PROFDATA_ERROR_ID);
    assert(profdata_opcode_counter_record_weighted(opcodes, 1, 1) == PROFDATA_ERROR_ID);
    assert(profdata_function_enter(NULL, &open) == PROFDATA_ERROR_NULL);
    assert(profdata_profiler_enable(profiler, "nothing") == PROFDATA_ERROR_FAILED);

    OK(profdata_free(function));
    OK(profdata_free(statement));
    OK(profdata_free(branch));
    OK(profdata_free(opcodes));
    OK(profdata_free(list));
    OK(profdata_heap_value_free(&value));
}

int main(void) {
    profdata_profiler *profilers[2];
    profdata_function *mains[2];
    profdata_task *tasks[2];
    profdata_call open;
    assert(profdata_profiler_new(9, profilers) == PROFDATA_ERROR_ID);
    for (int i = 0; i < 2; i++) {
        OK(profdata_profiler_new(i ? PROFDATA_ZONE_CLOCK_WALL : PROFDATA_ZONE_CLOCK_THREAD_CPU, &profilers[i]));
        OK(profdata_function_new(profilers[i], "main", "a.vm", 1, &mains[i]));
        OK(profdata_function_enter(mains[i], &open));
        assert(!PROFDATA_IS_ON(PROFDATA_CALLS_ON) == !i);
        OK(profdata_profiler_set_enabled(profilers[i], true));
        OK(profdata_function_enter(mains[i], &open));
        OK(profdata_task_new(profilers[i], true, &tasks[i]));
        OK(profdata_call_end(&open));
    }
    for (int turn = 1; turn <= 3; turn++) {
        OK(profdata_task_swap(tasks[turn % 2]));
        work(profilers[turn % 2]);
        OK(profdata_task_swap(tasks[turn % 2]));
    }
    for (int i = 0; i < 2; i++) {
        OK(profdata_profiler_save(profilers[i], i ? "2.bin" : "1.bin"));
        profdata_bytes bytes;
        FILE *file = fopen(i ? "2-twice.bin" : "1-twice.bin", "wb");
        for (int turn = 0; turn < 3; turn++) {
            /* All of it, the same again as the first take, and nothing as the second. */
            OK((turn ? profdata_profiler_take : profdata_profiler_bytes)(profilers[i], &bytes));
            assert(fwrite(bytes.data, 1, bytes.length, file) == bytes.length);
            OK(profdata_bytes_free(&bytes));
            OK(profdata_bytes_free(&bytes));
        }
        fclose(file);
        OK(profdata_free(profilers[i]));
        OK(profdata_function_enter(mains[i], &open));
        OK(profdata_free(mains[i]));
        OK(profdata_free(tasks[i]));
        OK(profdata_call_end(&open));
    }
    assert(!PROFDATA_IS_ON(PROFDATA_CALLS_ON));
}
