/* A program for each way that a run can go on or end. argv[1] chooses one. */
#include <fcntl.h>
#include <profdata.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static uint32_t steps;

static void early(void) { PROFDATA_ZONE("exit", "early"); PROFDATA_COUNT(steps, 1); }
static void late(void) { PROFDATA_ZONE("exit", "late"); PROFDATA_COUNT(steps, 10); }
static void leave(int signal) { (void)signal; exit(0); }

static void leave_soon(void) {
    signal(SIGALRM, leave);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {.tv_usec = 50000}}, NULL);
}

int main(int argc, char **argv) {
    const char *file = getenv("PROFDATA_FILE"), *way = argv[argc > 1];
    if (!strcmp(way, "atexit")) atexit(early);
    profdata_save_at_exit();
    profdata_counter_declare("steps", "", "count", PROFDATA_MERGE_SUM, &steps);
    PROFDATA_COUNT(steps, 1000);

    if (!strcmp(way, "atexit")) {
        PROFDATA_ZONE("exit", "main");
        atexit(late);
    } else if (!strcmp(way, "signal")) {
        leave_soon();
        for (;;) profdata_save();
    } else if (!strcmp(way, "signal-waiting")) {
        /* Another writer has its turn until the exit begins. */
        int turn = open(file, O_RDWR | O_CREAT, 0666);
        if (flock(turn, LOCK_EX)) return 1;
        if (fork() == 0) usleep(300000), _exit(0);
        close(turn);
        leave_soon();
        for (;;) profdata_save();
    } else if (!strcmp(way, "signal-pipe")) {
        if (mkfifo("pipe", 0666) || profdata_set_output("pipe")) return 1;
        leave_soon();
        profdata_save();
        return 1;
    } else if (!strcmp(way, "fork")) {
        if (fork() == 0) _exit(0);
        wait(NULL);
        return access(file, F_OK) == 0; /* nothing was saved */
    } else if (!strcmp(way, "periodic")) {
        /* The file has more once the later count is saved. */
        struct stat before, now;
        profdata_save();
        stat(file, &before);
        PROFDATA_COUNT(steps, 7);
        profdata_save_every(10);
        while (stat(file, &now) || now.st_size == before.st_size) usleep(1000);
        _exit(0);
    } else if (!strcmp(way, "periodic-exit")) {
        profdata_save_every(1);
        for (int time = 0; time < 50; time++, usleep(200)) PROFDATA_COUNT(steps, 1);
    } else if (!strcmp(way, "exec")) {
        if (fork() == 0) execl(argv[0], argv[0], NULL), _exit(1);
        wait(NULL);
        PROFDATA_COUNT(steps, 100);
    } else if (!strcmp(way, "outlive")) {
        int parent[2];
        char byte;
        if (pipe(parent)) return 1;
        if (fork() != 0) return 0;
        close(parent[1]);
        if (read(parent[0], &byte, 1) != 0) return 1;
        if (fork() == 0) execl(argv[0], argv[0], NULL), _exit(1);
        wait(NULL);
        PROFDATA_COUNT(steps, 100);
    } else if (!strcmp(way, "close-all")) {
        for (int each = 3; each < 64; each++) close(each);
        if (write(open("own.txt", O_WRONLY | O_CREAT, 0666), "mine", 4) != 4) return 1;
    } else if (!strcmp(way, "many")) {
        /* Eight children save 100 times each, while argv[2] compacts the file. */
        profdata_save();
        for (int child = 0; child < 8; child++) {
            if (fork() != 0) continue;
            for (int time = 0; time < 100; time++) {
                PROFDATA_COUNT(steps, 1);
                if (profdata_save()) _exit(1);
                usleep(3000);
            }
            _exit(0);
        }
        do {
            int status;
            pid_t merge = fork();
            if (merge == 0) execl(argv[2], argv[2], "merge", file, "-o", file, NULL), _exit(1);
            if (waitpid(merge, &status, 0) < 0 || status) return 1;
        } while (waitpid(-1, NULL, WNOHANG) >= 0);
    }
    return 0;
}
