#pragma once

// Figures that a user types, with no file behind them.

#include "model/observations.hpp"

namespace gpuvet::importer {

// All of these throw UsageError.

struct TypedFigures {
  Metric metric = Metric::peer;
  std::vector<double> values;
};

/// "peer=370,372", or several such after one another: "host-to-gpu=55,gpu-to-host=54".
std::vector<TypedFigures> parse_measured(std::string_view text);
/// "4x16" or "Gen4 x16".
PcieLink parse_pcie(std::string_view text);
/// "8x400": the adapters of one node, and the Gb/s of each.
std::vector<Nic> parse_nics(std::string_view text);
/// A cell of `nvidia-smi topo -m`, in either case, as that prints it.
std::string parse_route_label(std::string_view text);

struct TypedMachine {
  std::string gpu_name;
  std::optional<PcieLink> pcie;  ///< under load
  std::string route_label;
  std::optional<int> count;  ///< of GPUs; without it, as many as the figures need
  std::vector<TypedFigures> figures;
};

/// Several values are one for each GPU, or for each pair of GPU 0 with another.
Evidence typed_evidence(const TypedMachine& typed);

}  // namespace gpuvet::importer
