#include <stdlib.h>

#include "host.h"

/* Goes before each block, and keeps it aligned for any type. */
typedef union {
    struct {
        profdata_heap_value value;
        int type;
    } info;
    max_align_t alignment;
} Header;

static profdata_heap_type *value_types[LUA_NUMTYPES];
static bool is_frozen;

void start_heap(void) {
    static const char *const names[LUA_NUMTYPES] = {
        [LUA_TSTRING] = "string",     [LUA_TTABLE] = "table",   [LUA_TFUNCTION] = "function",
        [LUA_TUSERDATA] = "userdata", [LUA_TTHREAD] = "thread",
    };
    for (int type = 0; type < LUA_NUMTYPES; type++) {
        /* Lua does not say whose the other blocks are: mostly the contents of tables. */
        profdata_heap_type_new(profiler, names[type] ? names[type] : "other", &value_types[type]);
    }
}

void freeze_heap(void) { is_frozen = true; }

void *recording_allocator(void *unused, void *block, size_t old_size, size_t size) {
    (void)unused;
    Header *header = block ? (Header *)block - 1 : NULL;
    Header old = {0};
    /* For a new block, Lua passes the type in place of the old size. */
    if (header) old = *header;
    else old.info.type = old_size < LUA_NUMTYPES ? (int)old_size : LUA_TNIL;

    if (size == 0) {
        if (header && old.info.type == LUA_TTHREAD) forget_coroutine(block);
        free(header);
        header = NULL;
    } else {
        header = reallocate(header, sizeof *header, old_size, size);
        if (!header) return NULL;
        *header = (Header){.info.type = old.info.type};
        if (!block && old.info.type == LUA_TTHREAD) *(void **)(header + 1) = NULL;
        if (!is_frozen) PROFDATA_ALLOCATE(value_types[old.info.type], size, header->info.value);
    }
    if (!is_frozen) PROFDATA_DEALLOCATE(old.info.value);
    return header ? header + 1 : NULL;
}
