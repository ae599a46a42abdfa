/* lua-profile: runs a Lua 5.4 script and records its time, heap, statements and coverage. */
#pragma once

#include <lauxlib.h>
#include <lua.h>
#include <profdata.h>

/* A source file or a string of Lua code. */
typedef struct Chunk Chunk;

/* chunks.c: the zones and statements of the program. */
void name_library_functions(lua_State *L);
/* For a function that is being called: its zone, and its chunk unless it is written in C. */
uint32_t zone_of_call(lua_State *L, lua_Debug *call, Chunk **chunk);
uint32_t statement_at(Chunk *chunk, int line);

/* bytecode.c: declares each line with code in the function on top of the stack, at any depth. */
void declare_lines(lua_State *L, Chunk *chunk);

/* hooks.c */
void start_hooks(lua_State *L);
void stop_hooks(lua_State *L);
/* Lua is about to free a coroutine, whose block begins with its extra space. */
void forget_coroutine(void *extra_space);

/* heap.c */
void start_heap(void);
void *recording_allocator(void *unused, void *block, size_t old_size, size_t size);
/* Keeps what is alive now as the retained heap. */
void freeze_heap(void);

/* main.c: makes room for item `index` of a growing array, with zeros. Exits if memory runs out. */
void *with_room(void *items, size_t *capacity, size_t index, size_t item_size);
