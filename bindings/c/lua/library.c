/* A hook is set on one coroutine, so the timer must know which one runs. And a chunk must be seen
 * whole, before a sample finds one of its functions. Each function here stands in for one of Lua's,
 * and calls it in the same frame, so that errors and tracebacks stay as they are. */
#include "host.h"

static lua_CFunction their_resume, their_close, their_load,
    their_loadfile, their_search;

static int resume(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTHREAD);
    lua_State *before = set_running(lua_tothread(L, 1));
    int results = their_resume(L);
    set_running(before);
    return results;
}

static int close_coroutine(lua_State *L) {
    lua_State *coroutine = lua_tothread(L, 1);
    /* Only these have variables to close, and closing any other may raise an error. */
    if (!coroutine || lua_status(coroutine) == LUA_OK) return their_close(L);
    lua_State *before = set_running(coroutine);
    int results = their_close(L);
    set_running(before);
    return results;
}

/* Lua's own would raise the coroutine's error before we could note the switch back. */
static int resume_wrapped(lua_State *L) {
    lua_State *coroutine = lua_tothread(L, lua_upvalueindex(1));
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    int results = resume(L);
    if (lua_toboolean(L, -results)) return results - 1;
    int status = lua_status(coroutine);
    if (status != LUA_OK && status != LUA_YIELD) {
        lua_State *before = set_running(coroutine);
        status = lua_resetthread(coroutine);
        set_running(before);
        lua_xmove(coroutine, L, 1);
    }
    if (status != LUA_ERRMEM && lua_type(L, -1) == LUA_TSTRING) {
        luaL_where(L, 1);
        lua_insert(L, -2);
        lua_concat(L, 2);
    }
    return lua_error(L);
}

static int wrap(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_State *coroutine = lua_newthread(L);
    lua_pushvalue(L, 1);
    lua_xmove(L, coroutine, 1);
    lua_pushcclosure(L, resume_wrapped, 1);
    return 1;
}

static int loaded(lua_State *L, int results) {
    if (lua_isfunction(L, -results)) {
        lua_pushvalue(L, -results);
        identify(L);
        lua_pop(L, 1);
    }
    return results;
}

static int load(lua_State *L) { return loaded(L, their_load(L)); }
static int loadfile(lua_State *L) { return loaded(L, their_loadfile(L)); }
static int search(lua_State *L) { return loaded(L, their_search(L)); }

static int after_dofile(lua_State *L, int status, lua_KContext unused) {
    (void)status, (void)unused;
    return lua_gettop(L) - 1;
}

static int dofile(lua_State *L) {
    const char *path = luaL_optstring(L, 1, NULL);
    lua_settop(L, 1);
    if (luaL_loadfile(L, path) != LUA_OK) return lua_error(L);
    identify(L);
    lua_callk(L, 0, LUA_MULTRET, 0, after_dofile);
    return after_dofile(L, LUA_OK, 0);
}

/* In the table on top of the stack. Returns the function that was there. */
static lua_CFunction replace(lua_State *L, const char *name, lua_CFunction ours) {
    lua_getfield(L, -1, name);
    lua_CFunction theirs = lua_tocfunction(L, -1);
    lua_pushcfunction(L, ours);
    lua_setfield(L, -3, name);
    lua_pop(L, 1);
    return theirs;
}

void watch_library(lua_State *L) {
    int top = lua_gettop(L);
    lua_pushglobaltable(L);
    their_load = replace(L, "load", load);
    their_loadfile = replace(L, "loadfile", loadfile);
    replace(L, "dofile", dofile);

    lua_getglobal(L, "coroutine");
    their_resume = replace(L, "resume", resume);
    their_close = replace(L, "close", close_coroutine);
    replace(L, "wrap", wrap);

    /* The second searcher loads Lua files, and has `package` as its upvalue. */
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "searchers");
    lua_rawgeti(L, -1, 2);
    their_search = lua_tocfunction(L, -1);
    lua_pushvalue(L, -3);
    lua_pushcclosure(L, search, 1);
    lua_rawseti(L, -3, 2);
    lua_settop(L, top);
}
