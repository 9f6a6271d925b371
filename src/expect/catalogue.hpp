#pragma once

// What each GPU model should have, from catalogue.json.

#include <span>

#include "model/observations.hpp"

namespace gpuvet::expect {

enum class Form { card, module };
constexpr auto names_of(Form) { return names("card", "module"); }

enum class MemoryKind { hbm, gddr };
constexpr auto names_of(MemoryKind) { return names("hbm", "gddr"); }

/// The operations that one SM does in one cycle, where a multiply-add is two. 0 is unknown.
struct Architecture {
  std::string name;
  int capability = 0;  ///< 90 for 9.0
  int fp32 = 0;
  int fp64 = 0;
  int tensor_16_bits = 0;  ///< this and the next accumulate in FP32
  int fp8 = 0;
  Variant instruction = Variant::usual;  ///< the tensor instruction that reaches those two
  int by_mma_sync = 0;                   ///< in 16 bits, where that is not the instruction
  bool graphics = false;  ///< its boards never reach the clock that they name as their highest
  bool tried = false;     ///< gpuvet's kernels have run on it
};

/// One variant: "H100 SXM 80GB" and "H100 PCIe 80GB" are two.
struct Model {
  std::string name;
  std::string family;                   ///< the word that picks it out: "h100", "4090", "6000 ada"
  std::vector<std::string> tags;        ///< the other words that its names can hold: "sxm", "hbm3"
  std::vector<std::string> device_ids;  ///< PCI device IDs, in hexadecimal
  Form form = Form::card;
  bool geforce = false;
  bool laptop = false;      ///< it shares its name with a larger card
  bool integrated = false;  ///< it shares the CPU's memory, and its PCIe link carries no data
  std::string architecture;
  int sms = 0;
  int clock_mhz = 0;  ///< the SMs' maximum, where all boards have the same; otherwise 0
  int power_w = 0;    ///< likewise, the default limit
  int boost_mhz = 0;  ///< what a graphics chip reaches when neither power nor heat holds it back
  double l2_mb = 0;
  int memory_gb = 0;
  MemoryKind memory_kind = MemoryKind::gddr;
  Rate memory_rate;                         ///< at the pins
  std::optional<double> memory_efficiency;  ///< where it is not that of its kind of memory
  PcieLink pcie;
  int nvlinks = 0;  ///< active when all is well; on a card, with every bridge fitted
  int nvlink_generation = 0;
  Rate nvlink_rate;         ///< of one link, one way, after the line code
  std::optional<Rate> c2c;  ///< one way, to the CPU
  std::string source;
  bool recalled = false;  ///< no document confirms one of its figures, so it may not fail a GPU
};

struct Match {
  const Model* model = nullptr;      ///< the variant assumed; never null
  std::vector<const Model*> others;  ///< the variants that fit as well
};

/// Of the variants of a family, the commonest comes first.
std::span<const Model> all_models();

const Architecture& architecture_of(const Model& model);

/// By a name as drivers print it or people type it: "h100", "A100-SXM4-80GB", "4090".
std::optional<Match> find_model(std::string_view name);
/// By device ID, and by name only where the evidence gives no ID: a part with an unknown ID can be
/// another variant under a known name. Memory size and NVLinks choose among variants.
std::optional<Match> find_model(const Gpu& gpu);

/// The 48 of "4090 48GB", which no variant need have.
std::optional<int> memory_gb_in(std::string_view name);

/// "'h100' was taken for H100 SXM 80GB; it also fits H100 PCIe 80GB and H100 NVL 94GB".
/// Empty when only one variant fits.
std::string describe_assumption(std::string_view name, const Match& match);

}  // namespace gpuvet::expect
