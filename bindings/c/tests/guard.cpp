// An exception closes zones as it leaves them. With arguments, merges those files instead.
#include <profdata.h>

#include <stdexcept>

static void descend(int depth) {
    PROFDATA_ZONE("EVAL", "descend");
    if (depth == 0) throw std::runtime_error("bottom");
    if (depth > 0) descend(depth - 1);
}

static void descend_safely() {
    try {
        descend(2);
    } catch (const std::runtime_error &) {
        PROFDATA_ZONE("EVAL", "recover");
    }
}

int main(int argc, char **argv) {
    if (argc > 1) return profdata_merge_files(argv + 2, argc - 2, argv[1]);
    profdata_save_at_exit();
    descend_safely();
}
