/* Coverage needs the lines of functions that never run. Lua's API has no way to reach those, so
 * they are read from what lua_dump writes, in the layout of Lua 5.4. */
#include <stdlib.h>
#include <string.h>

#include "host.h"

#if LUA_VERSION_NUM != 504
#error "this reads the bytecode of Lua 5.4"
#endif

enum {
    /* The signature, versions and sizes, a test integer and number, and the count of upvalues. */
    HEADER_SIZE = 15 + sizeof(lua_Integer) + sizeof(lua_Number) + 1,
    INSTRUCTION_SIZE = 4,
    UPVALUE_SIZE = 3,
    INTEGER = LUA_TNUMBER,
    FLOAT = LUA_TNUMBER | 16,
    /* In place of a change of line, says that the line is in a table of its own. */
    ABSOLUTE_LINE = -128,
};

typedef struct {
    unsigned char *bytes;
    size_t size, capacity;
} Dump;

static int append(lua_State *L, const void *bytes, size_t size, void *destination) {
    (void)L;
    Dump *dump = destination;
    dump->bytes = with_room(dump->bytes, &dump->capacity, dump->size + size, 1);
    memcpy(dump->bytes + dump->size, bytes, size);
    dump->size += size;
    return 0;
}

/* Seven bits to a byte, highest first; the last byte has its top bit set. */
static size_t number(const unsigned char **at) {
    size_t value = 0;
    do value = value << 7 | (**at & 0x7f);
    while (!(*(*at)++ & 0x80));
    return value;
}

static void skip_items(const unsigned char **at, size_t item_size) {
    size_t count = number(at);
    *at += count * item_size;
}

static void skip_string(const unsigned char **at) {
    size_t size_with_end = number(at);
    *at += size_with_end ? size_with_end - 1 : 0;
}

static void skip_constant(const unsigned char **at) {
    int tag = *(*at)++;
    if (tag == INTEGER) *at += sizeof(lua_Integer);
    else if (tag == FLOAT) *at += sizeof(lua_Number);
    else if ((tag & 15) == LUA_TSTRING) skip_string(at);
}

/* Lua's compiler bounds how deeply functions nest, and so this recursion. */
static void read_function(const unsigned char **at, Chunk *chunk) {
    skip_string(at);
    int line = (int)number(at);
    number(at);
    bool is_vararg = (*at)[1];
    *at += 3;
    skip_items(at, INSTRUCTION_SIZE);
    for (size_t left = number(at); left > 0; left--) skip_constant(at);
    skip_items(at, UPVALUE_SIZE);
    for (size_t left = number(at); left > 0; left--) read_function(at, chunk);

    size_t instructions = number(at);
    const signed char *changes = (const signed char *)*at;
    *at += instructions;
    number(at);
    for (size_t i = 0; i < instructions; i++) {
        if (changes[i] == ABSOLUTE_LINE) line = (number(at), (int)number(at));
        else line += changes[i];
        /* No hook sees a vararg function's first instruction. The last is a return that the
         * compiler always adds, and that often cannot be reached. */
        if (i >= is_vararg && i + 1 < instructions) statement_at(chunk, line);
    }
    for (size_t locals = number(at); locals > 0; locals--) {
        skip_string(at);
        number(at);
        number(at);
    }
    for (size_t upvalues = number(at); upvalues > 0; upvalues--) skip_string(at);
}

void declare_lines(lua_State *L, Chunk *chunk) {
    Dump dump = {0};
    if (lua_dump(L, append, &dump, 0) == 0) {
        const unsigned char *at = dump.bytes + HEADER_SIZE;
        read_function(&at, chunk);
    }
    free(dump.bytes);
}
