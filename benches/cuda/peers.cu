// Times CUB and cuBLAS on the work of ../primitives, and prints the median microseconds of each as one JSON object.
//
//     nvcc -O3 -arch=native peers.cu -lcublas -o peers && ./peers ITEMS [MATRIX_SIDE]

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include <cub/cub.cuh>
#include <cublas_v2.h>

// Both libraries use 0 for success.
#define CHECK(call)                                                     \
    if (int status = (call)) {                                          \
        std::fprintf(stderr, "%s failed with %d\n", #call, status);     \
        std::exit(1);                                                   \
    }

constexpr int REPEATS = 21;

template <class T> T *allocate(size_t count) {
    T *device;
    CHECK(cudaMalloc(&device, count * sizeof(T)));
    return device;
}

template <class T, class Distribution> T *random_buffer(size_t count, Distribution distribution) {
    static std::mt19937 engine;
    std::vector<T> host(count);
    std::generate(host.begin(), host.end(), [&] { return distribution(engine); });
    T *device = allocate<T>(count);
    CHECK(cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    return device;
}

// Runs once to warm up.
template <class Work> float median_microseconds(Work work) {
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    CHECK(work());
    std::vector<float> milliseconds(REPEATS);
    for (float &time : milliseconds) {
        CHECK(cudaEventRecord(start));
        CHECK(work());
        CHECK(cudaEventRecord(end));
        CHECK(cudaEventSynchronize(end));
        CHECK(cudaEventElapsedTime(&time, start, end));
    }
    std::sort(milliseconds.begin(), milliseconds.end());
    return 1000 * milliseconds[REPEATS / 2];
}

// Given no scratch memory, a CUB call only says how much it needs.
template <class Call> float time_cub(Call call) {
    size_t size = 0;
    CHECK(call(nullptr, size));
    void *scratch = allocate<char>(size);
    return median_microseconds([&] { return call(scratch, size); });
}

int main(int argc, char **argv) {
    const long long items = argc > 1 ? std::atoll(argv[1]) : 0;
    const int side = argc > 2 ? std::atoi(argv[2]) : 4096;
    if (items < 1 || items >= 1 << 29 || side < 1) {
        std::fprintf(stderr, "usage: peers ITEMS [MATRIX_SIDE], with ITEMS from 1 to 2^29 - 1\n");
        return 2;
    }
    const int n = items;
    const uint32_t *xs = random_buffer<uint32_t>(n, std::uniform_int_distribution<uint32_t>());
    uint32_t *ys = allocate<uint32_t>(std::max(n, 256));

    const float copy =
        median_microseconds([&] { return cudaMemcpyAsync(ys, xs, n * sizeof *xs, cudaMemcpyDeviceToDevice); });
    const float reduce =
        time_cub([&](void *scratch, size_t &size) { return cub::DeviceReduce::Sum(scratch, size, xs, ys, n); });
    const float scan =
        time_cub([&](void *scratch, size_t &size) { return cub::DeviceScan::InclusiveSum(scratch, size, xs, ys, n); });
    const float histogram = time_cub([&](void *scratch, size_t &size) {
        const auto *bytes = reinterpret_cast<const uint8_t *>(xs);
        return cub::DeviceHistogram::HistogramEven(scratch, size, bytes, ys, 257, 0, 256, 4 * n);
    });
    const float sort =
        time_cub([&](void *scratch, size_t &size) { return cub::DeviceRadixSort::SortKeys(scratch, size, xs, ys, n); });

    const size_t cells = size_t(side) * side;
    const std::uniform_real_distribution<float> unit;
    const float *a = random_buffer<float>(cells, unit), *b = random_buffer<float>(cells, unit), one = 1, zero = 0;
    float *product = allocate<float>(cells);
    cublasHandle_t blas;
    CHECK(cublasCreate(&blas));
    // The default mode keeps full f32 precision: TF32 has to be asked for.
    CHECK(cublasSetMathMode(blas, CUBLAS_DEFAULT_MATH));
    const float matmul = median_microseconds([&] {
        const cublasOperation_t plain = CUBLAS_OP_N;
        return cublasSgemm(blas, plain, plain, side, side, side, &one, b, side, a, side, &zero, product, side);
    });

    std::printf(R"({"copy": %.1f, "reduce": %.1f, "scan": %.1f, "histogram": %.1f, "sort": %.1f, "matmul": %.1f})" "\n",
                copy, reduce, scan, histogram, sort, matmul);
}
