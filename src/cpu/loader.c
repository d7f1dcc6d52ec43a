/* Scopes and counters are private to glibc, and their offsets differ between its releases. The
 * order of their neighbours does not, so they are found by the values that surround them. If they
 * are not found, all objects count as one scope, and dl_iterate_phdr does the counting. */
#include "loader.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "last_resort.h"

enum { WORD = sizeof(uintptr_t), SEARCHED_BYTES = 4096, MOST_OBJECTS = 1 << 16, MOST_LOOKS = 64 };

/* Weak, so that the library depends on the C library alone. */
extern char loader_state[] __asm__("_rtld_global") __attribute__((weak, visibility("default")));
#pragma weak _r_debug

/* struct r_scope_elem */
struct scope {
    uintptr_t members;
    uint32_t count;
};

/* l_scope_mem, l_scope_max, l_scope and l_local_scope, in struct link_map. */
struct scope_fields {
    uintptr_t room[4], capacity, scopes, own_scope;
};

struct layout {
    struct loader_counters counters;
    const uintptr_t *first; /* holds the first map of our namespace */
    size_t scopes, own_scope;
    pthread_mutex_t *lock;
};

_Atomic(const struct loader_counters *) loader_counters;

/* The program's only scope is its own, which is the global one. */
static void find_scopes(struct pages *pages, uintptr_t program, struct layout *layout) {
    for (uintptr_t at = program; at < program + SEARCHED_BYTES && !layout->scopes; at += WORD) {
        struct scope_fields fields;
        pages_read(pages, &fields, at, sizeof fields);
        if (fields.scopes == at && fields.capacity == 4 && fields.own_scope == fields.room[0] &&
            pages_word(pages, pages_word(pages, fields.own_scope)) == program) {
            layout->scopes = at - program + offsetof(struct scope_fields, scopes);
            layout->own_scope = fields.own_scope - program;
            layout->counters.global = (void *)(fields.own_scope + offsetof(struct scope, count));
        }
    }
}

static bool is_recursive_lock(struct pages *pages, uintptr_t at) {
    pthread_mutex_t lock;
    pages_read(pages, &lock, at, sizeof lock);
    return lock.__data.__kind == PTHREAD_MUTEX_RECURSIVE && !lock.__data.__list.__prev &&
           !lock.__data.__list.__next;
}

static bool leads_to_us(struct pages *pages, uintptr_t map) {
    struct link_map fields;
    for (uintptr_t last = 0; map; last = map, map = (uintptr_t)fields.l_next) {
        pages_read(pages, &fields, map, sizeof fields);
        if ((uintptr_t)fields.l_prev != last)
            return false;
        if (fields.l_ld == _DYNAMIC)
            return true;
    }
    return false;
}

/* Each namespace begins with its first map and its count. Then come the number of namespaces, two
 * or three locks, and the count of all loads. */
static void find_counters(struct pages *pages, struct layout *layout) {
    uintptr_t state = (uintptr_t)loader_state, at = state;
    for (; !is_recursive_lock(pages, at) || !is_recursive_lock(pages, at + sizeof(pthread_mutex_t));
         at += WORD) {
        if (at > state + SEARCHED_BYTES)
            return;
        if (!layout->counters.loaded && leads_to_us(pages, pages_word(pages, at))) {
            layout->first = (const uintptr_t *)at;
            layout->counters.loaded = (void *)(at + WORD);
        }
    }
    layout->lock = (pthread_mutex_t *)at;
    while (is_recursive_lock(pages, at))
        at += sizeof(pthread_mutex_t);
    if (layout->counters.loaded && layout->counters.global &&
        (uint32_t)pages_word(pages, at) >=
            (uint32_t)pages_word(pages, (uintptr_t)(layout->first + 1)))
        layout->counters.loads = (void *)at;
}

/* Threads that race each find the same. */
static const struct layout *known_layout(void) {
    static _Atomic(const struct layout *) known;
    if (known)
        return known;
    struct layout *layout = allocate_or_exit(sizeof *layout);
    struct pages *pages = allocate_or_exit(sizeof *pages);
    layout->first = (const uintptr_t *)&_r_debug.r_map;
    find_scopes(pages, *layout->first, layout);
    find_counters(pages, layout);
    free(pages);
    if (!atomic_compare_exchange_strong(&known, &(const struct layout *){NULL}, layout))
        free(layout);
    else if (layout->counters.loads)
        loader_counters = &layout->counters;
    return known;
}

pthread_mutex_t *loader_lock(void) {
    return known_layout()->lock;
}

bool try_to_hold_loader(void) {
    return loader_lock() && pthread_mutex_trylock(loader_lock()) == 0;
}

bool hold_loader(void) {
    return loader_lock() && pthread_mutex_lock(loader_lock()) == 0;
}

void release_loader(void) {
    pthread_mutex_unlock(loader_lock());
}

static int read_generation(struct dl_phdr_info *info, size_t size, void *generation) {
    (void)size;
    *(uint64_t *)generation = info->dlpi_adds << 32 | ((info->dlpi_adds - info->dlpi_subs) & 0xffff)
                                                          << 16;
    return 1;
}

uint64_t loader_generation_slowly(void) {
    const struct layout *layout = known_layout();
    if (layout->counters.loads) {
        loader_counters = &layout->counters;
        return loader_generation();
    }
    uint64_t generation = 0;
    dl_iterate_phdr(read_generation, &generation);
    return generation;
}

/* What dlopen loads has a scope besides the global one. So has the vDSO, which is second in the
 * list, and an object linked with -Bsymbolic, whose map holds that scope after its search list. */
static void read_scopes(struct snapshot *snapshot, struct object *object) {
    const struct layout *layout = known_layout();
    uintptr_t global = (uintptr_t)_r_debug.r_map + layout->own_scope, scope;
    object->scopes = pages_word(&snapshot->pages, object->map + layout->scopes);
    bool has_global = false, has_other = false;
    for (uintptr_t at = object->scopes; at && (scope = pages_word(&snapshot->pages, at));
         at += WORD) {
        bool symbolic = scope == object->map + layout->own_scope + sizeof(struct scope);
        has_global |= scope == global;
        has_other |= scope != global && !symbolic;
        snapshot->settled &= pages_word(&snapshot->pages, scope) != 0;
    }
    object->from_start = has_global && !has_other;
}

/* False if the list changed under us. */
static bool read_objects(struct snapshot *snapshot) {
    const struct layout *layout = known_layout();
    struct link_map fields;
    int room = 0, own = -1;
    for (uintptr_t last = 0, map = pages_word(&snapshot->pages, (uintptr_t)layout->first); map;
         last = map, map = (uintptr_t)fields.l_next) {
        pages_read(&snapshot->pages, &fields, map, sizeof fields);
        if ((uintptr_t)fields.l_prev != last || snapshot->count == MOST_OBJECTS)
            break;
        if (snapshot->count == room) {
            struct object *more = allocate_or_exit((size_t)(room += 256) * sizeof *more);
            for (int i = 0; i < snapshot->count; i++)
                more[i] = snapshot->objects[i];
            free(snapshot->objects);
            snapshot->objects = more;
        }
        if (fields.l_ld == _DYNAMIC)
            own = snapshot->count;
        struct object *object = &snapshot->objects[snapshot->count++];
        *object =
            (struct object){map, fields.l_addr, (uintptr_t)fields.l_name, (uintptr_t)fields.l_ld};
        if (layout->scopes)
            read_scopes(snapshot, object);
        if (!fields.l_next && own >= 0)
            snapshot->own = &snapshot->objects[own];
    }
    return snapshot->own;
}

/* If the loader is busy, memory is read through copies. While another thread loads and unloads
 * without pause, two looks that agree will do. */
void loader_look(uintptr_t (*look)(struct snapshot *, void *), void *context) {
    struct snapshot *snapshot = malloc(sizeof *snapshot);
    if (!snapshot)
        exit_out_of_memory();
    bool done = false;
    uintptr_t last = 0;
    for (int looks = 0; !done;) {
        memset(snapshot->pages.numbers, 0, sizeof snapshot->pages.numbers);
        snapshot->pages.in_place = try_to_hold_loader();
        snapshot->generation = loader_generation();
        snapshot->settled = true;
        snapshot->count = 0;
        snapshot->objects = NULL;
        snapshot->own = NULL;
        if (read_objects(snapshot)) {
            uintptr_t digest = look(snapshot, context);
            done = snapshot->generation == loader_generation() || (looks && digest == last) ||
                   looks == MOST_LOOKS;
            last = digest;
            looks++;
        }
        if (snapshot->pages.in_place)
            release_loader();
        free(snapshot->objects);
    }
    free(snapshot);
}

struct object *snapshot_find(const struct snapshot *snapshot, uintptr_t map) {
    for (int i = 0; i < snapshot->count; i++)
        if (snapshot->objects[i].map == map)
            return &snapshot->objects[i];
    return NULL;
}

struct scope_walk scope_of(struct snapshot *snapshot, const struct object *object) {
    if (known_layout()->scopes)
        return (struct scope_walk){.next_scope = object->scopes};
    return (struct scope_walk){.left = (uint32_t)snapshot->count};
}

uintptr_t scope_next(struct snapshot *snapshot, struct scope_walk *walk) {
    while (walk->left == 0) {
        struct scope scope;
        uintptr_t address = walk->next_scope ? pages_word(&snapshot->pages, walk->next_scope) : 0;
        if (!address)
            return 0;
        pages_read(&snapshot->pages, &scope, address, sizeof scope);
        *walk =
            (struct scope_walk){walk->next_scope + WORD, scope.members, scope.count % MOST_OBJECTS,
                                address == (uintptr_t)_r_debug.r_map + known_layout()->own_scope};
    }
    if (!walk->next_scope)
        return snapshot->objects[(uint32_t)snapshot->count - walk->left--].map;
    walk->left--;
    walk->next_member += WORD;
    return pages_word(&snapshot->pages, walk->next_member - WORD);
}
