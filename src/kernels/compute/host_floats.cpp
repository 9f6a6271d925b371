// The narrow floating-point formats, which C++20 does not have.

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/compute/host.hpp"

namespace gpuvet::kernels {
namespace {

constexpr int double_bias = 1023;

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<Count>(exponent + double_bias) << 52U);
}

/// Rounded to odd, so that a second rounding, to fewer bits, is as good as the only one.
double sum_rounded_to_odd(double a, double b) {
  const double sum = a + b;
  const double part_of_b = sum - a;
  const double error = (a - (sum - part_of_b)) + (b - part_of_b);  // exact, by Knuth's two-sum
  if (error == 0 || std::bit_cast<Count>(sum) % 2 == 1) return sum;
  return std::nextafter(sum, error * HUGE_VAL);
}

Word nearest_bits(double value, FloatFormat format) {
  const int bias = static_cast<int>(format.bias());
  const double size = std::abs(value);
  const int exponent =
      std::max(static_cast<int>(std::bit_cast<Count>(size) >> 52U) - double_bias, 1 - bias);
  const double digits =
      std::rint(size * power_of_two(static_cast<int>(format.mantissa_bits) - exponent));
  // The leading digit, which a subnormal lacks, carries into the exponent.
  const Word bits =
      (static_cast<Word>(exponent + bias - 1) << format.mantissa_bits) + static_cast<Word>(digits);
  const Word infinity = (2 * format.bias() + 1) << format.mantissa_bits;
  return (std::signbit(value) ? 1U << (format.width() - 1) : 0) | std::min(bits, infinity);
}

}  // namespace

double value_of(Word bits, FloatFormat format) {
  const Word leading = 1U << format.mantissa_bits;
  const Word exponent = bits >> format.mantissa_bits & (2 * format.bias() + 1);
  const Word digits = (bits & (leading - 1)) | (exponent == 0 ? 0 : leading);
  const double size = digits * power_of_two(static_cast<int>(std::max(exponent, 1U)) -
                                            static_cast<int>(format.bias() + format.mantissa_bits));
  return std::bit_cast<double>(std::bit_cast<Count>(size) | Count{bits >> (format.width() - 1)}
                                                                << 63U);
}

Word narrow_fma(Word a, Word b, Word c, FloatFormat format) {
  const double product = value_of(a, format) * value_of(b, format);  // exact
  return nearest_bits(sum_rounded_to_odd(product, value_of(c, format)), format);
}

}  // namespace gpuvet::kernels
