/* profdata's recorders for C and C++, with GCC or Clang. docs/c.md is the guide.
 *
 * Errors     A call returns a profdata_status. A null pointer, an id of the wrong kind or text that
 *            is not UTF-8 is an error, never a crash. No call unwinds.
 * Ownership  Strings are copied, so they need last only for the call. Ids last for the life of the
 *            process; declaring the same thing again gives the same id. What a _new call makes is
 *            yours to _free. A profdata_open_zone, profdata_allocation or profdata_lock_use is
 *            yours to keep anywhere and to move; pass back only one that a call filled in, or zeros.
 * Threads    Any call may be made on any thread. A task or an opcode recorder is used by one thread
 *            at a time. A zone is stopped on the thread, or in the task, that started it. No call
 *            but profdata_ticker_tick is safe in a signal handler.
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

/* Whether any of the PROFDATA_..._ON bits is set: one load and a test, inline. */
#define PROFDATA_IS_ON(bits) (__atomic_load_n(profdata_switches, __ATOMIC_RELAXED) & (bits))

/* Whether a sampler wants a stack: one load of what profdata_sampler_flag gave. */
#define PROFDATA_IS_DUE(flag) __builtin_expect(__atomic_load_n(flag, __ATOMIC_RELAXED) != 0, 0)

static inline profdata_open_zone profdata_private_scope_begin(
    uint32_t *zone, const char *subsystem, const char *name, const char *file, uint32_t line) {
    profdata_open_zone open = {0};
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

static inline void profdata_private_scope_end(profdata_open_zone *open) {
    if (open->opaque) profdata_zone_stop(open);
}

#ifdef __cplusplus
struct profdata_private_scope {
    profdata_open_zone open;
    profdata_private_scope(profdata_open_zone opened) : open(opened) {}
    profdata_private_scope(const profdata_private_scope &) = delete;
    profdata_private_scope &operator=(const profdata_private_scope &) = delete;
    ~profdata_private_scope() { profdata_private_scope_end(&open); }
};
#define PROFDATA_PRIVATE_SCOPE(variable, opened) profdata_private_scope variable(opened)
#else
#define PROFDATA_PRIVATE_SCOPE(variable, opened) \
    profdata_open_zone variable __attribute__((cleanup(profdata_private_scope_end), unused)) = opened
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
#define PROFDATA_OPCODE(recorder, opcode) \
    PROFDATA_PRIVATE_WHEN(PROFDATA_OPCODES_ON, \
                          profdata_opcode_recorder_record_weighted(recorder, opcode, 1))
#define PROFDATA_STATEMENT(statement) \
    PROFDATA_PRIVATE_WHEN(PROFDATA_STATEMENTS_ON, profdata_statement_hit(statement))
