#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

profdata_profiler *profiler;

void out_of_memory(void) {
    fputs("lua-profile: out of memory\n", stderr);
    exit(1);
}

void *with_room(void *items, size_t *capacity, size_t index, size_t item_size) {
    if (index < *capacity) return items;
    size_t grown = 2 * index + 1;
    char *moved = realloc(items, grown * item_size);
    if (!moved) out_of_memory();
    memset(moved + *capacity * item_size, 0, (grown - *capacity) * item_size);
    *capacity = grown;
    return moved;
}

/* FNV-1a. */
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3u;
    return hash;
}

static void *plain_allocator(void *unused, void *block, size_t old_size, size_t size) {
    (void)unused;
    if (size > 0) return reallocate(block, 0, old_size, size);
    free(block);
    return NULL;
}

typedef struct {
    bool samples;
    uint32_t rate, clock;
    /* The script's position among the arguments. */
    int script;
} Options;

static bool parse(int argc, char **argv, Options *options) {
    *options = (Options){.clock = PROFDATA_SAMPLE_CPU};
    int at = 1;
    for (; at < argc && strncmp(argv[at], "--", 2) == 0; at++) {
        if (strcmp(argv[at], "--wall") == 0) {
            options->clock = PROFDATA_SAMPLE_WALL;
        } else if (strcmp(argv[at], "--sample") == 0 && ++at < argc) {
            char *end;
            unsigned long rate = strtoul(argv[at], &end, 10);
            if (*end || end == argv[at] || rate > UINT32_MAX) return false;
            options->samples = true;
            options->rate = (uint32_t)rate;
        } else {
            return false;
        }
    }
    options->script = at;
    return at < argc && (options->samples || options->clock == PROFDATA_SAMPLE_CPU);
}

int main(int argc, char **argv) {
    Options options;
    if (!parse(argc, argv, &options)) {
        fputs("usage: PROFDATA_FILE=run.bin lua-profile [--sample HZ [--wall]] SCRIPT [ARGUMENT...]\n",
              stderr);
        return 2;
    }
    profdata_profiler_global(&profiler);
    profdata_set_producer(LUA_RELEASE);
    if (!options.samples) {
        profdata_save_at_exit();
        start_heap();
    }
    lua_State *L = lua_newstate(options.samples ? plain_allocator : recording_allocator, NULL);
    if (!L) return 1;
    luaL_openlibs(L);
    if (options.samples) {
        watch_library(L);
        /* As the program lua does. */
        lua_gc(L, LUA_GCGEN, 0, 0);
    }
    name_library_functions(L);

    lua_createtable(L, argc, 0);
    for (int i = 0; i < argc; i++) {
        lua_pushstring(L, argv[i]);
        lua_rawseti(L, -2, i - options.script);
    }
    lua_setglobal(L, "arg");

    if (options.samples && !start_sampling(L, options.rate, options.clock)) {
        fprintf(stderr, "lua-profile: %s\n", profdata_last_error());
        lua_close(L);
        return 2;
    }
    if (options.samples) profdata_save_at_exit();
    else start_hooks(L);
    int status = luaL_loadfile(L, argv[options.script]);
    if (status == LUA_OK) {
        identify(L);
        luaL_checkstack(L, argc, "too many arguments");
        for (int i = options.script + 1; i < argc; i++) lua_pushstring(L, argv[i]);
        status = lua_pcall(L, argc - options.script - 1, 0, 0);
    }
    if (options.samples) stop_sampling();
    else stop_hooks(L);
    if (status != LUA_OK) {
        const char *message = lua_tostring(L, -1);
        fprintf(stderr, "lua-profile: %s\n", message ? message : "the error is not a string");
    }
    if (!options.samples) lua_gc(L, LUA_GCCOLLECT);
    freeze_heap();
    lua_close(L);
    return status != LUA_OK;
}
