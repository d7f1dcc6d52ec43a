#include "identify.h"

#include "call_site.h"

static struct caller *caller_at(struct callers *callers, uintptr_t address) {
    for (int i = 0; i < callers->count; i++)
        if (range_holds(callers->list[i].facts.segments.all, address))
            return &callers->list[i];
    return NULL;
}

/* Our own address was called. An importer took it, or else it came from dlsym. */
static struct caller *source_of_pointer(struct callers *callers, struct caller *home) {
    if (home && home->facts.takes_address)
        return home;
    struct caller *any = &callers->list[callers->count - 1];
    if (!(home && home->facts.slot))
        for (int i = 0; i < callers->importers; i++)
            if (callers->list[i].facts.takes_address && !callers->list[i].facts.defines &&
                callers->list[i].bound)
                return &callers->list[i];
    return home ? home : any;
}

static bool may_tail_call(const struct callers *callers, struct caller *caller) {
    const struct caller_facts *facts = &caller->facts;
    if (facts->slot && !caller->jumps)
        caller->jumps =
            facts->takes_address || code_may_jump_through(facts->segments.code, facts->slot) ? 1
                                                                                             : -1;
    return caller->jumps > 0 && caller_is_bound(callers, caller);
}

/* The importer that holds this address, if it can have made the call. A BLAS's addresses say less
 * than a client's: every call leaves some on the stack. */
static struct caller *suspect_at(struct callers *callers, uintptr_t address, bool blases_too) {
    struct caller *caller = caller_at(callers, address);
    return caller && (blases_too || !caller->facts.defines) && may_tail_call(callers, caller)
               ? caller
               : NULL;
}

/* A function that makes a tail call leaves traces: its own address, return addresses below the
 * stack pointer, and pointers to its data. */
static struct caller *by_traces(struct callers *callers, const struct frame *frame,
                                bool blases_too) {
    struct caller *found = NULL;
    for (int i = RESIDUE_WORDS - 1; i >= 0 && !found; i--)
        found = suspect_at(callers, frame->residue[i], blases_too);
    for (int i = 0; i < REGISTER_WORDS && !found; i++)
        found = suspect_at(callers, frame->registers[i], blases_too);
    return found ? found : suspect_at(callers, frame->result, blases_too);
}

/* The call went through a register that has been overwritten since, or by way of other objects. */
static struct caller *among_tail_callers(struct callers *callers, const struct call_site *site,
                                         int through) {
    struct caller *newest = NULL;
    bool agree = true;
    for (int i = 0; i < callers->importers; i++) {
        struct caller *caller = &callers->list[i];
        if (!may_tail_call(callers, caller))
            continue;
        agree &= !newest || newest->facts.definition.address == caller->facts.definition.address;
        if (!newest || newest->facts.defines || !caller->facts.defines)
            newest = caller;
    }
    struct caller *found =
        agree ? newest : suspect_at(callers, call_site_loaded(site, through), true);
    for (int blases_too = 0; blases_too < 2 && !found && !agree; blases_too++)
        if (!blases_too || newest->facts.defines)
            found = by_traces(callers, site->frame, blases_too);
    return found ? found : newest;
}

/* When all get the same definition, it only remains to note that an importer has been bound. */
struct caller *identify_caller(struct callers *callers, const struct frame *frame) {
    struct caller *home = caller_at(callers, frame->return_address);
    if (callers->unanimous && home && home->bound)
        return home;

    struct call_site site = {frame, home ? &home->facts.segments : NULL, !callers->unanimous};
    struct target target = call_site_target(&site, callers->gpublas);
    if (range_holds(callers->gpublas, target.address)) {
        struct caller *owner = home && range_holds(home->facts.segments.data, target.slot)
                                   ? home
                                   : caller_at(callers, target.slot);
        if (owner && owner->facts.slot == target.slot && !owner->bound)
            owner->bound = true;
        if (callers->unanimous)
            return callers->list;
        return owner && owner->facts.slot ? owner : source_of_pointer(callers, home);
    }

    struct caller *found = caller_at(callers, target.address);
    if (callers->unanimous) {
        if (found && found->facts.slot && !found->facts.defines && found != home)
            caller_is_bound(callers, found);
        return callers->list;
    }
    if (!found || !may_tail_call(callers, found))
        found = among_tail_callers(callers, &site, target.through);
    return found ? found : source_of_pointer(callers, home);
}
