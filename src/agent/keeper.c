#include "keeper.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "context.h"
#include "issuer.h"
#include "src/base/thread.h"
#include "src/gpu/shared_memory.h"
#include "src/gpu/socket.h"

enum { REVIEW_MILLISECONDS = 2000 };

struct keeper {
    struct served_lane lane;
    int seat;
};

/* The caller's process in each seat, or zero. */
static _Atomic pid_t callers[MOST_LANES];
static atomic_int lanes;
static int doorbell_file, ended_file;

static void count_others(int own, struct greeting *greeting) {
    for (int seat = 0; seat < MOST_LANES; seat++) {
        if (seat == own || !callers[seat])
            continue;
        int first = 0;
        while (first < seat && (first == own || callers[first] != callers[seat]))
            first++;
        greeting->lanes++;
        greeting->callers += first == seat;
    }
    greeting->memory = served_memory();
}

static bool greet(struct keeper *keeper) {
    struct greeting greeting = *context_greeting();
    count_others(keeper->seat, &greeting);
    return socket_send(keeper->lane.socket, &greeting, sizeof greeting, NULL) &&
           greeting.verdict.reason == REASON_NONE;
}

/* Returns false if the lane cannot go on. Pages are filled while the context may be in the making.
 */
static bool provide(struct served_lane *lane, const struct request *request, struct reply *reply,
                    int *page_file) {
    void *page = NULL;
    size_t bytes = lane_bytes(request->ring_bytes);
    struct obstacle *obstacle = &reply->verdict.obstacle;
    reply->verdict.reason = REASON_NO_GPU;
    if (request->ring_bytes > lane->ring_bytes &&
        (*page_file = shared_memory_create(bytes, &page)) < 0)
        return obstruct(obstacle, "the agent cannot share memory: %m");
    if (!context_enter(obstacle)) {
        if (page)
            munmap(page, bytes);
        return false;
    }
    CUresult result = served_settle(lane);
    if (result == CUDA_SUCCESS && page)
        result = served_adopt(lane, page, request->ring_bytes);
    else if (page)
        munmap(page, bytes);
    if (result == CUDA_SUCCESS)
        result = served_reserve(lane, request, &reply->budget);
    if (result != CUDA_SUCCESS) {
        context_check();
        return context_obstruct(obstacle, result);
    }
    lane->page->lease &= ~(unsigned)LEASE_STALE;
    *reply = (struct reply){
        {REASON_NONE}, lane->memory, lane->counters, lane->memory_bytes, reply->budget};
    return true;
}

static bool answer(struct keeper *keeper) {
    struct served_lane *lane = &keeper->lane;
    struct request request;
    struct reply reply = {0};
    if (!socket_receive(lane->socket, &request, sizeof request, NULL) || request.bytes < 0 ||
        request.limit < 0 || request.ring_bytes <= 0 || request.ring_bytes > MOST_RING_BYTES)
        return false;
    int files[PASSED_FILES] = {-1, doorbell_file};
    issuer_leave(keeper->seat);
    bool provided = provide(lane, &request, &reply, &files[0]);
    if (provided)
        issuer_serve(keeper->seat, lane);
    bool sent =
        socket_send(lane->socket, &reply, sizeof reply, provided && files[0] >= 0 ? files : NULL);
    if (files[0] >= 0)
        close(files[0]);
    return provided && sent;
}

/* Takes back memory that recent tasks did not need. An idle lane is ended if it keeps others
 * from the GPU, or from a seat. */
static bool review(struct keeper *keeper) {
    struct served_lane *lane = &keeper->lane;
    bool in_the_way = context_greeting()->gpu.exclusive || lanes > MOST_LANES / 2;
    if (!lane->page)
        return !in_the_way;
    int64_t needed = atomic_exchange(&lane->page->needed, 0);
    if ((needed > 0 && needed >= lane->memory_bytes / 2) ||
        atomic_fetch_or(&lane->page->lease, LEASE_STALE) & LEASE_BUSY)
        return true;
    if (in_the_way && needed == 0)
        return false;
    if (lane->memory_bytes == 0)
        return true;
    issuer_leave(keeper->seat);
    return served_settle(lane) == CUDA_SUCCESS && served_free_memory(lane) == CUDA_SUCCESS;
}

static void vacate(int seat) {
    callers[seat] = 0;
    lanes--;
    eventfd_write(ended_file, 1);
}

static void *keep(void *given) {
    struct keeper *keeper = given;
    struct served_lane *lane = &keeper->lane;
    bool going = greet(keeper);
    while (going) {
        bool has_request = poll(&(struct pollfd){lane->socket, POLLIN}, 1, REVIEW_MILLISECONDS) > 0;
        going = has_request ? answer(keeper) : review(keeper);
    }
    issuer_leave(keeper->seat);

    /* Memory cannot be let go while the GPU may still use it. */
    if (served_settle(lane) != CUDA_SUCCESS)
        _exit(AGENT_GAVE_UP);
    close(lane->socket);
    served_dismantle(lane);
    vacate(keeper->seat);
    free(keeper);
    return NULL;
}

static bool seat(int socket, pid_t caller) {
    int free_seat = 0;
    while (free_seat < MOST_LANES && callers[free_seat])
        free_seat++;
    struct keeper *keeper = free_seat < MOST_LANES ? calloc(1, sizeof *keeper) : NULL;
    if (!keeper)
        return false;
    keeper->lane.socket = socket;
    keeper->seat = free_seat;
    callers[free_seat] = caller ? caller : -1;
    lanes++;
    if (thread_start(keep, keeper, "keeper", NULL))
        return true;
    vacate(free_seat);
    free(keeper);
    return false;
}

void keepers_admit(int socket) {
    pid_t caller = socket_trusted_peer(socket);
    if (caller >= 0 &&
        socket_send(socket, &(struct hello){HELLO_MAGIC, getpid()}, sizeof(struct hello), NULL)) {
        if (seat(socket, caller))
            return;
        struct greeting refusal = {{REASON_LANES}};
        obstruct(&refusal.verdict.obstacle,
                 "the agent serves %d calling threads, and can take no more", lanes);
        socket_send(socket, &refusal, sizeof refusal, NULL);
    }
    close(socket);
}

bool keepers_prepare(int ended) {
    ended_file = ended;
    doorbell_file = issuer_start();
    return ended >= 0 && doorbell_file >= 0;
}

int keepers_count(void) {
    return lanes;
}
