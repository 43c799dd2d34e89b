#include "pipeline/prebuilt.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/version.h"
#include "net/http.h"
#include "net/url.h"
#include "os/files.h"
#include "wheel/index.h"

namespace apexbuild {
namespace {

// nullopt if there is no such file.
std::optional<std::string> download(const Network& network, const std::string& location,
                                    std::uint64_t most_bytes) {
  if (!is_http(location)) {
    const Path file = url_decode(location);
    return path_exists(file) ? std::optional(read_input(file, most_bytes / kMiB)) : std::nullopt;
  }
  if (network.offline)
    fail(Exit::Usage, "bad-flag", "--offline forbids reading " + location + ".",
         "Give --prebuilt a local folder.");
  HttpResponse response = http_fetch(network, {.url = location, .most_bytes = most_bytes});
  if (response.status == 404) return std::nullopt;
  if (response.failure) throw Error(Exit::Source, {*response.failure});
  return std::move(response.body);
}

bool is_wanted_origin(const Ingredient& built, const Origin& wanted) {
  if (is_plain_folder(wanted.url)) return false;
  if (!wanted.commit.empty()) return built.commit == wanted.commit;
  // A branch may have moved since, so only a release's name or a commit can be trusted.
  if (Regex(R"(^v?\d+\.\d)").found_in(wanted.ref)) return built.ref == wanted.ref;
  return wanted.url.starts_with(kBuiltin) ||
         (wanted.ref.size() >= 7 && built.commit.starts_with(wanted.ref));
}

bool has_wanted_source(const SourceHistory& built, const Session& session, const Facts& facts) {
  const SourceChoice wanted =
      choose_source(session.recipe, session.options, facts.torch.version, facts.python.version);
  Strings patches;
  for (const auto& file : session.options.patches) patches.push_back(sha256_hex(read_file(file)));
  return !built.edited && is_wanted_origin(built.upstream, wanted.upstream) &&
         std::ranges::equal(built.patch_sets, wanted.patch_sets, is_wanted_origin, {},
                            &PatchSet::origin) &&
         std::ranges::equal(built.user_patches, patches, {}, &Ingredient::sha256);
}

bool has_wanted_archs(const Provenance& built, const Options& options) {
  const std::string asked =
      options.cuda_arch.empty() ? get_env("TORCH_CUDA_ARCH_LIST") : options.cuda_arch;
  if (built.cuda_archs.empty() || asked.empty() || asked == "native") return true;
  return std::ranges::all_of(
      parse_gpu_archs(asked, "TORCH_CUDA_ARCH_LIST", Exit::Environment), [&](const GpuArch& arch) {
        return has(built.cuda_archs, arch.name()) ||
               has(built.cuda_archs, GpuArch{arch.number, arch.suffix, true}.name());
      });
}

bool is_wanted(const WheelName& name, const Provenance& built, const Session& session,
               const Facts& facts) {
  const Options& options = session.options;
  const bool same_cuda = built.cuda_archs.empty() || built.torch_cuda == facts.torch.cuda;
  const bool same_platform =
      options.platform.empty() ||
      has(name.platforms, platform_tags(parse_platform(options.platform))[0]);
  return built.recipe == session.recipe.name && built.setup_args == session.recipe.setup_args &&
         built.debug == options.debug && std::ranges::is_permutation(built.ext, options.ext) &&
         std::ranges::is_permutation(built.only, options.only) &&
         Version(built.torch) == Version(facts.torch.version) && same_cuda && same_platform &&
         check_fit(name, built, facts).empty() && has_wanted_archs(built, options) &&
         has_wanted_source(built.source, session, facts);
}

VerifiedWheel fetch_and_verify(Session& session, const Survey& survey, const std::string& base,
                               const IndexEntry& entry, const Path& folder) {
  const Path wheel = folder / Path(entry.path).filename();
  const std::string location = fmt::format("{}{}/{}", base, Path(entry.path).parent_path(),
                                           url_encode(wheel.filename().string()));
  log::info("Downloading " + location);
  const auto bytes = download(session.network, location, HttpRequest{}.most_bytes);
  if (!bytes)
    fail(Exit::Source, "bad-index", "The index lists a wheel that is not there.",
         "Write it again with `apexbuild index`.", location);
  if (sha256_hex(*bytes) != entry.sha256) {
    fail(Exit::Wheel, "prebuilt-hash-mismatch",
         "The downloaded wheel does not match the index's hash.",
         "Tell whoever runs the index, or leave out --prebuilt to build it here.",
         fmt::format("{} has {}, not {}", location, sha256_hex(*bytes), entry.sha256));
  }
  write_file(wheel, *bytes);
  const AuditedWheel audited =
      audit_wheel(wheel, find_runtime("", survey.facts.torch.library_folders));
  if (!audited.provenance || !is_wanted(audited.name, *audited.provenance, session, survey.facts)) {
    fail(Exit::Wheel, "bad-index", "The downloaded wheel is not what the index says that it is.",
         "Write the index again with `apexbuild index`.", location);
  }
  const auto checks = load_wheel(*start_loader(survey.facts),
                                 {audited, survey.facts, session.recipe.checks, survey.extra_path});
  require_passed(checks);
  return {wheel,  entry.sha256, audited.provenance->modules,
          checks, {},           audited.provenance->variant(),
          true};
}

}  // namespace

std::optional<VerifiedWheel> find_prebuilt(Session& session, const Survey& survey,
                                           const Path& folder) {
  const std::string given =
      Regex("/+$").replace_all(resolve_location(session.options.prebuilt, ""), "");
  // The address of simple/, of the folder above it, or of one pair's index inside it.
  for (const auto& base :
       {given + "/", given + "/simple/", given.substr(0, given.rfind('/') + 1)}) {
    if (is_http(given) && url_host(base) != url_host(given)) continue;
    const auto catalogue = download(session.network, base + kCatalogue, kMostJsonBytes);
    if (!catalogue) continue;
    for (const auto& entry : parse_catalogue(*catalogue, base + kCatalogue)) {
      if (is_wanted(parse_wheel_name(Path(entry.path).filename().string()).value(),
                    entry.provenance, session, survey.facts)) {
        return fetch_and_verify(session, survey, base, entry, folder);
      }
    }
    log::info("The index has no wheel for exactly this build, so it is built here.");
    return std::nullopt;
  }
  session.findings.push_back({"prebuilt-index-missing", Severity::Warning,
                              given + " holds no index from apexbuild, so the wheel is built here.",
                              "Give the address of the folder that `apexbuild index` was run on."});
  return std::nullopt;
}

}  // namespace apexbuild
