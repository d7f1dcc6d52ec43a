#include "loaded.h"

#include <dlfcn.h>
#include <string.h>

const struct link_map *object_at(const void *address) {
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

bool object_is_program(const struct link_map *object) {
    return !object->l_prev;
}

static const ElfW(Dyn) * dynamic_entry(const struct link_map *object, ElfW(Sxword) tag, int index) {
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag && index-- == 0)
            return entry;
    return NULL;
}

/* The loader relocates this entry in place, except where the section is read-only. */
static const void *dynamic_table(const struct link_map *object, ElfW(Sxword) tag) {
    ElfW(Addr) address = dynamic_entry(object, tag, 0)->d_un.d_ptr;
    return (const void *)(address < object->l_addr ? address + object->l_addr : address);
}

static const char *string_table(const struct link_map *object) {
    return dynamic_table(object, DT_STRTAB);
}

static const char *dynamic_string(const struct link_map *object, ElfW(Sxword) tag, int index) {
    const ElfW(Dyn) *entry = dynamic_entry(object, tag, index);
    return entry ? string_table(object) + entry->d_un.d_val : NULL;
}

const char *object_needed(const struct link_map *object, int index) {
    return dynamic_string(object, DT_NEEDED, index);
}

bool object_mentions(const struct link_map *object, const char *symbol) {
    const ElfW(Dyn) *size = dynamic_entry(object, DT_STRSZ, 0);
    return size && memmem(string_table(object), size->d_un.d_val, symbol, strlen(symbol) + 1);
}

int __cxa_atexit(void (*function)(void *), void *argument, void *owner); /* NOLINT: the C++ ABI's */

/* An unloading object runs the exit handlers that were registered under its __dso_handle. That
 * symbol is hidden, but it is a pointer to itself, which shows in the relocations. Others that
 * look like it only add a notice at exit. */
bool object_on_unload(const struct link_map *object, void (*notice)(void *), void *context) {
    enum { PACKED_RELOCATIONS = 36 }; /* DT_RELR, which would hide it */
    const ElfW(Dyn) *bytes = dynamic_entry(object, DT_RELASZ, 0);
    if (!bytes || dynamic_entry(object, PACKED_RELOCATIONS, 0) ||
        !object_mentions(object, "__cxa_finalize"))
        return false;
    bool found = false;
    const ElfW(Rela) *entry = dynamic_table(object, DT_RELA),
                     *end = entry + bytes->d_un.d_val / sizeof *entry;
    for (; entry < end; entry++) {
        if (entry->r_info != R_X86_64_RELATIVE || entry->r_offset != (ElfW(Addr))entry->r_addend)
            continue;
        if (__cxa_atexit(notice, context, (void *)(object->l_addr + entry->r_offset)) != 0)
            return false;
        found = true;
    }
    return found;
}

static bool answers_to(const struct link_map *object, const char *needed) {
    const char *soname = dynamic_string(object, DT_SONAME, 0);
    return strcmp(basename(object->l_name), basename(needed)) == 0 ||
           (soname && strcmp(soname, needed) == 0);
}

/* Whether it was this object, and not an earlier one of the same name, that `user` asked for. */
static bool was_loaded_for(const struct link_map *object, const struct link_map *user) {
    const char *needed;
    for (int i = 0; (needed = object_needed(user, i)); i++) {
        const struct link_map *twin = answers_to(object, needed) ? object->l_prev : object;
        while (twin && twin != object && !answers_to(twin, needed))
            twin = twin->l_prev;
        if (!twin)
            return true;
    }
    return false;
}

/* These walks run as dl_iterate_phdr's callback, whose lock keeps the list from changing. */
struct walk {
    const struct link_map *from, *found;
};

static int find_root(struct dl_phdr_info *info, size_t size, void *context) {
    struct walk *walk = context;
    (void)info, (void)size;
    for (const struct link_map *user = walk->from->l_prev; user; user = user->l_prev)
        if (was_loaded_for(walk->from, user))
            walk->found = user;
    return 1;
}

const struct link_map *object_root(const struct link_map *object) {
    for (;;) {
        struct walk walk = {object, NULL};
        dl_iterate_phdr(find_root, &walk);
        if (!walk.found)
            return object;
        object = walk.found;
    }
}

static int find_earlier(struct dl_phdr_info *info, size_t size, void *context) {
    struct walk *walk = context;
    (void)info, (void)size;
    while (walk->from && walk->from != walk->found)
        walk->from = walk->from->l_prev;
    return 1;
}

bool object_precedes(const struct link_map *first, const struct link_map *second) {
    struct walk walk = {second, first};
    dl_iterate_phdr(find_earlier, &walk);
    return walk.from != NULL;
}

struct search {
    int index;
    char *path;
};

static int copy_path(struct dl_phdr_info *info, size_t size, void *context) {
    struct search *search = context;
    (void)size;
    if (!*info->dlpi_name || search->index-- > 0)
        return 0;
    search->path = strdup(info->dlpi_name);
    return 1;
}

char *loaded_library(int index) {
    struct search search = {index, NULL};
    dl_iterate_phdr(copy_path, &search);
    return search.path;
}

static int read_count(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    *(unsigned long long *)context = info->dlpi_adds;
    return 1;
}

unsigned long long loaded_count(void) {
    unsigned long long count = 0;
    dl_iterate_phdr(read_count, &count);
    return count;
}
