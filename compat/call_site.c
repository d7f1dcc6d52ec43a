/* x86-64 code cannot be decoded backwards with certainty. A wrong reading gives an address that
 * lies in no caller, and so is ignored. */
#include "call_site.h"

#include <stdlib.h>
#include <string.h>

enum { CALL = 0xe8, JUMP = 0xe9, INDIRECT = 0xff, LOAD = 0x8b, BOUNDS_PREFIX = 0xf2 };
enum { INDIRECT_CALL = 2, JUMP_THROUGH_SLOT = 0x25 }; /* in the byte after INDIRECT */
enum { REX = 0x40, REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, RSP = 4, RBP = 5 };
enum { LONGEST = 8, LOOK_BACK = 96, MOST_HOPS = 4 };

static const uint8_t landing_pad[] = {0xf3, 0x0f, 0x1e, 0xfa};

static bool holds_all(struct range range, uintptr_t from, size_t bytes) {
    return range_holds(range, from) && range_holds(range, from + bytes - 1);
}

/* The caller's own code and data are in use, and so cannot be unloaded. */
__attribute__((always_inline)) static inline void fetch(const struct call_site *site, void *to,
                                                        uintptr_t from, size_t bytes) {
    uintptr_t last_page = (site->frame->return_address - 1) / PAGE_BYTES * PAGE_BYTES;
    if (holds_all((struct range){(int64_t)last_page, (int64_t)site->frame->return_address}, from,
                  bytes) ||
        (site->home && holds_all(site->home->code, from, bytes)))
        __builtin_memcpy(to, (const void *)from, bytes);
    else if (site->thorough)
        peek(to, from, bytes);
    else
        memset(to, 0, bytes);
}

/* A slot may be redirected meanwhile. */
static uintptr_t fetch_word(const struct call_site *site, uintptr_t from) {
    if (site->home && from % sizeof from == 0 && holds_all(site->home->data, from, sizeof from))
        return *(const _Atomic uintptr_t *)from;
    return site->thorough ? peek_word(from) : 0;
}

static uintptr_t displacement(const uint8_t *bytes) {
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return (uintptr_t)(intptr_t)value;
}

static inline uintptr_t register_value(const struct frame *frame, int number) {
    const uintptr_t *arguments = frame->registers, *others = frame->other_registers;
    /* clang-format off */
    switch (number) {
    case 0: return frame->result;
    case 1: return arguments[3];
    case 2: return arguments[2];
    case 3: return others[0];
    case RSP: return (uintptr_t)frame->stack;
    case RBP: return others[1];
    case 6: return arguments[1];
    case 7: return arguments[0];
    case 8: case 9: return arguments[number - 4];
    default: return others[number - 8];
    }
    /* clang-format on */
}

/* The bytes of a memory operand, from its ModRM byte on. */
static int operand_bytes(const uint8_t *operand) {
    int mode = operand[0] >> 6, indexed = (operand[0] & 7) == RSP;
    bool no_base = mode == 0 && (operand[indexed] & 7) == RBP;
    return 1 + indexed + (mode == 1 ? 1 : mode == 2 || no_base ? 4 : 0);
}

/* Where it points. `next` is the address of the next instruction. */
static uintptr_t operand_address(const struct frame *frame, const uint8_t *operand, int rex,
                                 uintptr_t next) {
    int mode = operand[0] >> 6, indexed = (operand[0] & 7) == RSP, base = operand[indexed] & 7;
    const uint8_t *offset = operand + 1 + indexed;
    uintptr_t address;
    if (mode == 0 && base == RBP)
        address = (indexed ? 0 : next) + displacement(offset);
    else
        address = register_value(frame, base + (rex & REX_B ? 8 : 0)) +
                  (mode == 1   ? (uintptr_t)(int8_t)*offset
                   : mode == 2 ? displacement(offset)
                               : 0);
    int index = indexed ? (operand[1] >> 3 & 7) + (rex & REX_X ? 8 : 0) : RSP;
    return address + (index == RSP ? 0 : register_value(frame, index) << (operand[1] >> 6));
}

static int rex_of(uint8_t byte) {
    return (byte & 0xf0) == REX ? byte : 0;
}

/* The register that the instruction before `end` calls, or -1. */
static int called_register(const uint8_t *end) {
    if (end[-2] != INDIRECT || end[-1] >> 3 != (3 << 3 | INDIRECT_CALL))
        return -1;
    return (end[-1] & 7) + (end[-3] == (REX | REX_B) ? 8 : 0);
}

bool call_site_calls_pointer_into(const struct frame *frame, struct range range) {
    bool in_one_page = frame->return_address % PAGE_BYTES >= LONGEST;
    int number = in_one_page ? called_register((const uint8_t *)frame->return_address) : -1;
    return number >= 0 && range_holds(range, register_value(frame, number));
}

static struct target decode_call(const struct call_site *site) {
    uintptr_t next = site->frame->return_address;
    uint8_t code[LONGEST + 1] = {0}, *end = code + LONGEST;
    fetch(site, code, next - LONGEST, LONGEST);
    struct target direct = {end[-5] == CALL ? next + displacement(end - 4) : 0, 0, -1};
    if (site->home && range_holds(site->home->code, direct.address))
        return direct;

    int number = called_register(end);
    if (number >= 0)
        return (struct target){register_value(site->frame, number), 0, number};
    for (const uint8_t *operand = code + 2; operand < end; operand++) {
        if (operand[-1] == INDIRECT && (*operand >> 3 & 7) == INDIRECT_CALL && *operand >> 6 < 3 &&
            operand + operand_bytes(operand) == end) {
            uintptr_t slot = operand_address(site->frame, operand, rex_of(operand[-2]), next);
            return (struct target){fetch_word(site, slot), slot, -1};
        }
    }
    return direct;
}

/* The slot that the code at this address jumps through, or 0 if it is no PLT entry. */
static uintptr_t slot_of_entry(const struct call_site *site, uintptr_t address) {
    uint8_t code[sizeof landing_pad + 7];
    fetch(site, code, address, sizeof code);
    const uint8_t *jump =
        code + (memcmp(code, landing_pad, sizeof landing_pad) ? 0 : sizeof landing_pad);
    jump += *jump == BOUNDS_PREFIX;
    if (jump[0] != INDIRECT || jump[1] != JUMP_THROUGH_SLOT)
        return 0;
    return address + (uintptr_t)(jump + 6 - code) + displacement(jump + 2);
}

struct target call_site_target(const struct call_site *site, struct range gpublas) {
    struct target target = decode_call(site);
    for (int hop = 0; hop < MOST_HOPS && target.address && !range_holds(gpublas, target.address);
         hop++) {
        uintptr_t slot = slot_of_entry(site, target.address);
        if (!slot)
            break;
        target.slot = slot;
        target.address = fetch_word(site, slot);
    }
    return target;
}

uintptr_t call_site_loaded(const struct call_site *site, int through) {
    uintptr_t start = site->frame->return_address - LOOK_BACK;
    uint8_t code[LOOK_BACK + LONGEST] = {0};
    fetch(site, code, start, LOOK_BACK);
    for (const uint8_t *operand = code + LOOK_BACK - 3; operand >= code + 2; operand--) {
        int rex = rex_of(operand[-2]);
        if (rex & REX_W && operand[-1] == LOAD && *operand >> 6 < 3 &&
            (*operand >> 3 & 7) + (rex & REX_R ? 8 : 0) == through) {
            uintptr_t next = start + (uintptr_t)(operand + operand_bytes(operand) - code);
            return fetch_word(site, operand_address(site->frame, operand, rex, next));
        }
    }
    return 0;
}

/* Where the four bytes at `offset` point, if they end an instruction. */
static uintptr_t pointed_to(const uint8_t *code, uintptr_t start, size_t offset) {
    return start + offset + 4 + displacement(code + offset);
}

bool code_may_jump_through(struct range range, uintptr_t slot) {
    uintptr_t start = (uintptr_t)range.begin, entry = 0;
    size_t bytes = (size_t)length(range);
    uint8_t *code = bytes && bytes <= MOST_SCANNED ? malloc(bytes) : NULL;
    if (code && peek(code, start, bytes))
        for (size_t i = 2; i + 4 <= bytes && !entry; i++)
            if (code[i - 2] == INDIRECT && code[i - 1] == JUMP_THROUGH_SLOT &&
                pointed_to(code, start, i) == slot)
                entry = start + i - 2;

    /* Conditional jumps are 0f 8x. The entry may begin with a landing pad and a prefix. */
    bool jumps = !entry;
    for (size_t i = 2; i + 4 <= bytes && !jumps; i++)
        jumps = (code[i - 1] == JUMP || (code[i - 2] == 0x0f && code[i - 1] >> 4 == 8)) &&
                entry - pointed_to(code, start, i) <= sizeof landing_pad + 1;
    free(code);
    return jumps;
}
