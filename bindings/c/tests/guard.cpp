// An exception closes zones as it leaves them.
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

int main() {
    profdata_save_at_exit();
    descend_safely();
}
