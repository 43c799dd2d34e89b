#pragma once

#include "compile/workspace.h"
#include "pipeline/survey.h"
#include "pipeline/wheel_cache.h"
#include "plan/plan.h"

namespace apexbuild {

// A build whose machine and source are known, and have passed their checks.
struct Job {
  Session& session;
  Survey survey;
  PreparedSource source;
  Strings ext;  // With "all" spelled out.
  StringMap left_out;
  std::string header_names;  // A hash: a new header can hide an old one, unseen by any depfile.
  std::int64_t time = 0;     // The date that the wheel carries.
  Workspace workspace;

  [[nodiscard]] bool all_ext() const { return has(session.options.ext, "all"); }
};

Job prepare_job(Session& session, Provisioner& provisioner, Survey survey);

Inputs inputs_of(const Job& job);
// What the objects depend on that neither their commands nor their depfiles show.
std::string object_salt(const Job& job, const Plan& plan);

}  // namespace apexbuild
