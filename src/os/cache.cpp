#include "os/cache.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/json.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/lock.h"
#include "os/state.h"

namespace apexbuild {
namespace {

// Written last, so an interrupted install is never taken for a whole one.
constexpr const char* kCompleteMarker = ".apexbuild-complete";

Path default_cache_folder() {
  if (!get_env("XDG_CACHE_HOME").empty()) return Path(get_env("XDG_CACHE_HOME")) / "apexbuild";
  if (kWindows && !get_env("LOCALAPPDATA").empty())
    return Path(get_env("LOCALAPPDATA")) / "apexbuild";
  if (!home_folder().empty()) return home_folder() / ".cache/apexbuild";
  fail(Exit::Environment, "no-cache-folder",
       "This user has no home folder, and neither HOME nor XDG_CACHE_HOME is set.",
       "Pass --cache-dir with a folder that you can write.");
}

}  // namespace

Cache::Cache(const Path& folder, bool read_only)
    : root_(fs::weakly_canonical(fs::absolute(folder.empty() ? default_cache_folder() : folder))),
      read_only_(read_only) {}

void Cache::claim() const {
  // Other builds may be starting too, and each writes the tag before any area.
  const auto taken = std::ranges::find_if(kAreas, [&](auto& area) {
    // A CI restores ccache's store on its own, with no tag beside it.
    return area != "ccache" && !list_folder(root_ / area).empty();
  });
  if (path_exists(root_ / kTag)) return;
  if (taken != kAreas.end()) {
    fail(Exit::Usage, "folder-not-ours",
         fmt::format("{} holds files that apexbuild did not write.", root_ / *taken),
         "Give --cache-dir a folder of its own.");
  }
  write_file(root_ / kTag, "Signature: 8a477f597d28d172789f06886806bc55\n");
}

Path Cache::entry(const std::string& area, const std::string& name) const {
  Path path = root_ / area / name;
  std::error_code ignored;
  if (!read_only_) fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return path;
}

Json Cache::remember(const std::string& key, const std::vector<Path>& files,
                     const std::function<Json()>& compute) const {
  std::string inputs = key + file_stamp(own_executable());
  for (const auto& file : files) inputs += fmt::format("\n{} {}", file, file_stamp(file));
  const Path file = entry("facts", short_hash(inputs) + ".json");
  std::unique_lock lock(answers_mutex_);
  Json answer =
      answers_.contains(file.string()) ? Json::parse(answers_[file.string()]) : read_state(file);
  if (!answer.is_object()) {
    lock.unlock();
    answer = compute();
    lock.lock();
    answers_[file.string()] = dump(answer);
    if (!read_only_ && !answer.contains("error")) write_state(file, answer);
  }
  return answer;
}

std::optional<Path> Cache::installed(const std::string& area, const std::string& name) const {
  const Path folder = entry(area, name);
  // Environments hold their own path, so one that was moved with the cache is not whole either.
  if (read_file_or_empty(folder / kCompleteMarker) != folder.string()) return std::nullopt;
  return folder;
}

void Cache::discard(const Path& installed) { remove_tree(installed / kCompleteMarker); }

Path Cache::install_once(const std::string& area, const std::string& name,
                         const std::function<void(const Path&)>& install) const {
  if (auto folder = installed(area, name)) return *folder;
  const FolderLock lock(root_ / "locks" / name);
  if (auto folder = installed(area, name)) return *folder;
  Path folder = entry(area, name);
  remove_tree(folder);
  fs::create_directories(folder.parent_path());
  install(folder);
  write_file(folder / kCompleteMarker, folder.string());
  return folder;
}

}  // namespace apexbuild
