/* profdata's recorders for C and C++, with GCC or Clang. docs/c.md is the guide.
 *
 * Errors     A call returns a profdata_status. A null pointer or an id of the wrong kind is an error,
 *            never a crash. No call unwinds.
 * Ownership  Strings are copied, so they need last only for the call. A _new call makes a handle,
 *            which you give to profdata_free. A _declare call gives an id, which lasts as long as
 *            the process. A profdata_call, profdata_heap_value or profdata_lock_use is yours to keep
 *            anywhere and to move; pass back only one that a call filled in, or zeros.
 * Threads    Any call may be made on any thread. A task, sampler or opcode counter is used by one
 *            thread at a time. A call or zone ends on the thread, or in the task, that began it. No
 *            call but profdata_ticker_tick is safe in a signal handler.
 * fork       Once an output is set, a child saves only its own counts. It must not declare anything
 *            if another thread was declaring at the fork. A parent that then ends with _exit, as in
 *            daemon(), calls profdata_save first.
 * Exit       The last save comes after atexit handlers and C++ destructors, so a problem handler and
 *            its context must outlast those. Once an output is set, dlclose leaves the library loaded.
 *
 * Stability  Programs keep working with later releases. Names with "private" in them, and the fields
 *            named opaque, are for this header alone.
 *
 * Define PROFDATA_DISABLE to remove every call. Arguments are then not evaluated, results are not
 * filled in, and there is no library to link.
 */
#pragma once

#include "profdata_api.h"

#define PROFDATA_PRIVATE_JOINED(a, b) a##b
#define PROFDATA_PRIVATE_LOCAL(name, line) PROFDATA_PRIVATE_JOINED(name, line)

#ifdef PROFDATA_DISABLE

#define PROFDATA_PRIVATE_REMOVED(call) __extension__({ (void)sizeof(call); PROFDATA_OK; })
#define PROFDATA_IS_ON(bits) 0
#define PROFDATA_IS_DUE(flag) ((void)sizeof(flag), 0)
#define PROFDATA_ZONE(subsystem, name) ((void)0)

#else

/* Whether any profiler has one of the PROFDATA_..._ON bits set: a load and a test, inline. */
#define PROFDATA_IS_ON(bits) \
    __builtin_expect((__atomic_load_n(profdata_switches, __ATOMIC_RELAXED) & (bits)) != 0, 0)

/* Whether a sampler wants a stack: one load of what profdata_sampler_flag gave. */
#define PROFDATA_IS_DUE(flag) __builtin_expect(__atomic_load_n(flag, __ATOMIC_RELAXED) != 0, 0)

static inline profdata_call profdata_private_scope_begin(
    uint32_t *zone, const char *subsystem, const char *name, const char *file, uint32_t line) {
    profdata_call open = {{0, 0}};
    if (PROFDATA_IS_ON(PROFDATA_ZONES_ON)) {
        uint32_t id = __atomic_load_n(zone, __ATOMIC_ACQUIRE);
        if (!id) {
            if (profdata_zone_declare(subsystem, name, file, line, &id) != PROFDATA_OK) return open;
            __atomic_store_n(zone, id, __ATOMIC_RELEASE);
        }
        profdata_zone_start(id, &open);
    }
    return open;
}

static inline void profdata_private_scope_end(profdata_call *open) {
    if (open->opaque[0]) profdata_call_end(open);
}

#ifdef __cplusplus
struct profdata_private_scope {
    profdata_call open;
    profdata_private_scope(profdata_call opened) : open(opened) {}
    profdata_private_scope(const profdata_private_scope &) = delete;
    profdata_private_scope &operator=(const profdata_private_scope &) = delete;
    ~profdata_private_scope() { profdata_private_scope_end(&open); }
};
#define PROFDATA_PRIVATE_SCOPE(variable, opened) profdata_private_scope variable(opened)
#else
#define PROFDATA_PRIVATE_SCOPE(variable, opened) \
    profdata_call variable __attribute__((cleanup(profdata_private_scope_end), unused)) = opened
#endif

/* Times the rest of the block. The names are read the first time only. */
#define PROFDATA_ZONE(subsystem, name)                                                          \
    static uint32_t PROFDATA_PRIVATE_LOCAL(profdata_private_zone_, __LINE__);                   \
    PROFDATA_PRIVATE_SCOPE(                                                                     \
        PROFDATA_PRIVATE_LOCAL(profdata_private_scope_, __LINE__),                              \
        profdata_private_scope_begin(&PROFDATA_PRIVATE_LOCAL(profdata_private_zone_, __LINE__), \
                                     subsystem, name, __FILE__, __LINE__))

#endif

/* The calls that belong in a hot loop, made only while their recorder is on. */
#define PROFDATA_PRIVATE_WHEN(bits, call) do { if (PROFDATA_IS_ON(bits)) (void)call; } while (0)
#define PROFDATA_COUNT(counter, amount) \
    PROFDATA_PRIVATE_WHEN(PROFDATA_COUNTERS_ON, profdata_counter_add(counter, amount))
#define PROFDATA_OPCODE(counter, opcode) \
    PROFDATA_PRIVATE_WHEN(PROFDATA_OPCODES_ON, profdata_opcode_counter_record_weighted(counter, opcode, 1))
#define PROFDATA_STATEMENT(statement) \
    PROFDATA_PRIVATE_WHEN(PROFDATA_STATEMENTS_ON, profdata_statement_hit(statement))
#define PROFDATA_BRANCH(branch, outcome) \
    PROFDATA_PRIVATE_WHEN(PROFDATA_STATEMENTS_ON, profdata_branch_hit(branch, outcome))

/* Likewise in pairs. `open` is a profdata_call and `value` a profdata_heap_value, not a pointer. */
#define PROFDATA_PRIVATE_BEGIN(bits, kept, call) \
    do { (kept).opaque[0] = 0; PROFDATA_PRIVATE_WHEN(bits, call); } while (0)
#define PROFDATA_PRIVATE_END(kept, call) do { if ((kept).opaque[0]) (void)call; } while (0)
#define PROFDATA_ENTER(function, open) \
    PROFDATA_PRIVATE_BEGIN(PROFDATA_CALLS_ON, open, profdata_function_enter(function, &(open)))
#define PROFDATA_RESUME(function, open) \
    PROFDATA_PRIVATE_BEGIN(PROFDATA_ZONES_ON, open, profdata_function_resume(function, &(open)))
#define PROFDATA_LEAVE(open) PROFDATA_PRIVATE_END(open, profdata_call_end(&(open)))
#define PROFDATA_ALLOCATE(type, bytes, value) \
    PROFDATA_PRIVATE_BEGIN(PROFDATA_HEAP_ON, value, profdata_heap_type_allocate(type, bytes, &(value)))
#define PROFDATA_DEALLOCATE(value) PROFDATA_PRIVATE_END(value, profdata_heap_value_free(&(value)))
