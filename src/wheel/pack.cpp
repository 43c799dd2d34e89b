#include "wheel/pack.h"

#include "base/embedded.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/version.h"
#include "os/archive.h"
#include "os/files.h"
#include "wheel/name.h"

namespace apexbuild {
namespace {

// setup.py's own local version is kept, unless ours begins with it.
std::string full_version(const std::string& written, const std::string& local) {
  const auto plus = written.find('+');
  const std::string own =
      plus == std::string::npos ? "" : normalize_local_version(written.substr(plus + 1));
  const std::string ours = normalize_local_version(local);
  return written.substr(0, plus) + "+" +
         (own.empty() || (ours + ".").starts_with(own + ".") ? ours : own + "." + ours);
}

std::string core_metadata(const PackRequest& request, const WheelName& name) {
  const Metadata& metadata = request.plan.metadata;
  const Strings ours{"Metadata-Version", "Name",    "Version",    "Requires-Dist",
                     "License-File",     "Dynamic", "Description"};
  std::string text =
      fmt::format("Metadata-Version: 2.4\nName: {}\nVersion: {}\n", metadata.name, name.version);
  for (const auto& [key, value] : metadata.fields) {
    if (!has(ours, key) && value != "UNKNOWN") text += fmt::format("{}: {}\n", key, value);
  }
  for (const auto& [file, content] : request.licences)
    text += fmt::format("License-File: {}\n", file);
  text += fmt::format("Requires-Dist: torch=={}.*\n", series_of(request.provenance.torch));
  for (const auto& requirement : metadata.requirements)
    text += fmt::format("Requires-Dist: {}\n", requirement);
  if (!metadata.description.empty()) return text + "\n" + metadata.description;
  // `twine check --strict` wants a description, and its type.
  if (!contains(text, "\nDescription-Content-Type:"))
    text += "Description-Content-Type: text/plain\n";
  return text + fmt::format("\nBuilt by apexbuild for {}.\n", request.provenance.variant());
}

// Every way into the package passes the check of torch's version first.
void add_torch_guard(Tree& files, const PackRequest& request, const WheelName& name) {
  const std::string guard = "_" + name.distribution + "_build";
  const auto filled = [](const char* file, const StringMap& values) {
    std::string text(embedded(file));
    for (const auto& [key, value] : values) text = replace_all(text, "@" + key + "@", value);
    return text;
  };
  files[guard + ".py"] = {
      filled("patches/torch_guard.py", {{"NAME", name.distribution},
                                        {"VERSION", name.version},
                                        {"TORCH", request.provenance.torch},
                                        {"ABI", request.provenance.cxx11_abi ? "new" : "old"}})};
  for (const auto& [package, line] : request.plan.metadata.packages) {
    std::string& text = files.at(package + "/__init__.py").content;
    const auto lines = lines_with_endings(text);
    std::size_t offset = text.starts_with("\xEF\xBB\xBF") && line == 0 ? 3 : 0;
    for (std::size_t i = 0; i < std::min(line, lines.size()); ++i) offset += lines[i].size();
    const bool mid_line = offset > 3 && text[offset - 1] != '\n';
    text.insert(offset, fmt::format("{}from {} import __version__  # Added by apexbuild.\n",
                                    mid_line ? "\n" : "", guard));
  }
  // Python prefers a package to a binary of the same name, so this loader runs before the binary.
  for (const auto& module : request.plan.modules) {
    if (contains(module.file, "/")) continue;
    files.emplace(
        module.name + "/__init__.py",
        File{filled("patches/module_loader.py", {{"GUARD", guard}, {"FILE", module.file}})});
  }
}

Platform earned_platform(const Tree& files, const PackRequest& request) {
  if (request.platform == kWindowsTag) return parse_platform(kWindowsTag);  // Verifying audits it.
  const Audit audit(files, request.runtime);
  if (request.platform.empty()) return audit.earned(request.architecture);
  Platform wanted = parse_platform(request.platform);
  Strings obstacles = audit.obstacles(wanted);
  if (obstacles.empty()) return wanted;
  const std::size_t count = obstacles.size();
  obstacles.resize(std::min<std::size_t>(count, 12));
  fail(Exit::Wheel, "platform-not-earned",
       fmt::format("The modules earn {}, not {}, for {} reasons.",
                   platform_tags(audit.earned(request.architecture)).back(), request.platform,
                   count),
       "Let apexbuild install an older sysroot (it needs micromamba or conda, and CXX unset), or "
       "build with --container.",
       join(obstacles, "\n"));
}

std::string record_of(const Tree& files, const std::string& own_name) {
  std::string record;
  for (const auto& [name, file] : files) {
    const bool plain = name.find_first_of(",\"\n") == std::string::npos;
    record +=
        fmt::format("{},sha256={},{}\n", plain ? name : '"' + replace_all(name, "\"", "\"\"") + '"',
                    sha256_base64(file.content), file.content.size());
  }
  return record + own_name + ",,\n";
}

Tree python_files(const PackRequest& request, const WheelName& name) {
  const Plan& plan = request.plan;
  Tree files = path_exists(plan.python_files) ? read_tree(plan.python_files) : Tree{};
  // The recorder leaves an empty file for each module, built or not.
  std::erase_if(files, [](auto& entry) {
    return (entry.first.ends_with(".so") || entry.first.ends_with(".pyd")) &&
           entry.second.content.empty();
  });
  for (auto& [path, file] : files) file.kind = File::Kind::Regular;
  for (const auto& script : list_folder(plan.scripts)) {
    files[fmt::format("{}-{}.data/scripts/{}", name.distribution, name.version,
                      script.filename())] = {
        Regex(R"(\A#!.*python.*)").replace_all(read_file(script), "#!python"),
        File::Kind::Executable};
  }
  return files;
}

}  // namespace

Path pack_wheel(const PackRequest& request, const Path& folder) {
  const Metadata& metadata = request.plan.metadata;
  WheelName name{normalize_name(metadata.name, "_"),
                 full_version(metadata.version, request.local_version),
                 request.provenance.python_tag};
  Tree files = python_files(request, name);
  for (auto [path, binary] : request.binaries) {
    if (request.platform != kWindowsTag) erase_absolute_search_paths(binary.content);
    files[path] = std::move(binary);
  }
  add_torch_guard(files, request, name);
  name.platforms = platform_tags(earned_platform(files, request));

  Tree info{
      {"METADATA", {core_metadata(request, name)}},
      {"WHEEL",
       {"Wheel-Version: 1.0\nGenerator: apexbuild " APEXBUILD_VERSION
        "\nRoot-Is-Purelib: false\n"}},
      {Provenance::kFile, {dump(request.provenance)}},
      {"sboms/apexbuild.cdx.json", {make_sbom(request.provenance, metadata.name, name.version)}}};
  for (const auto& platform : name.platforms)
    info["WHEEL"].content += fmt::format("Tag: {}-{}\n", name.python_tag, platform);
  if (!metadata.entry_points.empty()) info["entry_points.txt"] = {metadata.entry_points};
  graft(info, "licenses", request.licences);
  graft(files, name.dist_info(), info);
  const std::string record = name.dist_info() + "/RECORD";
  files.emplace(record, File{record_of(files, record)});

  Path wheel = folder / name.file();
  write_zip(wheel, files, request.time, name.dist_info() + "/");
  return wheel;
}

}  // namespace apexbuild
