#include "expect/overrides.hpp"

#include <fmt/format.h>

#include "model/json/tree.hpp"
#include "model/values/text.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet::expect {
namespace {

using json::member;
using json::Value;

void require_object(const Value& value, std::string_view what) {
  if (!value.IsObject()) throw UsageError(fmt::format("{} must be a JSON object", what));
}

int whole_number(const Value& value, std::string_view key, int least, int most) {
  if (!value.IsInt() || value.GetInt() < least || value.GetInt() > most) {
    throw UsageError(fmt::format("{} must be a whole number from {} to {}", key, least, most));
  }
  return value.GetInt();
}

std::string some_text(const Value& value, std::string_view key, std::string_view example) {
  std::string text(value.IsString() ? trim(value.GetString()) : "");
  if (text.empty())
    throw UsageError(fmt::format("{} must be text in quotes, such as \"{}\"", key, example));
  return text;
}

void read_rates(const Value& rates, Intent& intent) {
  require_object(rates, "rates");
  for (const auto& [name, value] : rates.GetObject()) {
    const std::string key = json::text_of(name);
    const auto metric = from_name<Metric>(key);
    if (!metric || row_of(*metric).judging == Judging::none ||
        check_of(*metric) == Check::compute) {
      throw UsageError(
          fmt::format("rates: '{}' is not a rate such as host-to-gpu or peer", printable(key)));
    }
    if (!value.IsNumber() || value.GetDouble() <= 0) {
      throw UsageError(fmt::format("rates: {} must be a number of GB/s above zero", key));
    }
    intent.rates[*metric] = {value.GetDouble()};
  }
}

void read_gpu_key(const std::string& key, const Value& value, Intent& intent) {
  if (key == "model") {
    intent.model = some_text(value, key, "H100 SXM");
  } else if (key == "memory_gb") {
    intent.memory_gb = whole_number(value, key, 1, 4096);
  } else if (key == "power_limit_w") {
    intent.power_limit_w = whole_number(value, key, 1, 10000);
  } else if (key == "clock_mhz") {
    intent.clock_mhz = whole_number(value, key, 1, 10000);
  } else if (key == "ecc") {
    if (!value.IsBool()) throw UsageError("ecc must be true or false");
    intent.ecc = value.GetBool();
  } else if (key == "pcie_generation") {
    intent.pcie_generation = whole_number(value, key, 1, 7);
  } else if (key == "pcie_lanes") {
    intent.pcie_lanes = whole_number(value, key, 1, 16);
  } else if (key == "nvlinks") {
    intent.nvlinks = whole_number(value, key, 0, 64);
  } else if (key == "rates") {
    read_rates(value, intent);
  } else if (key != "comment") {
    throw UsageError(fmt::format(
        "unknown key '{}'; the keys are pcie_generation, pcie_lanes, nvlinks, rates, model, "
        "memory_gb, power_limit_w, clock_mhz, ecc, comment and, at the top, gpu_count, driver, "
        "nics, nic_gbps, ibgda, gin, cores_per_gpu, host_gb_per_gpu, shm_gb, locked_memory_gb, "
        "open_files, disk_free_gb and gpus",
        printable(key)));
  }
}

void read_top_key(const std::string& key, const Value& value, Overrides& overrides) {
  using Floor = std::optional<int> HostFloors::*;
  const std::map<std::string, Floor> floors{{"cores_per_gpu", &HostFloors::cores_per_gpu},
                                            {"host_gb_per_gpu", &HostFloors::host_gb_per_gpu},
                                            {"shm_gb", &HostFloors::shm_gb},
                                            {"locked_memory_gb", &HostFloors::locked_memory_gb},
                                            {"open_files", &HostFloors::open_files},
                                            {"disk_free_gb", &HostFloors::disk_free_gb}};
  if (floors.contains(key)) {
    overrides.host.*floors.at(key) = whole_number(value, key, 0, 1'000'000'000);
  } else if (key == "gpu_count") {
    overrides.gpu_count = whole_number(value, key, 1, 4096);
  } else if (key == "driver") {
    overrides.driver = some_text(value, key, "580");
  } else if (key == "nics") {
    overrides.nics = whole_number(value, key, 0, 1024);
  } else if (key == "nic_gbps") {
    overrides.nic_gbps = whole_number(value, key, 1, 100000);
  } else if (key == "ibgda" || key == "gin") {
    if (!value.IsBool()) throw UsageError(key + " must be true or false");
    (key == "gin" ? overrides.gin : overrides.ibgda) = value.GetBool();
  } else if (key != "gpus") {
    read_gpu_key(key, value, overrides.all);
  }
}

void read_gpus(const Value& gpus, Overrides& overrides) {
  if (gpus.IsNumber())
    throw UsageError("gpus must be a JSON object; the number of GPUs is gpu_count");
  require_object(gpus, "gpus");
  for (const auto& [list, keys] : gpus.GetObject()) {
    const std::vector<int> indices = parse_compact_list(json::text_of(list));
    if (indices.empty()) {
      throw UsageError(fmt::format("gpus: '{}' is not a list of GPUs such as 3 or 0-3,6",
                                   printable(json::text_of(list))));
    }
    require_object(keys, "each entry of gpus");
    for (const int index : indices) {
      Intent& intent = overrides.gpus.try_emplace(index, overrides.all).first->second;
      for (const auto& [key, value] : keys.GetObject())
        read_gpu_key(json::text_of(key), value, intent);
    }
  }
}

/// Keeps each value by its path, "/gpus/3/nvlinks", so that a report can say what was asked for.
void record_keys(const Value& value, const std::string& path, Overrides& overrides) {
  if (path.ends_with("/comment")) return;
  if (value.IsObject()) {
    for (const auto& [key, inner] : value.GetObject())
      record_keys(inner, path + '/' + json::text_of(key), overrides);
    return;
  }
  overrides.keys[path] = value.IsNumber() ? value.GetDouble() : 0;
  if (!value.IsNumber()) overrides.texts[path] = trim(json::text_of(value));
}

}  // namespace

const Intent& Overrides::of(int gpu) const {
  const auto found = gpus.find(gpu);
  return found == gpus.end() ? all : found->second;
}

Overrides parse_overrides(std::string_view text) {
  const auto file = json::parse_tree(text);
  require_object(file, "the expectations");
  Overrides overrides{.from_file = true};
  for (const auto& [key, value] : file.GetObject())
    read_top_key(json::text_of(key), value, overrides);
  if (file.HasMember("gpus")) read_gpus(member(file, "gpus"), overrides);
  record_keys(file, "", overrides);
  return overrides;
}

}  // namespace gpuvet::expect
