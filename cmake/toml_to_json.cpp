// Usage: toml-to-json INPUT OUTPUT
// The build runs this on gpuvet's TOML tables, so that no start of gpuvet has to parse TOML.

#include <toml++/toml.h>

#include <fstream>
#include <iostream>

int main(int count, char** arguments) {
  if (count != 3) return 2;
  try {
    const toml::table table = toml::parse_file(arguments[1]);
    std::ofstream json(arguments[2]);
    json << toml::json_formatter(table, toml::format_flags::none) << std::flush;
    return json ? 0 : 1;
  } catch (const toml::parse_error& error) {
    std::cerr << error << '\n';
    return 1;
  }
}
