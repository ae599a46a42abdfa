/* Lua's API knows a function by its chunk's name and its line, which many can share. Only its
 * prototype tells it from the others, so this file follows the private layout of Lua 5.4. */
#include <stdio.h>
#include <stdlib.h>

#include "host.h"

#define PROTOTYPE_TAG (LUA_NUMTYPES + 1)

typedef struct Prototype {
    void *next;
    unsigned char header[5];
    int sizes[4], child_count, debug_sizes[2], line, last_line;
    void *constants, *code;
    struct Prototype **children;
    void *rest[6];
    /* Lua's part ends here. */
    Identity identity;
} Prototype;

typedef struct {
    void *next;
    unsigned char header[3];
    void *gray_list;
    Prototype *prototype;
} Closure;

void *reallocate(void *block, size_t header, size_t old_size, size_t size) {
    /* For a new block, Lua passes the type in place of the old size. */
    if (block || old_size != PROTOTYPE_TAG) {
        return size <= SIZE_MAX - header ? realloc(block, header + size) : NULL;
    }
    if (size != offsetof(Prototype, identity)) {
        fputs("lua-profile: this Lua does not have the layout of Lua 5.4\n", stderr);
        exit(1);
    }
    return calloc(1, header + sizeof(Prototype));
}

static int add_to_hash(lua_State *L, const void *bytes, size_t size, void *hash) {
    (void)L;
    *(uint64_t *)hash = hash_bytes(*(uint64_t *)hash, bytes, size);
    return 0;
}

/* Goes in the order of the source, and returns the last prototype. Lua's compiler bounds how deeply
 * functions nest, and so this recursion. */
static Prototype *mark(Prototype *prototype, Prototype *previous, uint64_t content) {
    bool shares_line = previous && previous->line == prototype->line;
    prototype->identity = (Identity){
        .is_known = true,
        .ordinal = shares_line ? previous->identity.ordinal + 1 : 0,
        .content = content,
    };
    previous = prototype;
    for (int i = 0; i < prototype->child_count; i++) {
        previous = mark(prototype->children[i], previous, content);
    }
    return previous;
}

Identity *identify(lua_State *L) {
    Prototype *prototype = ((const Closure *)lua_topointer(L, -1))->prototype;
    if (!prototype->identity.is_known) {
        uint64_t content = HASH_START;
        lua_dump(L, add_to_hash, &content, 0);
        mark(prototype, NULL, content);
    }
    return &prototype->identity;
}
