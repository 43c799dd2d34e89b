#include "compile/graph.h"

#include "base/hash.h"
#include "base/regex.h"
#include "base/text.h"
#include "compile/lean.h"
#include "os/files.h"
#include "plan/arguments.h"

namespace apexbuild {
namespace {

// Making one costs about a compile and a half, and saves most of one for each file that uses it.
constexpr std::size_t kFilesWorthPrecompiling = 3;

class GraphBuilder {
 public:
  explicit GraphBuilder(const GraphInputs& inputs)
      : inputs_(inputs), facts_(inputs.facts), tree_(inputs.workspace.tree()) {
    if (inputs.lean) narrower_.emplace(facts_.torch.include_folders);
    // The more particular before the more general: the first that holds a folder names it.
    roots_ = {{"torch", facts_.torch.folder},
              {"python", facts_.python.include_folder},
              {"nvidia", facts_.torch.pip_cuda_folders.empty()
                             ? ""
                             : Path(facts_.torch.pip_cuda_folders[0]).parent_path().string()},
              {"cuda", facts_.cuda.toolkit.home},
              {"prefix", facts_.python.prefix},
              {"base", facts_.python.base_prefix}};
    if (facts_.python.packages.contains("torch_npu"))
      roots_.insert(roots_.begin(), {"torch_npu", facts_.python.packages.at("torch_npu").folder});
  }

  Graph build(const Plan& plan) {
    for (const auto& module : plan.modules) add_module(module);
    for (const auto& [command, users] : header_users_) {
      if (users.size() >= kFilesWorthPrecompiling) precompile(command, users);
    }
    std::ranges::stable_sort(graph_.steps, std::greater(), &Step::estimate);
    favour_longest();
    return std::move(graph_);
  }

 private:
  Strings relocated(Strings command) {
    edit_folders(command, [&](const std::string&, const std::string& folder) -> std::string {
      if (is_inside(folder, tree_))
        return Path(folder).lexically_normal().lexically_relative(tree_).string();
      if (facts_.compiler.is_msvc()) return folder;  // On Windows a link needs a privilege.
      for (const auto& [name, root] : roots_) {
        // The compiler knows /usr/include by its name, and must keep it last on its path.
        if (root.empty() || root == "/usr" || !is_inside(folder, root)) continue;
        graph_.links[name] = root;
        return (Path("../deps") / name / Path(folder).lexically_relative(root))
            .lexically_normal()
            .string();
      }
      return folder;
    });
    return command;
  }

  [[nodiscard]] bool belongs_to_python(const std::string& folder) const {
    const bool holds_torch_or_cuda =
        has(facts_.torch.include_folders, folder) || folder == facts_.cuda.toolkit.include_folder;
    return folder == facts_.python.include_folder ||
           (folder == facts_.python.prefix + "/include" && !holds_torch_or_cuda);
  }

  [[nodiscard]] SourceScan scan(const Compile& compile) const {
    std::vector<Path> own;
    for (const auto& folder : include_folders(compile.command)) {
      const auto holds = [&](auto& root) {
        return root.first != "torch_npu" && !root.second.empty() && is_inside(folder, root.second);
      };
      const Path path = tree_ / folder;
      if (is_inside(path, tree_) || contains(folder, "/torch_npu/") ||
          std::ranges::none_of(roots_, holds))
        own.push_back(path);
    }
    return scan_source(tree_ / compile.source, own);
  }

  // Named by content, so that a change to the headers changes the commands that use them.
  std::string add_headers(const Tree& headers) {
    const std::string name = tree_digest(headers).substr(0, 12);
    graft(graph_.headers, name, headers);
    return "../lean/" + name;
  }

  static Strings finished(Strings command, const std::string& source, const Step& step) {
    append(command,
           step.msvc ? Strings{"/showIncludes", "/c", source, "/Fo" + step.output}
                     : Strings{"-MD", "-MF", step.output + ".d", "-c", source, "-o", step.output});
    return command;
  }

  void add_lean_command(Step& step, const Compile& compile, Strings command) {
    const SourceScan scanned = scan(compile);
    Strings unforced = command;
    const bool forces_include = !take_flags(unforced, "^(-include|--pre-include|[-/]FI)").empty();
    const auto lean = forces_include ? std::nullopt : narrower_->narrow(scanned);
    if (!lean) return;
    // With no Python on its path, one object serves every Python version.
    edit_folders(command, [&](const std::string&, const std::string& folder) {
      return !lean->needs_python && belongs_to_python(folder) ? "" : folder;
    });
    command = relocated(command);
    command.insert(command.begin() + 1,
                   {"-I" + add_headers(lean->narrowed), "-DAT_PER_OPERATOR_HEADERS"});
    const std::string uses = add_headers({{kUsesHeader, {lean->uses}}});
    if (compile.language == Language::Cxx && scanned.starts_with_torch && inputs_.precompile &&
        facts_.compiler.family == "gcc") {
      header_users_[header_command(command)].emplace_back(graph_.steps.size(), uses);
    }
    command.push_back("-I" + uses);
    step.lean_command = finished(command, compile.source, step);
    step.lean_failed =
        (inputs_.lean_failures / short_hash(scanned.text + facts_.torch.version +
                                            facts_.compiler.identity + join(command, " ")))
            .string();
  }

  // Without what differs between modules and that torch's headers do not look at.
  static Strings header_command(Strings command) {
    take_flags(command, "^-DTORCH_EXTENSION_NAME=");
    edit_folders(command, [](const std::string&, const std::string& folder) {
      return folder.starts_with("../") || folder.starts_with('/') ? folder : "";
    });
    return command;
  }

  void precompile(Strings command, const std::vector<std::pair<std::size_t, std::string>>& users) {
    command.push_back("-I" + add_headers({{kUsesHeader, {"#pragma once\n"}}}));
    const std::string header =
        add_headers(
            {{"torch.h",
              {"// " + short_hash(join(command, " ")) + "\n#include <torch/extension.h>\n"}}}) +
        "/torch.h";
    append(command, {"-x", "c++-header"});
    // Many steps wait for it, so it starts before all others.
    Step first{.kind = Step::Kind::Header,
               .label = "precompiled header",
               .output = header + ".gch",
               .inputs = {header},
               .estimate = 1e6};
    first.lean_command = finished(command, header, first);
    graph_.steps.push_back(std::move(first));
    for (const auto& [index, uses] : users) {
      Step& step = graph_.steps[index];
      step.inputs.push_back(header + ".gch");
      append(step.lean_command, {"-include", header, "-include", uses + "/" + kUsesHeader});
    }
  }

  void add_module(const Module& module) {
    const bool msvc = facts_.compiler.is_msvc();
    Step link{.kind = Step::Kind::Link,
              .label = module.file,
              .module = module.name,
              .output = "../lib/" + module.file,
              .full_command = module.link,
              .msvc = msvc};
    for (const auto& compile : module.compiles) {
      const std::string name = Regex(R"(\.\.|[^\w./-])").replace_all(compile.source, "_");
      const bool cuda = compile.language == Language::Cuda;
      Step step{.kind = cuda ? Step::Kind::Cuda : Step::Kind::Cxx,
                .label = compile.source,
                .module = module.name,
                .output = fmt::format("../obj/{}/{}{}.{}", module.name, Path(name).relative_path(),
                                      name == compile.source ? "" : short_hash(compile.source),
                                      msvc ? "obj" : "o"),
                .msvc = msvc && !cuda};
      Strings command = compile.command;
      const auto slow = std::ranges::find(inputs_.slow_files, compile.source);
      // Only ptxas is split: nvcc's own --split-compile changes the GPU code. The count is fixed
      // because it is written into the object.
      if (cuda && slow != inputs_.slow_files.end() && facts_.cuda.toolkit.has_split_compile)
        command.emplace_back("-Xptxas=--split-compile=8");
      step.full_command = finished(relocated(command), compile.source, step);
      if (narrower_ && compile.language != Language::C) add_lean_command(step, compile, command);
      const double guess =
          (cuda ? 15 : 7) + 8 * static_cast<double>(inputs_.slow_files.end() - slow);
      step.estimate = inputs_.history.seconds(step).value_or(guess);
      std::ranges::replace(link.full_command, compile.object, step.output);
      link.inputs.push_back(step.output);
      graph_.steps.push_back(std::move(step));
    }
    link.full_command = relocated(link.full_command);
    append(link.full_command,
           msvc ? Strings{"/OUT:" + link.output, fmt::format("/IMPLIB:../obj/{}.lib", module.name)}
                : Strings{"-o", link.output});
    link.estimate = 0.5;
    graph_.steps.push_back(std::move(link));
  }

  // The longest file ends the build, so the others yield to it. One that would outlast its share
  // of the work also compiles its architectures side by side.
  void favour_longest() {
    double total = 0;
    double longest = 0;
    for (const auto& step : graph_.steps) {
      if (step.kind == Step::Kind::Header) continue;
      total += step.estimate;
      longest = std::max(longest, step.estimate);
    }
    for (auto& step : graph_.steps) {
      step.yields = step.estimate < longest && step.kind != Step::Kind::Link;
      if (step.kind == Step::Kind::Cuda && facts_.cuda.toolkit.has_threads &&
          step.estimate * inputs_.cores > total) {
        step.speed_flags = {fmt::format("--threads={}", std::min(inputs_.cores, 4))};
      }
    }
  }

  const GraphInputs& inputs_;
  const Facts& facts_;
  Path tree_;
  std::optional<Narrower> narrower_;
  std::vector<std::pair<std::string, std::string>> roots_;
  // For each possible precompiled header: its users' steps, with their kUsesHeader folders.
  std::map<Strings, std::vector<std::pair<std::size_t, std::string>>> header_users_;
  Graph graph_;
};

}  // namespace

Graph make_graph(const Plan& plan, const GraphInputs& inputs) {
  return GraphBuilder(inputs).build(plan);
}

}  // namespace apexbuild
