/* Lua runs with no hook until a timer sets one, which takes a sample and removes itself.
 *
 * The timer is a signal, since Lua allows lua_sethook in a handler but not on another thread.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#include "host.h"

/* Lua takes time in the square of the depth to walk a stack. */
#define MAX_DEPTH 256

static profdata_sampler *sampler;
static profdata_ticker *ticker;
static const uint64_t *flag;
static lua_State *volatile running;

static void take_sample(lua_State *L, lua_Debug *event) {
    lua_sethook(L, NULL, 0, 0);
    if (!sampler || !PROFDATA_IS_DUE(flag)) return;
    static profdata_frame frames[MAX_DEPTH + 1];
    profdata_frame *end = frames + MAX_DEPTH + 1, *first = end;
    lua_Debug call;
    /* A function that is only now called did not run at the tick. */
    int level = event->event == LUA_HOOKCALL && lua_getstack(L, 1, &call);
    for (; first > frames && lua_getstack(L, level, &call); level++) {
        const Function *function = function_of(L, &call);
        lua_getinfo(L, "l", &call);
        uint32_t line = call.currentline > 0 ? (uint32_t)call.currentline : 0;
        *--first = (profdata_frame){function->label, function->file, line, function->line};
    }
    if (first == frames) *first = (profdata_frame){"(outer calls)", "", 0, 0};
    profdata_sampler_sample(sampler, first, (size_t)(end - first));
}

/* The return hook finds a C function while it is still on the stack. A script's own hook stays. */
static void arm(lua_State *L) {
    if (!lua_gethookmask(L)) {
        lua_sethook(L, take_sample, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
    }
}

static void on_tick(int signal) {
    (void)signal;
    lua_State *L = running;
    if (!L) return;
    profdata_ticker_tick(ticker);
    arm(L);
}

lua_State *set_running(lua_State *L) {
    lua_State *before = running;
    if (!before) return NULL;
    running = L;
    if (PROFDATA_IS_DUE(flag)) arm(L);
    return before;
}

void stop_sampling(void) {
    running = NULL;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    profdata_free(sampler);
    profdata_free(ticker);
    sampler = NULL;
    ticker = NULL;
}

static int on_close(lua_State *L) {
    (void)L;
    stop_sampling();
    return 0;
}

bool start_sampling(lua_State *L, uint32_t rate, uint32_t clock) {
    profdata_status status =
        profdata_sampler_new(profiler, rate, clock | PROFDATA_SAMPLE_OWN_TIMER, &sampler);
    if (status != PROFDATA_OK) return false;
    profdata_ticker_new(sampler, &ticker);
    profdata_sampler_flag(sampler, &flag);

    /* os.exit ends the process, and may first free the state that the handler uses. */
    atexit(stop_sampling);
    lua_newuserdatauv(L, 0, 0);
    lua_newtable(L);
    lua_pushcfunction(L, on_close);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    luaL_ref(L, LUA_REGISTRYINDEX);

    running = L;
    struct sigaction action = {.sa_handler = on_tick, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(SIGALRM, &action, NULL);
    sigaddset(&action.sa_mask, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
    /* The timers of CPU time are no finer than the kernel's own tick. */
    struct timeval period = {.tv_sec = 1 / rate, .tv_usec = 1000000 / rate % 1000000};
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    return true;
}
