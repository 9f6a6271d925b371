#pragma once

#include <map>
#include <string>

namespace gpuvet::json {

/// What a document holds that only a later gpuvet knows. It is written out again where it was.
struct LaterValues {
  struct Member {
    std::string key;
    std::string json;
  };

  /// By the path of the object that holds them: "/machine/gpus/0". A member whose key is known
  /// holds a rank, such as a verdict, that another stands in for.
  std::multimap<std::string, Member> members;
  bool any = false;  ///< a member or a name
};

}  // namespace gpuvet::json
