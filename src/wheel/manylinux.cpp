#include "wheel/manylinux.h"

#include "base/embedded.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/version.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system.h"

namespace apexbuild {

struct Policy {
  std::string glibc;
  StringMap newest;
};
APEXBUILD_JSON(Policy, glibc, newest)

struct PolicyTable {
  std::string system;
  std::string external;
  StringMap named;
  std::map<std::string, std::vector<Policy>> policies;
};
APEXBUILD_JSON(PolicyTable, system, external, named, policies)

namespace {

const PolicyTable& policy_table() {
  static const auto table =
      Json::parse(embedded("src/wheel/manylinux.json"), nullptr, true, true).get<PolicyTable>();
  return table;
}

void for_each_provided(const std::vector<Path>& libraries,
                       const std::function<void(const ElfSymbol&, const Path&)>& visit) {
  for (const auto& library : libraries) {
    for (const auto& symbol : provided_symbols(library)) visit(symbol, library);
  }
}

Version number_of(const std::string& symbol_version) {
  return Version(symbol_version.substr(symbol_version.rfind('_') + 1));
}

// A module that is not linked to libstdc++ needs its symbols with no version at all, so it seems
// to fit any system. Give each the oldest version that it has here.
void give_versions(std::map<std::string, ElfFile>& binaries, const Runtime& runtime) {
  std::multimap<std::string, ElfSymbol*> bare;
  for (auto& [name, binary] : binaries) {
    for (auto& symbol : binary.needs) {
      if (symbol.version.empty() && !symbol.weak) bare.emplace(symbol.name, &symbol);
    }
  }
  for_each_provided(runtime.system, [&](const ElfSymbol& provided, const Path& library) {
    for (auto [at, end] = bare.equal_range(provided.name); at != end; ++at) {
      ElfSymbol& needed = *at->second;
      if (!needed.version.empty() && number_of(needed.version) <= number_of(provided.version))
        continue;
      needed.version = provided.version;
      needed.library = library.filename().string();
    }
  });
  const auto fits_anywhere = [](auto& entry) {
    return policy_allows({"2.17", "x86_64"}, entry.second->version);
  };
  if (std::ranges::all_of(bare, fits_anywhere)) return;
  // torch exports some of the same templates, and then they need no system library.
  for_each_provided(runtime.torch, [&](const ElfSymbol& provided, const Path&) {
    for (auto [at, end] = bare.equal_range(provided.name); at != end; ++at)
      *at->second = {provided.name};
  });
}

}  // namespace

Runtime find_runtime(const std::string& compiler, const Strings& torch_library_folders) {
  Runtime runtime;
  if (kWindows) return runtime;
  for (const std::string name : {"libstdc++.so.6", "libgcc_s.so.1", "libm.so.6", "libc.so.6"}) {
    const std::string known =
        compiler.empty() ? "" : trim(query({compiler, "-print-file-name=" + name}).value_or(""));
    const Strings places{known,
                         fmt::format("/usr/lib/{}-linux-gnu/{}", machine_architecture(), name),
                         "/usr/lib64/" + name};
    const auto found = std::ranges::find_if(
        places, [](auto& place) { return place.starts_with('/') && path_exists(place); });
    if (found != places.end()) runtime.system.emplace_back(*found);
  }
  for (const auto& folder : torch_library_folders)
    append(runtime.torch, list_folder(folder, R"(^lib(c10|torch_cpu|torch_python)\.so$)"));
  return runtime;
}

bool policy_allows(const Platform& platform, const std::string& symbol_version) {
  const PolicyTable& table = policy_table();
  if (table.named.contains(symbol_version))
    return Version(table.named.at(symbol_version)) <= Version(platform.glibc);
  const auto policies = table.policies.find(platform.architecture);
  if (policies == table.policies.end()) return false;
  const auto policy =
      std::find_if(policies->second.rbegin(), policies->second.rend(),
                   [&](auto& each) { return Version(each.glibc) <= Version(platform.glibc); });
  if (policy == policies->second.rend()) return false;
  const auto mark = symbol_version.find('_');
  const auto newest = policy->newest.find(symbol_version.substr(0, mark));
  if (newest == policy->newest.end()) return true;
  const Version version(symbol_version.substr(mark + 1));
  return version != Version() && version <= Version(newest->second);
}

Strings platform_tags(const Platform& platform) {
  if (platform.windows) return {kWindowsTag};
  if (platform.glibc.empty()) return {"linux_" + platform.architecture};
  Strings tags{
      fmt::format("manylinux_{}_{}", replace_all(platform.glibc, ".", "_"), platform.architecture)};
  if (platform.glibc == "2.17") tags.insert(tags.begin(), "manylinux2014_" + platform.architecture);
  return tags;
}

Audit::Audit(const Tree& files, const Runtime& runtime) {
  for (const auto& [name, file] : files) {
    if (!file.content.starts_with("\177ELF")) continue;
    if (auto binary = read_elf(file.content)) binaries_[name] = std::move(*binary);
  }
  give_versions(binaries_, runtime);
}

Strings Audit::obstacles(const Platform& platform) const {
  static const Regex system(policy_table().system);
  static const Regex external(policy_table().external);
  const auto too_new = [&](const ElfSymbol& symbol) {
    return system.found_in(symbol.library) && !policy_allows(platform, symbol.version);
  };
  Strings found;
  for (const auto& [name, binary] : binaries_) {
    if (binary.machine != platform.architecture)
      found.push_back(fmt::format("{} is for {}", name, binary.machine));
    if (platform.glibc.empty()) continue;
    for (const auto& library : binary.needed_libraries) {
      const auto is_it = [&](auto& entry) { return Path(entry.first).filename() == library; };
      if (system.found_in(library) || external.found_in(library) ||
          std::ranges::any_of(binaries_, is_it))
        continue;
      found.push_back(fmt::format("{} needs {}, which is no part of manylinux", name, library));
    }
    Strings named;
    for (const auto& symbol : binary.needs) {
      if (!too_new(symbol)) continue;
      found.push_back(fmt::format("{} needs {}@{}", name, symbol.name, symbol.version));
      named.push_back(symbol.version);
    }
    for (const auto& version : binary.version_needs) {
      if (too_new(version) && !has(named, version.version))
        found.push_back(fmt::format("{} needs {}", name, version.version));
    }
  }
  return found;
}

Platform Audit::earned(const std::string& default_architecture) const {
  const std::string architecture =
      binaries_.empty() ? default_architecture : binaries_.begin()->second.machine;
  const auto policies = policy_table().policies.find(architecture);
  if (policies == policy_table().policies.end()) return {"", default_architecture};
  for (const auto& policy : policies->second) {
    if (obstacles({policy.glibc, architecture}).empty()) return {policy.glibc, architecture};
  }
  return {"", architecture};
}

}  // namespace apexbuild
