#include "source/snapshot.h"

#include "base/embedded.h"
#include "base/error.h"
#include "base/regex.h"
#include "os/files.h"
#include "source/git.h"

namespace apexbuild {
namespace {

Tree builtin_folder(const std::string& folder) {
  Tree all;
  for (const auto& [name, content] : embedded_files())
    all[std::string(name)] = {std::string(content)};
  return subtree(all, folder);
}

Tree plain_folder(const Path& given, const Cache& cache, const Path& out) {
  static const Regex left_over(
      R"(^(build|dist)$|(^|/)(\.git|\.venv|__pycache__|[^/]*\.egg-info)$)");
  const Path folder = fs::canonical(given);
  const Path output = fs::weakly_canonical(fs::absolute(out));
  return read_tree(folder, [&](const Path& relative) {
    const Path path = folder / relative;
    return left_over.found_in(relative.generic_string()) || path == cache.root() ||
           path == output || path_exists(path / "pyvenv.cfg");
  });
}

}  // namespace

bool is_plain_folder(const std::string& location) {
  return fs::is_directory(location) &&
         (path_exists(Path(location) / kSourceMarker) || !is_repository(location));
}

Snapshot load_snapshot(const Origin& origin, const Cache& cache, const Network& network,
                       const Path& out) {
  if (origin.url.starts_with(kBuiltin)) return {builtin_folder(origin.url.substr(kBuiltin.size()))};
  if (is_plain_folder(origin.url)) return {plain_folder(origin.url, cache, out)};
  if (fs::is_directory(origin.url)) return read_repository(origin.url, origin);
  if (!is_remote(origin.url) && origin.mirrors.empty()) {
    fail(Exit::Source, "source-not-found", fmt::format("There is no folder {}.", origin.url),
         "Give a repository's address, a local repository or a plain folder. Unpack an archive "
         "first.");
  }
  return fetch_repository(origin, cache, network);
}

}  // namespace apexbuild
