/* Mirrors each coroutine's call stack.
 *
 * Lua reports no return for the calls that an error or a tail call ends. So each event first
 * closes whatever lies above the call that it belongs to.
 */
#include <stdlib.h>

#include "host.h"

typedef struct {
    /* Lua's own record of the call, which tells calls apart. */
    const void *call;
    profdata_call open;
    Chunk *chunk;
    profdata_statement *statement;
} Frame;

typedef struct {
    void *extra_space;
    /* Null for the main coroutine, whose calls are the thread's own. */
    profdata_task *task;
    Frame *frames;
    size_t depth, capacity;
} Coroutine;

static Coroutine main_coroutine;
static Coroutine *running = &main_coroutine;

static void switch_to(Coroutine *next) {
    if (next == running) return;
    if (running->task) profdata_task_swap(running->task);
    if (next->task) profdata_task_swap(next->task);
    running = next;
}

/* A new coroutine starts with a copy of the main one's extra space. */
static Coroutine *coroutine_of(lua_State *L) {
    Coroutine **slot = lua_getextraspace(L);
    if ((*slot)->extra_space != slot) {
        *slot = with_room(NULL, &(size_t){0}, 0, sizeof **slot);
        (*slot)->extra_space = slot;
        profdata_task_new(profiler, false, &(*slot)->task);
    }
    return *slot;
}

void forget_coroutine(void *extra_space) {
    Coroutine *coroutine = *(Coroutine **)extra_space;
    if (!coroutine || coroutine->extra_space != extra_space) return;
    if (coroutine == running) switch_to(&main_coroutine);
    profdata_free(coroutine->task);
    free(coroutine->frames);
    if (coroutine != &main_coroutine) free(coroutine);
}

static void close_from(size_t depth) {
    if (depth >= running->depth) return;
    while (running->depth > depth) profdata_call_end(&running->frames[--running->depth].open);
    if (depth > 0 && running->frames[depth - 1].statement) {
        profdata_statement_resume(running->frames[depth - 1].statement);
    }
}

/* The number of frames up to and with that of `call`, or 0 if it has none. */
static size_t depth_of(const void *call) {
    size_t depth = running->depth;
    while (depth > 0 && running->frames[depth - 1].call != call) depth--;
    return depth;
}

static void on_call(lua_State *L, lua_Debug *event) {
    lua_Debug caller;
    close_from(lua_getstack(L, 1, &caller) ? depth_of(caller.i_ci) : 0);
    running->frames = with_room(running->frames, &running->capacity, running->depth, sizeof(Frame));
    Function *function = function_of(L, event);
    if (!function->handle) {
        if (function->chunk) cover_chunk(L, event, function->chunk);
        profdata_function_new(profiler, function->label, function->file, function->line, &function->handle);
    }
    Frame frame = {.call = event->i_ci, .chunk = function->chunk};
    PROFDATA_ENTER(function->handle, frame.open);
    running->frames[running->depth++] = frame;
}

static void hook(lua_State *L, lua_Debug *event) {
    switch_to(coroutine_of(L));
    if (event->event == LUA_HOOKCALL || event->event == LUA_HOOKTAILCALL) {
        on_call(L, event);
        return;
    }
    size_t depth = depth_of(event->i_ci);
    if (depth == 0) return;
    close_from(event->event == LUA_HOOKRET ? depth - 1 : depth);
    Frame *frame = &running->frames[depth - 1];
    if (event->event == LUA_HOOKLINE && frame->chunk && event->currentline > 0) {
        frame->statement = statement_at(frame->chunk, event->currentline);
        PROFDATA_STATEMENT(frame->statement);
    }
}

void start_hooks(lua_State *L) {
    main_coroutine.extra_space = lua_getextraspace(L);
    *(Coroutine **)main_coroutine.extra_space = &main_coroutine;
    lua_sethook(L, hook, LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE, 0);
}

void stop_hooks(lua_State *L) {
    lua_sethook(L, NULL, 0, 0);
    switch_to(&main_coroutine);
    close_from(0);
    profdata_profiler_leave_statement(profiler);
}
