#include "expect/catalogue.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "model/embedded.hpp"
#include "model/json.hpp"
#include "model/json/fields.hpp"
#include "model/topology.hpp"
#include "model/values/text.hpp"

namespace gpuvet::expect {

GPUVET_JSON_FIELDS(Architecture, name, capability, fp32, fp64, tensor_16_bits, fp8, instruction,
                   by_mma_sync, graphics, tried)
GPUVET_JSON_FIELDS(Model, name, family, tags, device_ids, form, geforce, sms, clock_mhz, power_w,
                   memory_gb, memory_kind, memory_rate, memory_efficiency, nvlinks,
                   nvlink_generation, nvlink_rate, c2c, pcie, source, recalled, laptop, integrated,
                   architecture, boost_mhz, l2_mb)

namespace {

using Variants = std::vector<const Model*>;
using Words = std::vector<std::string>;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Runs of letters and runs of digits, so that "RTX3080Ti" and "rtx 3080-ti" read alike.
Words split_name(std::string_view name) {
  Words words;
  char previous = ' ';
  for (const char letter : lower_case(name)) {
    const bool part = is_digit(letter) || (letter >= 'a' && letter <= 'z');
    if (part && (previous == ' ' || is_digit(previous) != is_digit(letter))) words.emplace_back();
    if (part) words.back() += letter;
    previous = part ? letter : ' ';
  }
  return words;
}

/// Without brands, a leading count ("8x") or a MIG profile, and so with the family first.
Words model_words(std::string_view name) {
  constexpr auto brands = names("nvidia", "geforce", "tesla", "quadro", "grid", "rtx", "gtx", "hgx",
                                "dgx", "blackwell");
  Words words = split_name(name);
  words.erase(std::find(words.begin(), words.end(), "mig"), words.end());
  if (words.size() > 2 && words[0].size() <= 2 && is_digit(words[0][0]) && words[1][0] == 'x') {
    words.erase(words.begin());
    words[0].erase(0, 1);
  }
  if (!words.empty() && words[0] == "rtxa") words[0] = "a";
  if (!words.empty() && words[0] == "rtxpro") words[0] = "pro";
  std::erase_if(words, [&](const std::string& word) { return word.empty() || has(brands, word); });
  if (words.size() > 1 && words[1] == "pro") std::swap(words[0], words[1]);
  return words;
}

std::string family_key(const Words& words, std::size_t count) {
  std::string key;
  for (std::size_t i = 0; i < count; ++i) key.append(words[i]).append(" ");
  return key;
}

struct CatalogueFile {
  std::vector<Architecture> architectures;
  std::vector<Model> models;
};
GPUVET_JSON_FIELDS(CatalogueFile, architectures, models)

struct Catalogue {
  std::vector<Architecture> architectures;
  std::vector<Model> models;
  std::unordered_map<std::string, Variants> by_family;
  std::unordered_map<std::uint32_t, Variants> by_device_id;

  Catalogue() {
    for (const EmbeddedFile& file : catalogue_files()) {
      CatalogueFile rows;
      json::read(file.bytes, rows);
      architectures.insert(architectures.end(), rows.architectures.begin(),
                           rows.architectures.end());
      models.insert(models.end(), rows.models.begin(), rows.models.end());
    }
    for (const Model& model : models) {
      const Words family = split_name(model.family);
      by_family[family_key(family, family.size())].push_back(&model);
      for (const std::string& id : model.device_ids) {
        by_device_id[parse_number<std::uint32_t>(id, 16).value_or(0)].push_back(&model);
      }
    }
  }
};

const Catalogue& catalogue() {
  static const Catalogue loaded;
  return loaded;
}

/// Keeps those that fit, unless none does. Returns whether any did.
template <class Test>
bool narrow(Variants& variants, Test fits) {
  if (std::none_of(variants.begin(), variants.end(), fits)) return false;
  std::erase_if(variants, [&](const Model* model) { return !fits(model); });
  return true;
}

/// Whether a word after the family makes it a different product, as in "RTX 3050 Ti".
bool names_another_product(const std::string& word, bool next_to_family) {
  constexpr auto products = names("max", "ti", "super", "sff", "ada", "xp", "dgxs", "fhhl", "cnx");
  return has(products, word) || (next_to_family && word.size() == 1 && !is_digit(word[0]));
}

/// Removes the words that mark a laptop's GPU, and says whether there were any.
bool take_laptop_words(Words& words) {
  // Max-Q is also an edition of the desktop RTX PRO 6000.
  const bool max_q = has(words, "max") && !has(words, "6000");
  return std::erase_if(words, [&](const std::string& word) {
           return has(names("laptop", "mobile", "embedded"), word) ||
                  (max_q && (word == "max" || word == "q"));
         }) > 0;
}

Variants variants_named(std::string_view name) {
  Words words = model_words(name);
  const bool laptop = take_laptop_words(words);
  for (std::size_t length = std::min<std::size_t>(words.size(), 3); length > 0; --length) {
    const auto family = catalogue().by_family.find(family_key(words, length));
    if (family == catalogue().by_family.end()) continue;
    Variants variants = family->second;
    std::erase_if(variants, [&](const Model* model) { return model->laptop != laptop; });
    for (std::size_t i = length; i < words.size(); ++i) {
      const std::string& word = words[i];
      if (narrow(variants, [&](const Model* model) { return has(model->tags, word); })) continue;
      if (names_another_product(word, i == length)) return {};
      const auto size = parse_number<int>(word);
      const bool sized = i + 1 == words.size() || words[i + 1][0] == 'g';
      if (sized) narrow(variants, [&](const Model* model) { return size == model->memory_gb; });
    }
    return variants;
  }
  return {};
}

std::optional<Match> first_of(const Variants& variants) {
  if (variants.empty()) return std::nullopt;
  return Match{variants.front(), {variants.begin() + 1, variants.end()}};
}

}  // namespace

std::span<const Model> all_models() { return catalogue().models; }

const Architecture& architecture_of(const Model& model) {
  const std::vector<Architecture>& all = catalogue().architectures;
  const auto found = std::ranges::find(all, model.architecture, &Architecture::name);
  if (found == all.end()) throw std::logic_error(model.name + " has no architecture");
  return *found;
}

std::optional<int> memory_gb_in(std::string_view name) {
  const Words words = split_name(name);
  // A MIG profile such as "3g.40gb" gives its memory last.
  for (std::size_t unit = words.size(); unit-- > 1;) {
    if (has(names("g", "gb", "gib"), words[unit]) && is_digit(words[unit - 1][0]))
      return parse_number<int>(words[unit - 1]);
  }
  return std::nullopt;
}

std::optional<Match> find_model(std::string_view name) { return first_of(variants_named(name)); }

std::optional<Match> find_model(const Gpu& gpu) {
  const auto known = catalogue().by_device_id.find(gpu.device_id.value_or(0));
  if (gpu.device_id && known == catalogue().by_device_id.end()) return std::nullopt;
  Variants variants =
      known == catalogue().by_device_id.end() ? variants_named(gpu.name) : known->second;
  if (variants.size() > 1) {
    // Some models share a device ID.
    const Variants named = variants_named(gpu.name);
    narrow(variants, [&](const Model* model) { return has(named, model); });
    // ECC and the driver take up to a tenth of the size on the label.
    const double size = gpu.memory.value_or(Bytes{}).real() / gib(1).real();
    narrow(variants,
           [&](const Model* model) { return std::abs(size / model->memory_gb - 1) < 0.1; });
    const int links = active_nvlinks(gpu);
    narrow(variants, [&](const Model* model) { return links > 0 && links == model->nvlinks; });
  }
  return first_of(variants);
}

std::string describe_assumption(std::string_view name, const Match& match) {
  if (match.others.empty()) return {};
  std::string text = fmt::format("'{}' was taken for {}; it also fits ", name, match.model->name);
  for (const Model* other : match.others) {
    if (other != match.others.front()) text += other == match.others.back() ? " and " : ", ";
    text += other->name;
  }
  return text;
}

}  // namespace gpuvet::expect
