/* Names functions by where they are defined, not by how they are called, so that a function has
 * one name in every run, even when a tail call hides the name. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

#define NAME_SIZE 128

typedef struct {
    uint32_t statement, zone;
    /* What the function that is defined on this line is called there, if anything. */
    char *name;
} Line;

struct Chunk {
    Chunk *next;
    char *path;
    Line *lines;
    size_t capacity;
};

typedef struct {
    lua_CFunction function;
    char name[NAME_SIZE];
    uint32_t zone;
} LibraryFunction;

static Chunk *chunks;
static LibraryFunction *library;
static size_t library_size, library_capacity;

static int by_address_and_name(const void *a, const void *b) {
    const LibraryFunction *left = a, *right = b;
    uintptr_t x = (uintptr_t)left->function, y = (uintptr_t)right->function;
    return x != y ? (x > y) - (x < y) : *left->name ? strcmp(left->name, right->name) : 0;
}

void name_library_functions(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        const char *module = lua_tostring(L, -2);
        bool is_global = strcmp(module, LUA_GNAME) == 0;
        for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
            if (!lua_iscfunction(L, -1)) continue;
            library = with_room(library, &library_capacity, library_size, sizeof *library);
            LibraryFunction *entry = &library[library_size++];
            entry->function = lua_tocfunction(L, -1);
            snprintf(entry->name, NAME_SIZE, "%s%s%s", is_global ? "" : module, is_global ? "" : ".",
                     lua_tostring(L, -2));
        }
    }
    lua_pop(L, 1);
    qsort(library, library_size, sizeof *library, by_address_and_name);
}

static uint32_t zone_of_c_function(lua_CFunction function) {
    static LibraryFunction unknown = {.name = "[C]"};
    LibraryFunction key = {.function = function};
    LibraryFunction *found = bsearch(&key, library, library_size, sizeof key, by_address_and_name);
    if (!found) found = &unknown;
    if (!found->zone) profdata_zone_declare("C", found->name, "", 0, &found->zone);
    return found->zone;
}

static Line *line_at(Chunk *chunk, int line) {
    chunk->lines = with_room(chunk->lines, &chunk->capacity, (size_t)line, sizeof(Line));
    return &chunk->lines[line];
}

uint32_t statement_at(Chunk *chunk, int line) {
    uint32_t *statement = &line_at(chunk, line)->statement;
    if (!*statement) profdata_statement_declare(chunk->path, line, 1, line, 1, true, statement);
    return *statement;
}

static bool is_name_part(char c) { return isalnum((unsigned char)c) || c == '_' || c == '.' || c == ':'; }

/* The NAME in `function NAME(` or `NAME = function(`. */
static char *name_in(const char *text) {
    const char *keyword = strstr(text, "function");
    if (!keyword) return NULL;
    const char *start = keyword + strlen("function");
    start += strspn(start, " \t");
    const char *end = start;
    while (is_name_part(*end)) end++;
    if (end == start) {
        for (end = keyword; end > text && strchr(" \t=", end[-1]);) end--;
        if (!memchr(end, '=', (size_t)(keyword - end))) return NULL;
        for (start = end; start > text && is_name_part(start[-1]);) start--;
    }
    return end > start ? strndup(start, (size_t)(end - start)) : NULL;
}

static void read_names(Chunk *chunk) {
    FILE *file = fopen(chunk->path, "r");
    if (!file) return;
    char *text = NULL;
    size_t size = 0;
    for (int line = 1; getline(&text, &size, file) >= 0; line++) line_at(chunk, line)->name = name_in(text);
    free(text);
    fclose(file);
}

/* The function is on top of the stack. The chunk that is found moves to the front of the list. */
static Chunk *chunk_of(lua_State *L, const lua_Debug *function) {
    bool is_file = function->source[0] == '@';
    const char *path = is_file ? function->source + 1 : function->short_src;
    Chunk **link = &chunks;
    while (*link && strcmp((*link)->path, path) != 0) link = &(*link)->next;
    Chunk *chunk = *link;
    if (chunk) {
        *link = chunk->next;
    } else {
        chunk = with_room(NULL, &(size_t){0}, 0, sizeof *chunk);
        chunk->path = strcpy(with_room(NULL, &(size_t){0}, strlen(path), 1), path);
        if (is_file) read_names(chunk);
        declare_lines(L, chunk);
    }
    chunk->next = chunks;
    return chunks = chunk;
}

uint32_t zone_of_call(lua_State *L, lua_Debug *call, Chunk **chunk) {
    lua_getinfo(L, "Sf", call);
    lua_CFunction in_c = lua_tocfunction(L, -1);
    *chunk = in_c ? NULL : chunk_of(L, call);
    lua_pop(L, 1);
    if (in_c) return zone_of_c_function(in_c);

    Line *line = line_at(*chunk, call->linedefined);
    if (!line->zone) {
        const char *name = line->name ? line->name : call->linedefined ? "anonymous" : "main";
        char label[4096];
        snprintf(label, sizeof label, "%s (%s:%d)", name, (*chunk)->path, call->linedefined);
        profdata_zone_declare("Lua", label, (*chunk)->path, call->linedefined, &line->zone);
    }
    return line->zone;
}
