#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

void *with_room(void *items, size_t *capacity, size_t index, size_t item_size) {
    if (index < *capacity) return items;
    size_t grown = 2 * index + 1;
    char *moved = realloc(items, grown * item_size);
    if (!moved) {
        fputs("lua-profile: out of memory\n", stderr);
        exit(1);
    }
    memset(moved + *capacity * item_size, 0, (grown - *capacity) * item_size);
    *capacity = grown;
    return moved;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("usage: PROFDATA_FILE=run.bin lua-profile SCRIPT [ARGUMENT...]\n", stderr);
        return 2;
    }
    profdata_set_producer(LUA_RELEASE);
    profdata_save_at_exit();
    start_heap();
    lua_State *L = lua_newstate(recording_allocator, NULL);
    if (!L) return 1;
    luaL_openlibs(L);
    name_library_functions(L);

    lua_createtable(L, argc, 0);
    for (int i = 0; i < argc; i++) {
        lua_pushstring(L, argv[i]);
        lua_rawseti(L, -2, i - 1);
    }
    lua_setglobal(L, "arg");

    start_hooks(L);
    int status = luaL_loadfile(L, argv[1]);
    if (status == LUA_OK) {
        luaL_checkstack(L, argc, "too many arguments");
        for (int i = 2; i < argc; i++) lua_pushstring(L, argv[i]);
        status = lua_pcall(L, argc - 2, 0, 0);
    }
    stop_hooks(L);
    if (status != LUA_OK) {
        const char *message = lua_tostring(L, -1);
        fprintf(stderr, "lua-profile: %s\n", message ? message : "the error is not a string");
    }
    lua_gc(L, LUA_GCCOLLECT);
    freeze_heap();
    lua_close(L);
    return status != LUA_OK;
}
