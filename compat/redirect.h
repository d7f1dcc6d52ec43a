/* Points an importer's GOT slot at an entry of its own. From then on its calls say whose they are,
 * even tail calls, and a library that takes its place starts afresh. */
#ifndef GPUBLAS_REDIRECT_H
#define GPUBLAS_REDIRECT_H

#include "frame.h"
#include "src/cpu/binding.h"

struct redirection {
    unsigned symbol;
    bool attached; /* its importers were bound to the definition itself, not to gpublas */
    _Atomic uint64_t checked_in; /* a generation of the loader */
    struct caller caller;        /* the first of those that share the entry */
};

extern struct redirection redirections[PRIVATE_ENTRIES];

/* Does nothing if the loader is busy, and leaves `has_news` set. */
void redirect_importers(unsigned symbol, struct callers *callers);

/* With the loader held: takes over a slot that holds `target`, and gives back one that was. */
void redirect_attach(unsigned symbol, const struct caller_facts *facts, uintptr_t target);
void redirect_detach(const struct caller_facts *facts, uintptr_t target);

bool redirection_check(struct redirection *redirection);

/* Whether its library is still loaded. */
static inline bool redirection_holds(struct redirection *redirection) {
    return !unloaded_between(redirection->checked_in, loader_generation()) ||
           redirection_check(redirection);
}

#endif
