#pragma once

// The room in the temporary and the working folder, and the mounts that are in trouble.
//
//   MountSurvey survey(host);  // asks at once, and before any thread has been started
//   ...
//   const std::vector<Mount> mounts = survey.finish();

#include "driver/platform.hpp"
#include "model/host_resources.hpp"

namespace gpuvet::discover {

class MountSurvey {
 public:
  explicit MountSurvey(driver::Host& host);

  /// Waits until `mount_timeout` after the start, at the most.
  std::vector<Mount> finish();

 private:
  std::vector<Mount> mounts_;
  driver::PendingAnswers answers_;
};

}  // namespace gpuvet::discover
