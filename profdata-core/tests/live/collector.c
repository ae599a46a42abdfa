/* An ITT collector that writes each event as a line of the file ITT_LOG. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { int flags; const char *name; } Domain;
typedef struct { unsigned long long parts[3]; } Id;

static void say(const char *format, ...) {
    FILE *log = fopen(getenv("ITT_LOG"), "a");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(log, format, arguments);
    va_end(arguments);
    fclose(log);
}

/* With this, and without __itt_api_init, ITT looks each function up by name. */
const char *__itt_api_version(void) { return "test"; }

Domain *__itt_domain_create(const char *name) {
    Domain *domain = malloc(sizeof *domain);
    *domain = (Domain){strcmp(name, "unwanted") != 0, strdup(name)};
    return domain;
}
char *__itt_string_handle_create(const char *name) { return strdup(name); }
void __itt_task_begin(Domain *domain, Id id, Id parent, const char *name) {
    say("begin %s %s\n", domain->name, name);
}
void __itt_task_end(Domain *domain) { say("end %s\n", domain->name); }

char *__itt_counter_create_typed(const char *name, const char *domain, int type) {
    return strdup(name);
}
void __itt_counter_set_value(const char *name, int64_t *value) {
    say("counter %s %lld\n", name, (long long)*value);
}

static void *known;
static const char *known_name;
static const char *name_of(void *object) { return object == known ? known_name : "?"; }

void __itt_sync_create(void *object, const char *type, const char *name, int attribute) {
    known = object;
    known_name = strdup(name);
    say("create %s\n", name);
}
void __itt_sync_prepare(void *object) { say("prepare %s\n", name_of(object)); }
void __itt_sync_cancel(void *object) { say("cancel %s\n", name_of(object)); }
void __itt_sync_acquired(void *object) { say("acquired %s\n", name_of(object)); }
void __itt_sync_releasing(void *object) { say("releasing %s\n", name_of(object)); }
