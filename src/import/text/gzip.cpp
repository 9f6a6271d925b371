#include "import/text/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>

#include "model/values/usage_error.hpp"

namespace gpuvet::importer {

std::string gunzip(std::string_view bytes, Bytes most) {
  constexpr int gzip_format = MAX_WBITS + 16;
  z_stream stream{};
  if (inflateInit2_(&stream, gzip_format, ZLIB_VERSION, sizeof stream) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  std::string text;
  std::array<char, 1U << 16U> buffer{};
  while (text.size() <= most.count) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    text.append(buffer.data(), buffer.size() - stream.avail_out);
    if (result == Z_STREAM_END && stream.avail_in == 0) break;
    // nvidia-bug-report.sh appends a stream for each command.
    if ((result == Z_STREAM_END ? inflateReset(&stream) : result) != Z_OK)
      throw UsageError("the gzip file is damaged or cut off; `zcat` may recover its first part");
  }
  return text;
}

}  // namespace gpuvet::importer
