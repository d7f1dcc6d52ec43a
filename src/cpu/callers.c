#include "callers.h"

#include <stdlib.h>
#include <string.h>

#include "last_resort.h"

struct survey {
    const char *symbol;
    const struct callers *previous; /* or NULL */
    struct snapshot *snapshot;
    struct elf *definers;
    int definer_count;
    struct callers *result;
};

static const struct elf *definer_at(const struct survey *survey, uintptr_t map) {
    for (int i = 0; i < survey->definer_count; i++)
        if (survey->definers[i].object->map == map)
            return &survey->definers[i];
    return NULL;
}

/* The next definition after ours in the object's scope. With `at_load`, as that scope was when the
 * object was loaded. */
static struct definition resolve(const struct survey *survey, const struct object *object,
                                 uint32_t version, bool at_load) {
    struct definition found = {0};
    struct scope_walk walk = scope_of(survey->snapshot, object);
    bool passed_us = false;
    for (uintptr_t map;
         !(passed_us && found.address) && (map = scope_next(survey->snapshot, &walk));) {
        if (map == survey->snapshot->own->map && !passed_us) {
            passed_us = true;
            found = (struct definition){0};
        }
        const struct elf *definer = found.address ? NULL : definer_at(survey, map);
        if (definer &&
            !(at_load && walk.global && !definer->object->from_start && definer->object > object))
            found = elf_definition(definer, survey->symbol, version);
    }
    return found;
}

static bool is_borrowed(const struct survey *survey, const struct object *object, uintptr_t map) {
    const struct elf *definer = definer_at(survey, map);
    if (!definer || definer->object->from_start)
        return false;
    struct scope_walk walk = scope_of(survey->snapshot, object);
    for (uintptr_t member; (member = scope_next(survey->snapshot, &walk));)
        if (member == map && !walk.global)
            return false;
    return true;
}

static const struct caller *as_before(const struct survey *survey, const struct caller_facts *now) {
    for (int i = 0; survey->previous && i < survey->previous->importers; i++) {
        const struct caller *before = &survey->previous->list[i];
        if (before->facts.map == now->map && before->facts.slot == now->slot && before->bound)
            return before;
    }
    return NULL;
}

/* Once bound, an importer keeps its definition whatever is loaded later. After an unloading it may
 * be another object at the same addresses, so the old definition must still be a possible one. */
static void describe_importer(const struct survey *survey, const struct object *object,
                              struct import import, struct caller *caller) {
    struct caller_facts *facts = &caller->facts;
    facts->slot = import.slot;
    facts->takes_address = import.takes_address;
    caller->bound =
        range_holds(survey->result->gpublas, pages_word(&survey->snapshot->pages, import.slot));
    survey->result->pending |= import.lazy && !caller->bound;

    const struct caller *before = caller->bound ? as_before(survey, facts) : NULL;
    if (before && !unloaded_between(survey->previous->made_in, survey->snapshot->generation)) {
        facts->definition = before->facts.definition;
        caller->binding = before->facts.definition.address ? before->binding : NULL;
        caller->keeps_loaded = before->keeps_loaded;
        caller->jumps = before->jumps;
        return;
    }
    facts->definition = resolve(survey, object, import.version, true);
    if (before ? before->facts.definition.address != facts->definition.address && import.lazy
               : import.lazy || !caller->bound)
        facts->definition = resolve(survey, object, import.version, false);
}

/* False if the object has nothing to do with the symbol. */
static bool describe(const struct survey *survey, const struct object *object,
                     struct caller *caller) {
    struct elf elf = elf_open(survey->snapshot, object);
    struct import import = elf_import(&elf, survey->symbol);
    struct caller_facts *facts = &caller->facts;
    facts->map = object->map;
    if (import.slot)
        describe_importer(survey, object, import, caller);
    else
        facts->definition = resolve(survey, object, 0, false);
    if (!import.slot && !facts->definition.address)
        return false;
    facts->segments = elf_segments(&elf);
    facts->defines = definer_at(survey, object->map);
    facts->borrows = is_borrowed(survey, object, facts->definition.map);
    return true;
}

/* The usual case, which needs no look at the importers: a program linked with its BLAS. */
static bool serves_all(const struct survey *survey, struct definition global) {
    const struct snapshot *snapshot = survey->snapshot;
    if (!global.address || global.versioned || !definer_at(survey, global.map)->object->from_start)
        return false;
    for (const struct object *object = snapshot->objects;
         object < snapshot->objects + snapshot->count; object++)
        if (!object->from_start && object->scopes &&
            resolve(survey, object, 0, false).address != global.address)
            return false;
    return true;
}

static void list_callers(const struct survey *survey) {
    const struct snapshot *snapshot = survey->snapshot;
    struct callers *callers = survey->result;
    struct definition global = resolve(survey, snapshot->objects, 0, false);
    for (int i = serves_all(survey, global) ? snapshot->count : 0; i < snapshot->count; i++) {
        struct caller caller = {0};
        if (&snapshot->objects[i] == snapshot->own ||
            !describe(survey, &snapshot->objects[i], &caller))
            continue;
        int place = caller.facts.slot ? callers->importers++ : callers->count;
        memmove(&callers->list[place + 1], &callers->list[place],
                (size_t)(callers->count++ - place) * sizeof caller);
        memcpy(&callers->list[place], &caller, sizeof caller);
    }

    callers->unanimous = true;
    for (int i = 0; i < callers->count; i++) {
        const struct caller_facts *facts = &callers->list[i].facts;
        callers->unanimous &=
            !facts->borrows &&
            (i == 0 || (facts->definition.address &&
                        facts->definition.address == callers->list[0].facts.definition.address));
    }
    callers->list[callers->count++].facts.definition = global;
}

static size_t bytes_for(int count) {
    return sizeof(struct callers) + (size_t)count * sizeof(struct caller);
}

static uintptr_t take_survey(struct snapshot *snapshot, void *context) {
    struct survey *survey = context;
    survey->snapshot = snapshot;
    survey->definers = allocate_or_exit((size_t)snapshot->count * sizeof *survey->definers);
    survey->definer_count = 0;
    for (int i = 0; i < snapshot->count; i++) {
        struct elf elf = elf_open(snapshot, &snapshot->objects[i]);
        if (elf_defines(&elf, survey->symbol) && !elf_leads_back(&elf))
            survey->definers[survey->definer_count++] = elf;
    }

    free(survey->result);
    struct callers *callers = survey->result = allocate_or_exit(bytes_for(snapshot->count + 1));
    struct elf own = elf_open(snapshot, snapshot->own);
    callers->gpublas = elf_segments(&own).all;
    callers->made_in = snapshot->generation;
    callers->valid_in = snapshot->settled ? snapshot->generation : 0;
    list_callers(survey);
    free(survey->definers);

    uintptr_t digest = 0;
    for (int i = 0; i < callers->count; i++)
        digest =
            digest * 31 + callers->list[i].facts.slot + callers->list[i].facts.definition.address;
    return digest;
}

static bool has_same_facts(const struct callers *one, const struct callers *other) {
    bool same = one->count == other->count;
    for (int i = 0; same && i < one->count; i++) {
        const struct caller_facts *a = &one->list[i].facts, *b = &other->list[i].facts;
        same = a->map == b->map && a->slot == b->slot && a->takes_address == b->takes_address &&
               a->defines == b->defines && a->borrows == b->borrows &&
               a->definition.address == b->definition.address &&
               a->definition.map == b->definition.map &&
               a->definition.indirect == b->definition.indirect &&
               memcmp(&a->segments, &b->segments, sizeof a->segments) == 0;
    }
    return same;
}

/* Other threads may be using the old list, and each store leaves it fit for that. */
static void renew(struct callers *old, const struct callers *fresh) {
    for (int i = 0; i < old->count; i++) {
        old->list[i].binding = fresh->list[i].binding;
        old->list[i].bound = fresh->list[i].bound;
        old->list[i].keeps_loaded = fresh->list[i].keeps_loaded;
        old->list[i].jumps = fresh->list[i].jumps;
    }
    old->shared = NULL;
    old->pending = fresh->pending;
    old->made_in = fresh->made_in;
    old->valid_in = fresh->valid_in;
}

/* An old list is used again, so that a program which loads and unloads for ever does not grow. */
struct callers *callers_survey(struct callers_history *history, const char *symbol) {
    struct survey survey = {.symbol = symbol, .previous = history->latest};
    loader_look(take_survey, &survey);
    struct callers *callers = history->all;
    while (callers && !has_same_facts(callers, survey.result))
        callers = callers->next;
    if (callers) {
        renew(callers, survey.result);
    } else {
        callers = allocate_or_exit(bytes_for(survey.result->count));
        memcpy(callers, survey.result, bytes_for(survey.result->count));
        callers->next = history->all;
        while (!atomic_compare_exchange_weak(&history->all, &callers->next, callers))
            continue;
    }
    free(survey.result);
    history->latest = callers;
    return callers;
}

bool caller_is_bound(const struct callers *callers, struct caller *caller) {
    if (!caller->bound && range_holds(callers->gpublas, peek_word(caller->facts.slot)))
        caller->bound = true;
    return caller->bound;
}
