/* lua-profile: runs a Lua 5.4 script, and records its time, heap, statements and coverage, or
 * samples its time. */
#pragma once

#include <lauxlib.h>
#include <lua.h>
#include <profdata.h>

/* A source file or a string of Lua code. */
typedef struct Chunk Chunk;

typedef struct {
    /* Null for a function that is written in C. */
    Chunk *chunk;
    const char *label, *file;
    uint32_t line;
    /* Null until it is first called. */
    profdata_function *handle;
} Function;

/* What the host keeps with each of Lua's prototypes, and so loses when Lua frees that. */
typedef struct {
    bool is_known;
    /* How many functions begin before this one on its line. */
    uint32_t ordinal;
    /* A hash of the whole chunk's code. */
    uint64_t content;
    Function *function;
} Identity;

/* prototypes.c */
/* realloc for a Lua allocator, with `header` bytes before the block, and room for an Identity. */
void *reallocate(void *block, size_t header, size_t old_size, size_t size);
/* Of the Lua function on top of the stack. If that is new, it is taken for a whole chunk. */
Identity *identify(lua_State *L);

/* chunks.c: the functions and statements of the program. */
void name_library_functions(lua_State *L);
Function *function_of(lua_State *L, lua_Debug *call);
profdata_statement *statement_at(Chunk *chunk, int line);
/* Declares the lines of the function of `call` and those inside it, once for each chunk. */
void cover_chunk(lua_State *L, lua_Debug *call, Chunk *chunk);
void add_name(Chunk *chunk, int line, const char *name, size_t length);

/* names.c: calls add_name for each function in the source, in order. */
void read_names(Chunk *chunk, const char *source);

/* bytecode.c: declares each line with code in the function on top of the stack, at any depth. */
void declare_lines(lua_State *L, Chunk *chunk);

/* hooks.c */
void start_hooks(lua_State *L);
void stop_hooks(lua_State *L);
/* Lua is about to free a coroutine, whose block begins with its extra space. */
void forget_coroutine(void *extra_space);

/* sampling.c */
bool start_sampling(lua_State *L, uint32_t rate, uint32_t clock);
void stop_sampling(void);
/* Says which coroutine runs from now on, and returns the one that did. */
lua_State *set_running(lua_State *L);

/* library.c: has Lua's library report switches of coroutine and new chunks, without a hook. */
void watch_library(lua_State *L);

/* heap.c */
void start_heap(void);
void *recording_allocator(void *unused, void *block, size_t old_size, size_t size);
/* Keeps what is alive now as the retained heap. */
void freeze_heap(void);

/* main.c */
extern profdata_profiler *profiler;
_Noreturn void out_of_memory(void);
/* Makes room for item `index` of a growing array, with zeros. Exits if memory runs out. */
void *with_room(void *items, size_t *capacity, size_t index, size_t item_size);
#define HASH_START 0xcbf29ce484222325u
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);
