/* Takes a profiler's place: prints the name of each NVTX range as it opens and closes. It buffers
 * nothing, because the agent writes to the same file and ends after the program. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <unistd.h>

static int push(const char *name) {
    return dprintf(STDOUT_FILENO, "open %s\n", name);
}

static int pop(void) {
    return dprintf(STDOUT_FILENO, "close\n");
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table;
    unsigned size;
    callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size);
    *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
    return 1;
}
