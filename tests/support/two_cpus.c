/* Shows two CPUs at most, since auto's routes depend on how many callers could share the GPU. */
#include <dlfcn.h>
#include <unistd.h>

__attribute__((visibility("default"))) long sysconf(int name) {
    long value = ((__typeof__(&sysconf))dlsym(RTLD_NEXT, "sysconf"))(name);
    return name == _SC_NPROCESSORS_ONLN && value > 2 ? 2 : value;
}
