#include "pages.h"

#include <sys/mman.h>

bool page_is_fresh(int64_t address) {
    unsigned char resident;
    return mincore((void *)address, 1, &resident) == 0 && !(resident & 1);
}
