#pragma once

#include "model/embedded.hpp"
#include "model/json/fields.hpp"

namespace gpuvet::advice {

/// Fills `value` from a TOML table, which the build has embedded as JSON. An unknown key throws.
template <class Value>
void read_table(const EmbeddedFile& file, Value& value) {
  try {
    json::read(file.bytes, value, json::Strictness::overlay);
  } catch (const std::exception& error) {
    throw std::logic_error(std::string(file.name) + ": " + error.what());
  }
}

}  // namespace gpuvet::advice
