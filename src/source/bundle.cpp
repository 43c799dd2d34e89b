#include "source/bundle.h"

#include "base/json.h"
#include "os/archive.h"
#include "os/files.h"
#include "source/snapshot.h"

namespace apexbuild {
namespace {

constexpr int kBundleFormat = 1;

}  // namespace

void write_bundle(const Path& file, const Bundle& bundle) {
  Tree entries{{"bundle.json",
                {dump({{"format", kBundleFormat},
                       {"recipe", bundle.recipe.text},
                       {"recipe_files", bundle.recipe.files},
                       {"ext", bundle.ext},
                       {"python", bundle.python},
                       {"torch", bundle.torch},
                       {"digest", tree_digest(bundle.source)}})}}};
  graft(entries, "source", bundle.source);
  graft(entries, "packages", bundle.packages);
  fs::create_directories(fs::absolute(file).parent_path());
  write_zip(file, entries, 0);
}

Bundle read_bundle(const Path& file) {
  Tree entries = read_zip(file, Exit::Usage, R"(^(bundle\.json$|source/))");
  const auto refuse = [&](const std::string& problem) {
    fail(Exit::Usage, "bad-bundle", fmt::format("{} {}.", file, problem),
         "Make it again with `apexbuild bundle`.");
  };
  const Json manifest = Json::parse(entries["bundle.json"].content, nullptr, false);
  if (!manifest.is_object()) refuse("is not a bundle");
  try {
    if (manifest.at("format") != kBundleFormat) refuse("has a format that needs a newer apexbuild");
    Bundle bundle{stored_recipe(manifest.at("recipe"), manifest.at("recipe_files")),
                  manifest.at("ext"), manifest.at("python"), manifest.at("torch"),
                  subtree(entries, "source")};
    if (tree_digest(bundle.source) != manifest.at("digest") ||
        !bundle.source.contains(kSourceMarker)) {
      refuse("was altered: its source does not match its hash");
    }
    return bundle;
  } catch (const Json::exception&) {
    refuse("has a damaged bundle.json");
    throw;
  }
}

bool unpack_bundle_packages(const Path& file, const Path& folder) {
  const Tree packages = subtree(read_zip(file, Exit::Usage, "^packages/"), "packages");
  sync_tree(packages, folder);
  return !packages.empty();
}

}  // namespace apexbuild
