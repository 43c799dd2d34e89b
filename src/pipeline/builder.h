#pragma once

#include "compile/ninja.h"
#include "pipeline/job.h"
#include "plan/plan.h"

namespace apexbuild {

// Takes a job from setup.py to a verified wheel, holding its workspace the while.
class Builder {
 public:
  // Records and corrects the plan.
  Builder(Job& job, bool lean);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] int jobs() const;
  [[nodiscard]] std::vector<const Step*> steps_to_run() const {
    return prepare_graph(compile_request());
  }

  CompileReport compile();
  // Packs into `folder`, and verifies.
  VerifiedWheel finish(const Path& folder);

 private:
  void select_modules();
  void leave_out(const StringMap& modules);
  [[nodiscard]] CompileRequest compile_request() const;
  [[nodiscard]] Provenance provenance() const;
  [[nodiscard]] Path pack(const Provenance& provenance, const Runtime& runtime,
                          const Path& folder) const;

  Job& job_;
  const Facts& facts_;
  const Options& options_;
  bool lean_;
  FolderLock lock_;
  History history_;
  Plan plan_;
  Graph graph_;
  std::string salt_;
  Environment environment_;
};

std::string accelerator_label(const Recipe& recipe, const TorchFacts& torch, bool has_kernels);

}  // namespace apexbuild
