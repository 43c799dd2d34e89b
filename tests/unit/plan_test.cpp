#include "compile/history.h"
#include "helpers.h"
#include "plan/corrections.h"

namespace apexbuild {
namespace {

Module corrected(const std::string& compile, const std::string& link,
                 const std::string& archs = "9.0") {
  Facts facts;
  facts.compiler = {.cxx = "g++", .cc = "gcc"};
  facts.torch.cxx_standard = 17;
  const Language language = compile.starts_with("nvcc") ? Language::Cuda : Language::Cxx;
  Plan plan;
  plan.modules = {{.name = "m",
                   .compiles = {{"a", "a.o", language, split(compile, " ")}},
                   .link = split(link, " ")}};
  correct(plan, {facts, parse_gpu_archs(archs, "", Exit::Usage)});
  return plan.modules[0];
}

std::string gencodes(const Module& module) {
  Strings found;
  for (const auto& argument : module.compiles[0].command) {
    if (contains(argument, "code=")) found.push_back(argument.substr(argument.rfind('=') + 1));
  }
  return join(found, " ");
}

}  // namespace

TEST_CASE("only an rpath from $ORIGIN is kept") {
  const auto link = [](const std::string& flags) {
    return join(corrected("g++", "g++ " + flags).link, " ");
  };
  CHECK(link("-Wl,-rpath,/a -Wl,-rpath=/b -Wl,-R/c -Wl,-rpath -Wl,/d") == "g++ -s");
  CHECK(link("-Wl,-z,now,--rpath -lstdc++") == "g++ -Wl,-z,now -lstdc++ -s");
  CHECK(link("-Wl,-rpath,$ORIGIN/lib") == "g++ -Wl,-rpath,$ORIGIN/lib -s");
}

TEST_CASE("the standard is raised and never lowered") {
  CHECK(has(corrected("g++ -std=c++14", "g++").compiles[0].command, "-std=c++17"));
  CHECK_FALSE(has(corrected("g++ -std=c++20", "g++").compiles[0].command, "-std=c++17"));
}

TEST_CASE("a fixed list of GPUs gives way, but its oldest is respected") {
  const std::string fixed =
      "nvcc -gencode arch=compute_70,code=sm_70 -gencode=arch=compute_80,code=sm_80";
  CHECK(gencodes(corrected(fixed, "g++", "9.0+PTX")) == "compute_90 sm_90");
  CHECK(gencodes(corrected(fixed, "g++", "6.0,7.5")) == "sm_75");
}

TEST_CASE("jobs fit the hungriest steps") {
  CHECK(fit_jobs({1, 1, 1, 1}, 2, 100) == 2);
  CHECK(fit_jobs({1, 1, 4, 4}, 16, 8) == 2);
  CHECK(fit_jobs({4}, 16, 1) == 1);
}

}  // namespace apexbuild
