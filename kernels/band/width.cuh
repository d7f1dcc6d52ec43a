// A band has half as many complex elements as real ones.
#pragma once

#include "args.h"
#include "eigen/sums.cuh"

namespace eigen {

template <typename T>
constexpr int kNumbers = sizeof(T) / sizeof(Real<T>);

template <typename T>
constexpr int kBandWidth = BAND_NUMBERS / kNumbers<T>;

} // namespace eigen
