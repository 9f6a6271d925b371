#pragma once

// Finds JSON among other text.

#include "import/formats.hpp"

namespace gpuvet::importer {

// Both throw UsageError for JSON that nests too deep or is too wide.

/// All of `text`, untouched, when it is one whole object.
std::optional<Document> whole_document(std::string_view text);

/// Offers each object in plain `lines` to `claim`, and returns the lines of all else.
std::string without_documents(std::string_view lines,
                              const std::function<bool(const Document&)>& claim);

}  // namespace gpuvet::importer
