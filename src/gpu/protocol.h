/* All that a caller and the agent share. Both are the same build of the library.
 *
 * A lane is one connection. The agent says hello at once, and greets when it knows its GPU. Then
 * the caller may send requests, each of which gets a reply. Commands go through shared memory. */
#ifndef GPUBLAS_PROTOCOL_H
#define GPUBLAS_PROTOCOL_H

#include <stdatomic.h>

#include "speed.h"
#include "src/base/kept.h"
#include "src/base/obstacle.h"
#include "src/base/reason.h"
#include "step.h"

enum {
    MOST_LANES = 256,
    MOST_GPUS = 64,
    MOST_KEPT = 128, /* copies of matrices that a process keeps on the device */
    RING_COMMANDS = 128,
    MOST_MARKS = 256,  /* of a stream, that can still be awaited */
    STARTER_SOCKET = 3 /* the descriptor on which a new agent finds its first caller */
};

#define MOST_RING_BYTES (32 * MIB)
#define HELLO_MAGIC 0x73616c62757067 /* "gpublas" */

/* The agent's arguments are its socket's name, its GPU's index, and some of these letters. */
enum agent_option {
    AGENT_LINGERS = 'l',  /* waits a while for another caller */
    AGENT_WARM = 'w',     /* makes its context before anyone asks */
    AGENT_FINE = 't',     /* takes the tuning for tests */
    AGENT_PORTABLE = 'p', /* uses the portable kernels */
    AGENT_FMA = 'f',      /* and those without FP64 tensor cores */
    AGENT_INT8 = 'i'      /* and those with FP64 products on INT8 tensor cores */
};

/* Its exit status when it loses the race for the name, or its context is spoilt. */
enum { AGENT_GAVE_UP = 3 };

struct hello {
    int64_t magic, pid;
};

struct status {
    enum reason reason; /* the obstacle explains any but REASON_NONE */
    struct obstacle obstacle;
};

struct gpu_description {
    int index;
    int capability; /* 90 for 9.0 */
    char name[96];
    int driver_version, toolkit_version;
    bool exclusive; /* only one process at a time may use it */
    enum family_id family;
    struct gpu_speed speed; /* the caller fills in its family and sharers */
};

struct greeting {
    struct status status;
    int gpu_count;
    uint64_t usable; /* a bit for each GPU that is new enough, and not in prohibited mode */
    uint64_t alike;  /* those of them that give the same routes and bits as this one */
    int turn;        /* numbers the processes that overlap in time, from 0: see turns.h */
    struct gpu_description gpu;
    int callers, lanes; /* without this lane */
    int64_t memory;     /* that they hold on the device */
};

/* Device memory that outlasts a call. All lanes that ask for one id get the same block. */
struct copy_request {
    uint64_t id; /* zero for none */
    int64_t bytes;
};

struct lane_copy {
    uint64_t serial;        /* differs for each block, which holds anything at first */
    device_address address; /* zero if there was no room, or it has given way */
};

/* Sent only while the lane has no command under way. One of all zeros only asks whether the GPU can
 * be used: whether it admits a context, and has memory free. */
struct request {
    int64_t ring_bytes;      /* of pinned memory, each way; they never shrink */
    int64_t bytes;           /* of device memory; zero gives it back */
    int64_t limit;           /* the caller's own, or zero */
    int64_t free_host_bytes; /* as the caller sees them, if the rings are to grow */
    int64_t share;           /* of the limit, for that memory and the lane's copies together */
    struct copy_request copies[MOST_KEPT_INPUTS];
};

/* With new rings come two descriptors: the lane's page and rings, and the doorbell. */
struct reply {
    struct status status;
    device_address memory, counters;
    int64_t bytes;
    int64_t budget; /* if more was asked for, nothing is held */
};

struct ring_transfer {
    device_address device;
    int64_t device_pitch, pitch, columns;
    int64_t offset; /* in the stream's ring */
};

/* Waits, then a step, then a mark; any of them may be left out. */
struct command {
    enum stream stream;
    uint16_t await[STREAM_COUNT]; /* a mark of each other stream, from 1 */
    uint16_t mark;
    uint16_t has_step;
    uint32_t report; /* if not zero, the stream's `finished` once the GPU has passed the mark */
    union {
        struct ring_transfer transfer;
        struct launch launch;
    };
};

/* The agent takes memory back only from a lane that is not busy, and a caller that finds its lease
 * stale asks again. */
enum { LEASE_BUSY = 1, LEASE_STALE = 2 };

/* Each writer has cache lines of its own. The ring for uploads follows, then that for downloads. */
struct lane_page {
    _Alignas(4096) _Atomic uint32_t sent;
    _Alignas(64) _Atomic uint32_t taken;
    _Alignas(64) atomic_bool failed;
    struct obstacle failure;
    _Alignas(64) atomic_uint lease;
    _Atomic int64_t needed; /* the most device memory that a task used since the agent looked */
    _Alignas(64) _Atomic uint32_t finished[STREAM_COUNT];
    _Alignas(64) _Atomic uint64_t copy_ids[MOST_KEPT];
    struct lane_copy copies[MOST_KEPT]; /* valid under a lease */
    _Atomic int64_t copy_bytes;         /* of them all */
    _Alignas(64) _Atomic uint32_t copy_uses[MOST_KEPT];
    _Alignas(64) struct command commands[RING_COMMANDS];
};

static inline size_t lane_bytes(int64_t ring_bytes) {
    return sizeof(struct lane_page) + 2 * (size_t)ring_bytes;
}

static inline char *lane_ring(struct lane_page *page, int64_t ring_bytes, enum stream stream) {
    return (char *)(page + 1) + (stream == STREAM_DOWN ? ring_bytes : 0);
}

enum { COUNTER_BYTES = STREAM_COUNTERS * sizeof(uint32_t) }; /* for each kernel stream */

/* The job may yet grow, so the agent and its rings leave as much free as they take together. */
static inline bool host_has_room(int64_t free_bytes, int64_t held, int64_t more) {
    return free_bytes - more >= held + more;
}

#define SHORT_OF_HOST_MEMORY "the host has only %lld MiB of memory free"

/* How long to wait after a failed try at the GPU, so that such tries cost a job little. */
static inline double retry_seconds(double cost) {
    return cost < 0.025 ? 1 : cost < 0.25 ? 40 * cost : 10;
}

/* One for all lanes. Only the agent clears `asleep`, so a caller that dies here wakes no fewer. */
struct doorbell {
    atomic_uint rings;
    atomic_bool asleep;
    atomic_bool is_dismissed; /* a caller wants its CPU, so it should not spin for the next call */
    atomic_bool cpus_are_short; /* so it should not spin at all */
};

#endif
