#pragma once

#include "base/timeline.h"
#include "compile/graph.h"
#include "os/environment.h"

namespace apexbuild {

struct CompileRequest {
  const Graph& graph;
  const Workspace& workspace;
  std::string ninja;
  Environment environment;
  std::string salt;  // Every step runs again when it changes.
  int jobs = 1;
  Strings optional_modules;  // One that fails is reported, and the others are still built.
};

struct CompileReport {
  std::vector<std::pair<const Step*, StepResult>> ran;
  StringMap failed_modules;  // With the first error of each.
  StringMap stamps;          // Of every file outside the workspace that a compile read.
};

// Writes the graph for Ninja, and returns the steps that are not up to date.
std::vector<const Step*> prepare_graph(const CompileRequest& request);
// Runs it, again with fewer jobs if a compiler is killed for memory.
CompileReport run_graph(const CompileRequest& request, History& history, Timeline& timeline);

}  // namespace apexbuild
