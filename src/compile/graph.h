#pragma once

#include "compile/history.h"
#include "compile/workspace.h"
#include "os/tree.h"
#include "plan/plan.h"
#include "probe/facts.h"

namespace apexbuild {

struct Graph {
  std::vector<Step> steps;  // The longest first, which is the order that Ninja starts them in.
  Tree headers;             // For ../lean.
  StringMap links;          // For ../deps: a name, and the folder that it stands for.
};

struct GraphInputs {
  const Facts& facts;
  const Workspace& workspace;
  const History& history;
  bool lean = true;
  bool precompile = true;
  Strings slow_files;
  Path lean_failures;  // The folder that remembers them.
  int cores = 1;
};

Graph make_graph(const Plan& plan, const GraphInputs& inputs);

}  // namespace apexbuild
