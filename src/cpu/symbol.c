#include "symbol.h"

enum { MOST_LIBRARIES = 32 };

struct search {
    uintptr_t map;
    const char *const *names;
    int index;
    bool behind_us;
    struct definition definition;
    struct range extent;
};

struct found found_from(struct definition definition) {
    void *address = (void *)definition.address;
    return (struct found){definition.indirect ? ((void *(*)(void))address)() : address,
                          (void *)definition.map};
}

static struct definition defined_in(struct snapshot *snapshot, const struct object *object,
                                    const char *name) {
    struct elf elf = elf_open(snapshot, object);
    struct definition definition = elf_definition(&elf, name, 0);
    return definition.address && !elf_may_call_gpublas(&elf) ? definition : (struct definition){0};
}

static struct found run(uintptr_t (*look)(struct snapshot *, void *), struct search search) {
    with_snapshot(look, &search);
    return found_from(search.definition);
}

static const struct object *needed_by(struct snapshot *snapshot, const struct object *user,
                                      uintptr_t name) {
    struct scope_walk walk = scope_of(user);
    for (uintptr_t map; (map = scope_next(snapshot, &walk));) {
        const struct object *object = snapshot_find(snapshot, map);
        if (object && elf_is_called(snapshot, object, name))
            return object;
    }
    return NULL;
}

/* Appends the libraries that one of the list needs, and returns the new count. */
static int add_needed(struct snapshot *snapshot, const struct object **list, int count, int user) {
    struct elf elf = elf_open(snapshot, list[user]);
    uintptr_t name;
    for (int i = 0; count < MOST_LIBRARIES && (name = elf_needed(&elf, i)); i++) {
        const struct object *object = needed_by(snapshot, list[user], name);
        for (int j = 0; j < count && object; j++)
            object = list[j] == object ? NULL : object;
        if (object)
            list[count++] = object;
    }
    return count;
}

/* Breadth first, and no further than is needed. */
static uintptr_t search_in_library(struct snapshot *snapshot, void *context) {
    struct search *search = context;
    const struct object *list[MOST_LIBRARIES] = {snapshot_find(snapshot, search->map)};
    search->definition = (struct definition){0};
    for (int i = 0, count = list[0] != NULL; i < count; i++) {
        for (const char *const *name = search->names; *name; name++)
            if ((search->definition = defined_in(snapshot, list[i], *name)).address)
                return search->definition.address;
        count = add_needed(snapshot, list, count, i);
    }
    return 0;
}

struct found symbol_in_library(void *library, const char *const *names) {
    return library ? run(search_in_library, (struct search){(uintptr_t)library, names})
                   : (struct found){0};
}

static uintptr_t search_in_scope(struct snapshot *snapshot, void *context) {
    struct search *search = context;
    const struct object *object = snapshot_find(snapshot, search->map);
    struct scope_walk walk = scope_of(object ? object : snapshot->objects);
    search->definition = (struct definition){0};
    for (uintptr_t map; (map = scope_next(snapshot, &walk));) {
        const struct object *member = snapshot_find(snapshot, map);
        for (const char *const *name = search->names; member && *name; name++)
            if ((search->definition = defined_in(snapshot, member, *name)).address)
                return search->definition.address;
    }
    return 0;
}

struct found symbol_in_scope(void *object, const char *const *names) {
    return run(search_in_scope, (struct search){(uintptr_t)object, names});
}

static uintptr_t search_anywhere(struct snapshot *snapshot, void *context) {
    struct search *search = context;
    const struct object *object =
        search->behind_us && snapshot->own->from_start ? snapshot->own : snapshot->objects;
    for (int index = 0; object < snapshot->objects + snapshot->count; object++) {
        search->definition = defined_in(snapshot, object, *search->names);
        if (search->definition.address && index++ == search->index)
            return search->definition.address;
    }
    search->definition = (struct definition){0};
    return 0;
}

struct found symbol_anywhere(const char *name, int index) {
    return run(search_anywhere, (struct search){.names = &name, .index = index, .behind_us = true});
}

struct found loaded_symbol(const char *name) {
    return run(search_anywhere, (struct search){.names = &name});
}

static uintptr_t find_extent(struct snapshot *snapshot, void *context) {
    struct search *search = context;
    const struct object *object = snapshot_find(snapshot, search->map);
    if (object) {
        struct elf elf = elf_open(snapshot, object);
        search->extent = elf_segments(&elf).all;
    }
    return 0;
}

struct range library_extent(void *library) {
    struct search search = {(uintptr_t)library};
    if (library)
        with_snapshot(find_extent, &search);
    return search.extent;
}

bool definition_is_loaded(struct definition definition) {
    return range_holds(library_extent((void *)definition.map), definition.address);
}
