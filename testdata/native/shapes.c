#include <stdlib.h>

#define LARGER(a, b) ((a) > (b) ? (a) : (b))

static int area(int sides, int size) {
    if (sides == 4) return size * size;
#if 0
    size += 1;
#endif
    return LARGER(size, 2) * sides;
}

int never(void) { return 7; }

int main(int count, char **arguments) {
    int sum = 0;
    for (int at = 1; at < count; at++)
        sum += area(atoi(arguments[at]), at);
    return sum < 0;
}
