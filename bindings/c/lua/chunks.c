/* Names functions by where they are defined, not by how they are called, so that a function has
 * one name in every run, even when a tail call hides the name. */
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "host.h"

/* A function that begins on some line. */
typedef struct {
    char *name;
    Function *function;
} Definition;

typedef struct {
    profdata_statement *statement;
    uint32_t names;
    Definition *definitions;
    size_t capacity;
} Line;

struct Chunk {
    /* Lua's name for it, and the one in profiles, which no other chunk has. */
    char *name, *path;
    /* In the first chunk of a name, how many have that name. */
    unsigned namesakes;
    bool is_covered;
    Line *lines;
    size_t capacity;
};

/* An open-addressed hash table, at most half full. */
typedef struct {
    struct Slot {
        uint64_t hash;
        Chunk *chunk;
    } *slots;
    size_t size, capacity;
} Index;

typedef struct {
    lua_CFunction address;
    Function function;
} LibraryFunction;

static Index by_name, by_content;
static LibraryFunction *library;
static size_t library_size, library_capacity;

/* The size of the UTF-8 character here, or 0 if there is none. */
static size_t character_size(const unsigned char *at) {
    if (*at < 0x80) return 1;
    size_t size = *at < 0xc2 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : *at < 0xf5 ? 4 : 0;
    if (at[1] < (*at == 0xe0 ? 0xa0 : *at == 0xf0 ? 0x90 : 0x80)) return 0;
    if (at[1] > (*at == 0xed ? 0x9f : *at == 0xf4 ? 0x8f : 0xbf)) return 0;
    for (size_t i = 2; i < size; i++) {
        if ((at[i] & 0xc0) != 0x80) return 0;
    }
    return size;
}

/* A new string, as printf makes it, with ? for each byte that is not UTF-8. */
__attribute__((format(printf, 1, 2))) static char *text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *made;
    if (vasprintf(&made, format, arguments) < 0) out_of_memory();
    va_end(arguments);
    for (char *at = made; *at;) {
        size_t size = character_size((unsigned char *)at);
        if (size) at += size;
        else *at++ = '?';
    }
    return made;
}

static int by_address_and_name(const void *a, const void *b) {
    const LibraryFunction *left = a, *right = b;
    uintptr_t x = (uintptr_t)left->address, y = (uintptr_t)right->address;
    if (x != y) return (x > y) - (x < y);
    return left->function.label ? strcmp(left->function.label, right->function.label) : 0;
}

void name_library_functions(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        const char *module = lua_tostring(L, -2);
        bool is_global = strcmp(module, LUA_GNAME) == 0;
        for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
            if (!lua_iscfunction(L, -1)) continue;
            const char *name = lua_tostring(L, -2);
            library = with_room(library, &library_capacity, library_size, sizeof *library);
            library[library_size++] = (LibraryFunction){
                lua_tocfunction(L, -1),
                {.label = is_global ? text("%s", name) : text("%s.%s", module, name), .file = ""},
            };
        }
    }
    lua_pop(L, 1);
    qsort(library, library_size, sizeof *library, by_address_and_name);
}

static Function *c_function(lua_CFunction address) {
    static Function unknown = {.label = "[C]", .file = ""};
    LibraryFunction key = {.address = address};
    LibraryFunction *found = bsearch(&key, library, library_size, sizeof key, by_address_and_name);
    return found ? &found->function : &unknown;
}

static Line *line_at(Chunk *chunk, int line) {
    chunk->lines = with_room(chunk->lines, &chunk->capacity, (size_t)line, sizeof(Line));
    return &chunk->lines[line];
}

static Definition *definition_at(Line *line, uint32_t ordinal) {
    line->definitions = with_room(line->definitions, &line->capacity, ordinal, sizeof(Definition));
    return &line->definitions[ordinal];
}

profdata_statement *statement_at(Chunk *chunk, int line) {
    profdata_statement **statement = &line_at(chunk, line)->statement;
    if (!*statement) profdata_statement_new(profiler, chunk->path, line, 1, line, 1, true, statement);
    return *statement;
}

void add_name(Chunk *chunk, int number, const char *name, size_t length) {
    Line *line = line_at(chunk, number);
    definition_at(line, line->names++)->name = length ? strndup(name, length) : NULL;
}

static void read_names_in_file(Chunk *chunk, const char *path) {
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "r") : NULL;
    if (!file) return;
    char *source = NULL;
    if (getdelim(&source, &(size_t){0}, 0, file) > 0) read_names(chunk, source);
    free(source);
    fclose(file);
}

/* The slot of the chunk with this hash and name, or the empty one where it would go. */
static struct Slot *probe(const Index *index, uint64_t hash, const char *name) {
    for (size_t at = hash % index->capacity;; at = (at + 1) % index->capacity) {
        struct Slot *slot = &index->slots[at];
        if (!slot->chunk || (slot->hash == hash && strcmp(slot->chunk->name, name) == 0)) return slot;
    }
}

/* The caller fills in a place that is empty. */
static Chunk **place_in(Index *index, uint64_t hash, const char *name) {
    if (2 * index->size >= index->capacity) {
        Index grown = {.size = index->size};
        grown.slots = with_room(NULL, &grown.capacity, index->capacity + 8, sizeof(struct Slot));
        for (size_t at = 0; at < index->capacity; at++) {
            struct Slot slot = index->slots[at];
            if (slot.chunk) *probe(&grown, slot.hash, slot.chunk->name) = slot;
        }
        free(index->slots);
        *index = grown;
    }
    struct Slot *slot = probe(index, hash, name);
    index->size += !slot->chunk;
    slot->hash = hash;
    return &slot->chunk;
}

static Chunk *chunk_of(const lua_Debug *function, uint64_t content) {
    const char *source = function->source;
    char *name = text("%s", *source == '@' ? source + 1 : function->short_src);
    Chunk **place = place_in(&by_content, content, name);
    if (*place) {
        free(name);
        return *place;
    }
    Chunk *chunk = *place = with_room(NULL, &(size_t){0}, 0, sizeof *chunk);
    *chunk = (Chunk){.name = name, .path = name};
    Chunk **first = place_in(&by_name, hash_bytes(HASH_START, name, strlen(name)), name);
    if (!*first) *first = chunk;
    if (++(*first)->namesakes > 1) chunk->path = text("%s#%u", name, (*first)->namesakes);
    if (*source == '@') read_names_in_file(chunk, source + 1);
    else if (*source != '=') read_names(chunk, source);
    return chunk;
}

static Function *lua_function(const lua_Debug *call, const Identity *identity) {
    Chunk *chunk = chunk_of(call, identity->content);
    int line = call->linedefined;
    Definition *definition = definition_at(line_at(chunk, line), identity->ordinal);
    if (!definition->function) {
        const char *name = definition->name ? definition->name : line ? "anonymous" : "main";
        definition->function = with_room(NULL, &(size_t){0}, 0, sizeof(Function));
        *definition->function = (Function){
            .chunk = chunk,
            .label = identity->ordinal
                         ? text("%s (%s:%d#%u)", name, chunk->path, line, identity->ordinal + 1)
                         : text("%s (%s:%d)", name, chunk->path, line),
            .file = chunk->path,
            .line = (uint32_t)line,
        };
    }
    return definition->function;
}

Function *function_of(lua_State *L, lua_Debug *call) {
    lua_getinfo(L, "f", call);
    lua_CFunction in_c = lua_tocfunction(L, -1);
    Identity *identity = in_c ? NULL : identify(L);
    lua_pop(L, 1);
    if (!identity) return c_function(in_c);
    if (!identity->function) {
        lua_getinfo(L, "S", call);
        identity->function = lua_function(call, identity);
    }
    return identity->function;
}

void cover_chunk(lua_State *L, lua_Debug *call, Chunk *chunk) {
    if (chunk->is_covered) return;
    chunk->is_covered = true;
    lua_getinfo(L, "f", call);
    declare_lines(L, chunk);
    lua_pop(L, 1);
}
