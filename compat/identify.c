#include "identify.h"

#include "call_site.h"

enum { STACK_WORDS = 32, MOST_POLLS = 256 };

/* How likely an importer is to have made a tail call that came to the shared entry. */
enum suspicion {
    CLEARED,    /* it has no such jump, or its slot does not lead to us */
    REDIRECTED, /* only a call that raced with the redirection can be its own */
    POSSIBLE,
    JUST_BOUND /* the loader binds a lazy slot when it is called */
};

static struct caller *caller_at(struct callers *callers, uintptr_t address) {
    for (int i = 0; i < callers->count; i++)
        if (range_holds(callers->list[i].facts.segments.all, address))
            return &callers->list[i];
    return NULL;
}

/* Our own address was called. An importer took it, or else it came from dlsym. */
static struct caller *source_of_pointer(struct callers *callers, struct caller *home) {
    for (int i = 0; i < callers->importers && !(home && home->facts.import.slot); i++) {
        struct caller *caller = &callers->list[i];
        if (caller->facts.import.takes_address && !caller->facts.defines && caller->bound)
            return caller;
    }
    return home ? home : &callers->list[callers->count - 1];
}

static enum suspicion suspicion(struct callers *callers, struct caller *caller) {
    const struct caller_facts *facts = caller ? &caller->facts : NULL;
    if (!facts || !facts->import.slot)
        return CLEARED;
    if (!caller->jumps) {
        bool jumps = facts->import.takes_address ||
                     code_may_jump_through(facts->segments.code, facts->import.slot);
        caller->jumps = jumps ? 1 : -1;
    }
    if (caller->jumps < 0 || !caller_is_bound(callers, caller))
        return CLEARED;
    return caller->redirected_to                ? REDIRECTED
           : facts->import.lazy && !caller->met ? JUST_BOUND
                                                : POSSIBLE;
}

/* It imports its own names, and is too long to search for jumps. */
static bool is_whole_blas(const struct caller *caller) {
    return caller->facts.defines && length(caller->facts.segments.code) > MOST_SCANNED;
}

static struct caller *first_trace(struct callers *callers, enum suspicion least,
                                  const uintptr_t *words, int count, int step) {
    for (int i = 0; i < count; i++, words += step) {
        struct caller *caller = caller_at(callers, *words);
        if (suspicion(callers, caller) >= least && !is_whole_blas(caller))
            return caller;
    }
    return NULL;
}

/* A function that ends in a tail call leaves traces: its own address where the caller had it,
 * return addresses below the stack pointer, and pointers to its data. */
static struct caller *by_traces(struct callers *callers, enum suspicion least,
                                const struct call_site *site, int through) {
    const struct frame *frame = site->frame;
    struct caller *found = caller_at(callers, call_site_loaded(site, through));
    if (suspicion(callers, found) >= least)
        return found;
    uintptr_t stack[STACK_WORDS];
    peek(stack, (uintptr_t)frame->stack, sizeof stack);
    return first_trace(callers, least, &frame->residue[RESIDUE_WORDS - 1], RESIDUE_WORDS, -1)
               ?: first_trace(callers, least, frame->registers, REGISTER_WORDS, 1)
               ?: first_trace(callers, least, frame->other_registers, OTHER_REGISTERS, 1)
               ?: first_trace(callers, least, stack, STACK_WORDS, 1);
}

/* The call went through a register that has been overwritten since, or by way of other objects. */
static struct caller *among_tail_callers(struct callers *callers, const struct call_site *site,
                                         int through) {
    struct caller *newest = NULL;
    enum suspicion most = REDIRECTED;
    bool agree = true;
    for (int i = 0; i < callers->importers; i++) {
        struct caller *caller = &callers->list[i];
        enum suspicion level = suspicion(callers, caller);
        if (level > most)
            most = level, newest = NULL, agree = true;
        if (level < most)
            continue;
        agree &= !newest || newest->facts.definition.address == caller->facts.definition.address;
        if (!newest || is_whole_blas(newest) || !is_whole_blas(caller))
            newest = caller;
    }
    return agree ? newest : by_traces(callers, most, site, through) ?: newest;
}

/* Looking costs system calls. If the calls keep coming, they are not from a new importer. */
static void poll_slots(struct callers *callers) {
    if (callers->polls >= MOST_POLLS)
        return;
    callers->polls++;
    for (int i = 0; i < callers->importers; i++)
        caller_is_bound(callers, &callers->list[i]);
}

/* When all get the same definition, it only remains to note which importers have been bound. */
struct caller *identify_caller(struct callers *callers, const struct frame *frame) {
    struct caller *home = caller_at(callers, frame->return_address);
    if (call_site_calls_pointer_into(frame, callers->gpublas))
        return callers->unanimous ? callers->list : source_of_pointer(callers, home);

    struct call_site site = {frame, home ? &home->facts.segments : NULL, !callers->unanimous};
    struct target target = call_site_target(&site, callers->gpublas);
    if (range_holds(callers->gpublas, target.address)) {
        struct caller *owner = target.slot ? caller_at(callers, target.slot) : NULL;
        if (owner && owner->facts.import.slot == target.slot)
            note_bound(callers, owner);
        if (callers->unanimous)
            return callers->list;
        return owner && owner->facts.import.slot ? owner : source_of_pointer(callers, home);
    }
    if (callers->unanimous) {
        poll_slots(callers);
        return callers->list;
    }

    struct caller *found = caller_at(callers, target.address);
    if (suspicion(callers, found) < POSSIBLE)
        found = among_tail_callers(callers, &site, target.through);
    return found ? found : source_of_pointer(callers, home);
}
