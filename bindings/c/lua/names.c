/* Finds the NAME in each `function NAME(` and `NAME = function(` of Lua source. */
#include <ctype.h>
#include <string.h>

#include "host.h"

static bool is_word_part(char c) { return isalnum((unsigned char)c) || c == '_'; }
static bool is_name_part(char c) { return is_word_part(c) || c == '.' || c == ':'; }

/* The end of the [==[ long bracket ]==] that begins here, or null if none does. */
static const char *after_long_bracket(const char *at) {
    if (*at != '[') return NULL;
    size_t level = strspn(at + 1, "=");
    if (at[level + 1] != '[') return NULL;
    for (; *at; at++) {
        if (*at == ']' && strspn(at + 1, "=") == level && at[level + 1] == ']') return at + level + 2;
    }
    return at;
}

static const char *after_token(const char *at) {
    bool is_comment = at[0] == '-' && at[1] == '-';
    const char *end = after_long_bracket(is_comment ? at + 2 : at);
    if (end) return end;
    if (is_comment) return at + strcspn(at, "\r\n");
    if (*at == '"' || *at == '\'') {
        for (end = at + 1; *end && *end != *at; end++) end += *end == '\\' && end[1];
        return end + (*end != 0);
    }
    for (end = at; is_word_part(*end);) end++;
    return end > at ? end : at + 1;
}

static void name_function(Chunk *chunk, int line, const char *source, const char *keyword) {
    const char *start = keyword + strlen("function");
    start += strspn(start, " \t");
    const char *end = start;
    while (is_name_part(*end)) end++;
    if (end == start) {
        for (end = keyword; end > source && strchr(" \t=", end[-1]);) end--;
        bool is_assigned = memchr(end, '=', (size_t)(keyword - end));
        for (start = end; is_assigned && start > source && is_name_part(start[-1]);) start--;
    }
    add_name(chunk, line, start, (size_t)(end - start));
}

void read_names(Chunk *chunk, const char *source) {
    int line = 1;
    for (const char *at = source; *at;) {
        bool is_shebang = at == source && *at == '#';
        const char *end = is_shebang ? at + strcspn(at, "\n") : after_token(at);
        if (end - at == 8 && memcmp(at, "function", 8) == 0) name_function(chunk, line, source, at);
        for (; at < end; at++) line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    }
}
