/* Loads the library argv[1] twice, as a plugin with its own copy of the recorders that counts 10.
 * With an argv[2], it closes it each time. With an argv[3], it uses it on a thread that ends, so
 * that no thread-local keeps it loaded. The host counts 1 unless PROFDATA_DISABLE is defined. */
#include <dlfcn.h>
#include <profdata.h>
#include <pthread.h>

#define CALL(library, function) ((__typeof__(&function))dlsym(library, #function))

static void *use(void *plugin) {
    uint32_t steps;
    CALL(plugin, profdata_save_at_exit)();
    CALL(plugin, profdata_counter_declare)("steps", "", "count", PROFDATA_MERGE_SUM, &steps);
    CALL(plugin, profdata_counter_add)(steps, 10);
    return NULL;
}

int main(int argc, char **argv) {
    uint32_t steps = 0;
    profdata_save_at_exit();
    profdata_counter_declare("steps", "", "count", PROFDATA_MERGE_SUM, &steps);
    PROFDATA_COUNT(steps, 1);
    for (int time = 0; time < 2; time++) {
        pthread_t thread;
        void *plugin = dlopen(argv[1], RTLD_NOW);
        if (!plugin) return 1;
        if (argc <= 3) use(plugin);
        else if (pthread_create(&thread, NULL, use, plugin) || pthread_join(thread, NULL)) return 1;
        if (argc > 2) dlclose(plugin);
    }
    return 0;
}
