#include "wheel/provenance.h"

#include "base/json.h"
#include "base/regex.h"
#include "base/version.h"
#include "net/url.h"
#include "os/archive.h"

namespace apexbuild {
namespace {

constexpr const char* kProvenancePattern = R"(^[^/]+\.dist-info/apexbuild\.json$)";

Json sbom_component(const Ingredient& ingredient, const char* type, const std::string& role) {
  Json component{{"type", type},
                 {"name", ingredient.name.empty() ? role : ingredient.name},
                 {"description", role},
                 {"hashes", {{{"alg", "SHA-256"}, {"content", ingredient.sha256}}}}};
  if (!ingredient.commit.empty()) component["version"] = ingredient.commit;
  if (!public_url(ingredient.name).empty())
    component["externalReferences"] = {{{"type", "vcs"}, {"url", ingredient.name}}};
  return component;
}

}  // namespace

#define APEXBUILD_PROVENANCE_FIELDS                                                              \
  format, apexbuild, recipe, source, setup_args, ext, only, cuda_archs, debug, lean, python_tag, \
      torch, torch_cuda, cxx11_abi, accelerator, tools, modules, left_out, checks

void to_json(Json& nlohmann_json_j, const Provenance& nlohmann_json_t) {
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, APEXBUILD_PROVENANCE_FIELDS))
}

void from_json(const Json& nlohmann_json_j, Provenance& nlohmann_json_t){
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, APEXBUILD_PROVENANCE_FIELDS))}

std::string Provenance::variant() const {
  // Before 2.7, PyPI's torch had the old C++ ABI and conda's the new, so those are two pairs.
  const bool unusual_abi =
      !tools.contains("msvc") && cxx11_abi == (Version(torch) < Version("2.7"));
  return fmt::format("torch{}-{}{}", series_of(torch), normalize_local_version(accelerator),
                     !unusual_abi ? ""
                     : cxx11_abi  ? "-cxx11"
                                  : "-cxx98");
}

std::optional<Provenance> provenance_in(const Tree& wheel_files) {
  static const Regex name(kProvenancePattern);
  const auto found =
      std::ranges::find_if(wheel_files, [](auto& entry) { return name.found_in(entry.first); });
  if (found == wheel_files.end()) return std::nullopt;
  try {
    return parse_versioned(found->second.content, Provenance::kFormat).get<Provenance>();
  } catch (const std::exception& error) {
    fail(Exit::Wheel, "wheel-malformed", found->first + " is damaged, or from a newer apexbuild.",
         "Upgrade apexbuild, or build the wheel again.", error.what());
  }
}

std::optional<Provenance> provenance_of(const Path& wheel) {
  return provenance_in(read_zip(wheel, Exit::Wheel, kProvenancePattern));
}

std::string make_sbom(const Provenance& provenance, const std::string& name,
                      const std::string& version) {
  Json components =
      Json::array({sbom_component(provenance.source.upstream, "library", "upstream source")});
  for (const auto& set : provenance.source.patch_sets)
    components.push_back(sbom_component(set, "library", "patch set"));
  for (const auto* patches : {&provenance.source.patches, &provenance.source.user_patches}) {
    for (const auto& patch : *patches) components.push_back(sbom_component(patch, "file", "patch"));
  }
  components.push_back({{"type", "library"},
                        {"name", "torch"},
                        {"version", provenance.torch},
                        {"purl", "pkg:pypi/torch@" + url_encode(provenance.torch)},
                        {"description", "its headers are compiled in"}});
  Json tools = Json::array(
      {{{"type", "application"}, {"name", "apexbuild"}, {"version", provenance.apexbuild}}});
  for (const auto& [tool, its_version] : provenance.tools)
    tools.push_back({{"type", "application"}, {"name", tool}, {"version", its_version}});
  return dump({{"bomFormat", "CycloneDX"},
               {"specVersion", "1.5"},
               {"version", 1},
               {"metadata",
                {{"component", {{"type", "library"}, {"name", name}, {"version", version}}},
                 {"tools", {{"components", tools}}}}},
               {"components", components}});
}

}  // namespace apexbuild
