#include "pci_link.h"

#include "src/base/host.h"
#include "src/base/range.h"

#define BYTES_PER_GIGATRANSFER 1e8 /* after encoding and packet headers */

enum {
    FULL_WIDTH = 16,
    RISER_WIDTH = 4,
    LEAST_BELIEVED = 32, /* gigatransfers a second, over all of a bridge's lanes */
    MOST_BRIDGES = 8
};

struct link {
    int64_t speed, width; /* zero if unknown */
};

/* What the device, or a bridge so many steps above it, allows. The current speed is no guide,
 * because an idle link slows down. */
static struct link link_at(const char *folder, int steps) {
    static const char up[] = "../../../../../../../../";
    _Static_assert(sizeof up / 3 == MOST_BRIDGES, "a step for each bridge");
    return (struct link){host_read_number(0, "%s/%.*smax_link_speed", folder, 3 * steps, up),
                         host_read_number(0, "%s/%.*smax_link_width", folder, 3 * steps, up)};
}

/* Each end limits the speed and the width on its own. */
static int64_t capacity_between(struct link device, struct link bridge) {
    /* A virtual machine's bridge often claims a single slow lane, which the device does not. */
    if (bridge.speed == 0 ||
        (bridge.speed * bridge.width < LEAST_BELIEVED && bridge.width != device.width))
        bridge = device;
    return min64(device.speed, bridge.speed) * min64(device.width, bridge.width);
}

double pci_link_rate(const char *folder, int capability) {
    struct link device = link_at(folder, 0);
    if (device.speed * device.width == 0)
        device = (struct link){capability >= 90 ? 32 : capability >= 80 ? 16 : 8, FULL_WIDTH};

    /* Only the width in use shows a riser, or a slot that is not fully wired. */
    int64_t used = host_read_number(0, "%s/current_link_width", folder);
    if (used > 0 && used <= RISER_WIDTH)
        device.width = used;

    /* Further up, each switch has a link of its own to the bridge above it. */
    int64_t capacity = capacity_between(device, link_at(folder, 1));
    for (int steps = 2; steps < MOST_BRIDGES; steps += 2) {
        struct link inlet = link_at(folder, steps);
        if (inlet.speed * inlet.width < LEAST_BELIEVED)
            break;
        capacity = min64(capacity, capacity_between(inlet, link_at(folder, steps + 1)));
    }
    return (double)capacity * BYTES_PER_GIGATRANSFER;
}
