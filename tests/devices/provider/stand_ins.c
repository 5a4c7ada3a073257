/* NVIDIA's libraries, as far as onnxruntime's CUDA provider and ocrserve need an answer. Memory and copies are real,
   and kernels do nothing. Every function that is not here returns 0 for success. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { OUT_OF_MEMORY = 2, CAPTURE_UNSUPPORTED = 900, PAGE = 4096, MAX_COPIES = 4096 };

/* The test reads the counters, and may set the rest. */
atomic_long device_bytes, pinned_bytes, streams, handles, kernels, captures, replays, refusals, capture_faults;
atomic_long uploaded_bytes, downloaded_bytes, copies_with_gil, early_reads;
long capacity = 24L << 30, capability = 90, driver_cuda = 13000, kernel_error;

static void *token(void) { return calloc(1, 64); }
#define MAKES(name) int name(void **made) { *made = token(); return 0; }
#define COUNTS(create, destroy, counter) \
    int create(void **made) { *made = token(); counter++; return 0; } \
    int destroy(void *made) { counter--; return 0; }
#define GIVES(name, value) int name(int *out) { *out = value; return 0; }
#define SAYS(name, text) const char *name(void) { return text; }

/* While one thread captures a graph, CUDA forbids these calls in every thread. */
static atomic_int capturing;
static int unsafe(void) { return capturing ? (capture_faults++, CAPTURE_UNSUPPORTED) : 0; }

static int allocate(void **out, size_t size, atomic_long *counter) {
    if (unsafe()) return CAPTURE_UNSUPPORTED;
    if (counter == &device_bytes && device_bytes + (long)size > capacity) return refusals++, OUT_OF_MEMORY;
    size_t *block = mmap(0, size + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    *counter += *block = size;
    *out = (char *)block + PAGE;
    return 0;
}
static int release(char *memory, atomic_long *counter) {
    if (!memory) return 0;
    size_t size = *(size_t *)(memory - PAGE);
    *counter -= size;
    munmap(memory - PAGE, size + PAGE);
    return unsafe();
}
int cudaMalloc(void **out, size_t size) { return allocate(out, size, &device_bytes); }
int cudaMallocHost(void **out, size_t size) { return allocate(out, size, &pinned_bytes); }
int cudaHostAlloc(void **out, size_t size) { return cudaMallocHost(out, size); }
int cuMemAllocHost_v2(void **out, size_t size) { return cudaMallocHost(out, size); }
int cudaFree(void *memory) { return release(memory, &device_bytes); }
int cudaFreeHost(void *memory) { return release(memory, &pinned_bytes); }
int cuMemFreeHost(void *memory) { return cudaFreeHost(memory); }
int cudaMemGetInfo(size_t *free, size_t *total) { *total = capacity, *free = capacity - device_bytes; return 0; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { return cudaMemGetInfo(free, total); }
int cuDeviceTotalMem_v2(size_t *total) { *total = capacity; return 0; }

/* A captured copy is made at each replay, and not before. */
typedef struct { int count; struct { void *to; const void *from; size_t size; } copies[MAX_COPIES]; } Graph;
static _Thread_local Graph *captured;
/* Whether this thread has launched work, and not yet waited for it. */
static _Thread_local int unfinished;
int cudaStreamBeginCapture(void) { captured = calloc(1, sizeof(Graph)), capturing++, captures++; return 0; }
int cudaStreamEndCapture(void *stream, Graph **graph) { *graph = captured, captured = 0, capturing--; return 0; }
int cudaStreamIsCapturing(void *stream, int *status) { *status = !!captured; return 0; }
int cudaGraphInstantiate(Graph **runnable, Graph *graph) { *runnable = graph; return 0; }
int cudaGraphExecDestroy(Graph *graph) { free(graph); return 0; }
int cudaGraphLaunch(Graph *graph) {
    for (int i = 0; i < graph->count; i++) memmove(graph->copies[i].to, graph->copies[i].from, graph->copies[i].size);
    replays++, unfinished = 1;
    return 0;
}
int cudaStreamSynchronize(void) { unfinished = 0; return unsafe(); }
int cuStreamSynchronize(void) { return unsafe(); }
int cudaDeviceSynchronize(void) { return unsafe(); }

int cudaMemcpyAsync(void *to, const void *from, size_t size, int kind) {
    extern int PyGILState_Check(void) __attribute__((weak));
    if (captured) {
        /* The host's memory may be gone by then. */
        capture_faults += kind == 1 || kind == 2;
        int i = captured->count++;
        captured->copies[i].to = to, captured->copies[i].from = from, captured->copies[i].size = size;
        return 0;
    }
    if (kind == 1) uploaded_bytes += size;
    if (kind == 2) downloaded_bytes += size;
    copies_with_gil += PyGILState_Check();
    memmove(to, from, size);
    return 0;
}
int cudaMemcpy(void *to, const void *from, size_t size, int kind) { return unsafe() ?: cudaMemcpyAsync(to, from, size, kind); }
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t size) { return cudaMemcpyAsync(to, from, size, 1); }
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t size) {
    early_reads += unfinished;
    return cudaMemcpyAsync(to, from, size, 2);
}
int cudaLaunchHostFunc(void *stream, void (*call)(void *), void *data) { call(data); return 0; }

static _Thread_local int last_error;
int cudaLaunchKernel(void) { kernels++, unfinished = 1; return last_error = kernel_error; }
int __cudaLaunchKernel(void) { return cudaLaunchKernel(); }
int cudaPeekAtLastError(void) { return last_error; }
int cudaGetLastError(void) { int error = last_error; last_error = 0; return error; }
void **__cudaRegisterFatBinary(void) { return token(); }
const char *cudaGetErrorString(int error) {
    return error == OUT_OF_MEMORY ? "out of memory" : error == 209 ? "no kernel image is available for execution on the device" : "error";
}
SAYS(cudaGetErrorName, "cudaError") SAYS(cudnnGetErrorString, "cudnnError")
SAYS(cublasGetStatusName, "cublasError") SAYS(cublasGetStatusString, "error")

COUNTS(cudaStreamCreateWithFlags, cudaStreamDestroy, streams) COUNTS(cuStreamCreate, cuStreamDestroy_v2, streams)
COUNTS(cublasCreate_v2, cublasDestroy_v2, handles) COUNTS(cudnnCreate, cudnnDestroy, handles)
MAKES(cudaEventCreate) MAKES(cudaEventCreateWithFlags) MAKES(cublasLtCreate) MAKES(cuDevicePrimaryCtxRetain)
MAKES(cudnnCreateTensorDescriptor) MAKES(cudnnCreateFilterDescriptor) MAKES(cudnnCreateConvolutionDescriptor)
MAKES(cudnnCreatePoolingDescriptor) MAKES(cudnnCreateReduceTensorDescriptor)
GIVES(cudaGetDeviceCount, 1) GIVES(cudaGetDevice, 0) GIVES(cuDeviceGetCount, 1) GIVES(cuDeviceGet, 0)
GIVES(cudaDriverGetVersion, driver_cuda) GIVES(cudaRuntimeGetVersion, CUDA * 1000) GIVES(cudaDeviceGetAttribute, 1024)
GIVES(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, 2)

int cudaGetDeviceProperties(int *properties) {
    /* The fields of cudaDeviceProp, counted in ints. */
    enum { MEMORY = 72, SHARED = 74, WARP = 77, THREADS = 80, GRID = 84, MAJOR = 90, PROCESSORS = CUDA > 12 ? 96 : 97, END = 180 };
    for (int i = MEMORY; i < END; i++) properties[i] = 1024;
    strcpy((char *)properties, "Stand-in");
    *(long *)(properties + MEMORY) = capacity, *(long *)(properties + SHARED) = 48 << 10;
    properties[WARP] = 32, properties[PROCESSORS] = 132;
    properties[GRID] = INT32_MAX, properties[GRID + 1] = properties[GRID + 2] = 65535;
    properties[MAJOR] = capability / 10, properties[MAJOR + 1] = capability % 10;
    return 0;
}
int cudaGetDeviceProperties_v2(int *properties) { return cudaGetDeviceProperties(properties); }

size_t cudnnGetVersion(void) { return 91002; }
int cudnnBackendCreateDescriptor(int kind, void **made) { *made = token(); return 0; }
int cudnnBackendDestroyDescriptor(void *made) { free(made); return 0; }
int cudnnBackendGetAttribute(void *of, int name, int type, int64_t room, int64_t *count, void *values) {
    enum { INT64 = 3, DESCRIPTOR = 15, INT32 = 23, KNOB_CHOICES = 302 };
    /* One engine, with no notes, knobs or workspace. */
    if (count) *count = name != KNOB_CHOICES && (type == INT64 || type == DESCRIPTOR);
    if (values && room && (type == INT64 || type == INT32)) memset(values, 0, type == INT64 ? 8 : 4);
    return 0;
}
int cudnnGetReductionWorkspaceSize(void *a, void *b, void *c, void *d, size_t *size) { *size = 0; return 0; }
int cudnnGetReductionIndicesSize(void *a, void *b, void *c, void *d, size_t *size) { *size = 0; return 0; }

int cuDeviceGetUuid_v2(char *uuid) { memset(uuid, 7, 16); return 0; }
GIVES(nvmlDeviceGetCount_v2, 1) GIVES(nvmlSystemGetCudaDriverVersion, driver_cuda)
int nvmlDeviceGetHandleByUUID(const char *uuid, void **handle) { *handle = &capacity; return 0; }
int nvmlDeviceGetName(void *card, char *name) { strcpy(name, "Stand-in"); return 0; }
int nvmlSystemGetDriverVersion(char *version) { strcpy(version, "580.65"); return 0; }
int nvmlDeviceGetCudaComputeCapability(void *card, int *major, int *minor) { *major = capability / 10, *minor = capability % 10; return 0; }
int nvmlDeviceGetMemoryInfo(void *card, long *memory) { memory[0] = capacity, memory[1] = capacity - device_bytes, memory[2] = device_bytes; return 0; }
int nvmlInitWithFlags(void) { return 0; }
int nvmlShutdown(void) { return 0; }
