#include "source/prepared.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/version.h"
#include "net/url.h"
#include "os/files.h"
#include "source/patch.h"

namespace apexbuild {

APEXBUILD_JSON(Ingredient, name, ref, commit, sha256)
APEXBUILD_JSON(Origin, url, commit)

void to_json(Json& json, const SourceHistory& history) {
  json = {{"upstream", history.upstream},
          {"patch_sets", history.patch_sets},
          {"patches", history.patches},
          {"user_patches", history.user_patches},
          {"edited", history.edited}};
}

void from_json(const Json& json, SourceHistory& history) {
  history = {json.at("upstream"), json.at("patch_sets"), json.at("patches"),
             json.at("user_patches"), json.at("edited")};
}

namespace {

constexpr int kMarkerFormat = 1;

// The recipe's address stands for a local copy, so that both give the same wheel.
Ingredient ingredient_of(const Origin& used, const Origin& in_recipe, const Snapshot& snapshot) {
  const std::string url =
      public_url(in_recipe.url).empty() ? public_url(used.url) : public_url(in_recipe.url);
  return {url, snapshot.commit.empty() ? "" : used.ref, snapshot.commit,
          tree_digest(snapshot.files)};
}

std::optional<PreparedSource> already_prepared(Tree files) {
  const auto marker_file = files.extract(kSourceMarker);
  if (marker_file.empty()) return std::nullopt;
  try {
    const Json marker = parse_versioned(marker_file.mapped().content, kMarkerFormat);
    PreparedSource source{std::move(files), marker.at("history"), marker.at("time"),
                          marker.at("submodules"), marker.at("licences")};
    source.history.edited |= tree_digest(source.files) != marker.at("digest");
    return source;
  } catch (const std::exception& error) {
    fail(Exit::Usage, "bad-source-marker",
         kSourceMarker + " is damaged, or from a newer apexbuild.",
         "Write the tree again with `apexbuild source --out`, and copy that file over.",
         error.what());
  }
}

std::string upstream_named_by(const PatchSet& set, const Tree& files) {
  for (const auto& name : set.names_upstream_in) {
    std::string commit =
        files.contains(name) ? Regex(R"(\b([0-9a-f]{40})\b)").capture(files.at(name).content) : "";
    if (!commit.empty()) return commit;
  }
  return {};
}

void apply_patch_set(PreparedSource& source, const PatchSet& set, const Tree& files) {
  const auto refuse = [&](const std::string& name) {
    fail(Exit::Source, "patch-failed",
         fmt::format("The patch set {} has no {}.", set.origin.url, name),
         "Check --patch-source, --patch-ref and the recipe's paths.");
  };
  for (const auto& name : set.patches) {
    if (!files.contains(name)) refuse(name);
    apply_patch(source.files, files.at(name).content, name);
    source.history.patches.push_back({.name = name, .sha256 = sha256_hex(files.at(name).content)});
  }
  for (const auto& [from, to] : set.overlays) {
    const Tree overlay = subtree(files, from);
    if (overlay.empty()) refuse("folder " + from);
    graft(source.files, to, overlay);
  }
  for (const auto& [name, file] : licence_files(files)) {
    source.patch_set_licences[fmt::format("patch-set-{}/{}", source.history.patch_sets.size(),
                                          name)] = file.content;
  }
}

PreparedSource assemble(const SourceRequest& request, const SourceChoice& choice) {
  const auto load = [&](const Origin& origin) {
    return load_snapshot(origin, request.cache, request.network, request.options.out);
  };
  Origin upstream = choice.upstream;
  if (path_exists(Path(upstream.url) / kSourceMarker))
    return already_prepared(load(upstream).files).value();

  std::vector<Snapshot> sets;
  for (const auto& set : choice.patch_sets) {
    const std::string named = upstream_named_by(set, sets.emplace_back(load(set.origin)).files);
    if (!named.empty() && named != upstream.commit && request.options.ref.empty()) {
      log::info("Following the upstream commit that the patch set names: " + named);
      upstream.commit = named;
      upstream.ref.clear();
    }
  }
  Snapshot base = load(upstream);
  if (!base.commit.empty()) {
    log::info(fmt::format("Source: {} at {}{:.12}{}", upstream.url,
                          base.commit.starts_with(upstream.ref) ? "" : upstream.ref + ", ",
                          base.commit, choice.reason.empty() ? "" : ". " + choice.reason));
  }
  SourceHistory history{ingredient_of(upstream, request.recipe.source, base)};
  history.edited = is_plain_folder(upstream.url);
  PreparedSource source{std::move(base.files), history, base.time, base.submodules};
  for (std::size_t i = 0; i < sets.size(); ++i) {
    const PatchSet& set = choice.patch_sets[i];
    source.history.patch_sets.push_back(
        ingredient_of(set.origin, request.recipe.patch_sets[i].origin, sets[i]));
    source.history.edited |= is_plain_folder(set.origin.url);
    apply_patch_set(source, set, sets[i].files);
  }
  return source;
}

void apply_rewrite(PreparedSource& source, const Rewrite& rewrite, const SourceRequest& request) {
  if (rewrite.windows_only && !for_windows(request.options)) return;
  const std::string& torch = request.torch;
  const Ingredient record{.name = rewrite.file + ": " + rewrite.reason,
                          .sha256 = sha256_hex(rewrite.find + '\n' + rewrite.replace)};
  const bool wanted =
      rewrite.torch.empty() || (!torch.empty() && Version(torch).satisfies(rewrite.torch));
  if (!wanted || has(source.history.patches, record)) return;
  const Regex pattern(rewrite.find);
  const auto file = source.files.find(rewrite.file);
  if (file != source.files.end() && pattern.found_in(file->second.content)) {
    file->second.content = pattern.replace_all(file->second.content, rewrite.replace);
    source.history.patches.push_back(record);
  } else if (!source.history.edited && has(rewrite.commits, source.history.upstream.commit)) {
    fail(Exit::Source, "patch-failed",
         fmt::format("A rewrite that this commit needs matches nothing in {}.", rewrite.file),
         "Correct the rewrite's pattern, or its list of commits.", rewrite.reason);
  }
}

}  // namespace

Tree PreparedSource::marked() const {
  std::map<std::string, Origin> remote = submodules;
  std::erase_if(remote, [](auto& entry) { return !is_remote(entry.second.url); });
  Tree tree = files;
  tree[kSourceMarker] = {dump({{"format", kMarkerFormat},
                               {"history", history},
                               {"time", time},
                               {"submodules", remote},
                               {"licences", patch_set_licences},
                               {"digest", tree_digest(files)}})};
  return tree;
}

PreparedSource prepare_source(const SourceRequest& request, const SourceChoice& choice) {
  PreparedSource source = request.bundled != nullptr ? already_prepared(*request.bundled).value()
                                                     : assemble(request, choice);
  for (const auto& rewrite : request.recipe.rewrites) apply_rewrite(source, rewrite, request);
  const std::vector<Ingredient> earlier = source.history.user_patches;
  for (const auto& file : request.options.patches) {
    const std::string text = read_input(file, kMostPatchMib);
    const Ingredient record{.name = Path(file).filename().string(), .sha256 = sha256_hex(text)};
    if (std::ranges::find(earlier, record.sha256, &Ingredient::sha256) != earlier.end()) continue;
    apply_patch(source.files, text, file);
    source.history.user_patches.push_back(record);
  }
  return source;
}

void add_submodules(PreparedSource& source, const Strings& paths, const SourceRequest& request) {
  for (const auto& path : paths) {
    const auto origin = source.submodules.find(path);
    if (origin == source.submodules.end() || !subtree(source.files, path).empty()) continue;
    if (origin->second.url.empty()) {
      fail(Exit::Source, "submodule-missing",
           fmt::format(".gitmodules gives no address for {}.", path),
           "Add it there, or put its files in a tree from `apexbuild source --out DIR`.");
    }
    graft(source.files, path,
          load_snapshot(origin->second, request.cache, request.network, request.options.out).files);
  }
}

Tree licence_files(const Tree& files) {
  static const Regex licence(R"((?i)^(LICEN[CS]E|COPYING|[\w-]*NOTICE)[\w.-]*$)");
  Tree found;
  for (const auto& [name, file] : files) {
    if (file.kind != File::Kind::Symlink && licence.found_in(name)) found[name] = {file.content};
  }
  return found;
}

}  // namespace apexbuild
