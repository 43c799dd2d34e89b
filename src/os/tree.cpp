#include "os/tree.h"

#include "base/error.h"
#include "base/hash.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/interrupt.h"

namespace apexbuild {
namespace {

std::string as_prefix(const std::string& folder) {
  const std::string normal = (Path(folder) / "").lexically_normal().generic_string();
  return normal == "." ? "" : normal;
}

// With no entry below another, no write can pass through a link.
void require_plain_paths(const Tree& files) {
  TreeMeter meter("The tree", Exit::Source);
  for (const auto& [name, file] : files) {
    meter.add(name, file.content.size());
    const auto below = files.lower_bound(name + "/");
    const bool has_children = below != files.end() && below->first.starts_with(name + "/");
    if (!is_safe_relative(name) || Path(name).lexically_normal().generic_string() != name ||
        has_children) {
      fail(Exit::Source, "unsafe-path",
           fmt::format("{} leaves the tree, or is a link or file with files below it.", name),
           "Correct the patch, overlay or archive that names it.");
    }
  }
}

}  // namespace

void TreeMeter::add(const std::string& name, std::uint64_t bytes) {
  constexpr std::uint64_t kMostBytes = 8 * kGiB;
  const char* excess = ++entries_ > 200000                   ? "more than 200,000 files"
                       : bytes > kMostBytes - bytes_         ? "more than 8 GiB"
                       : name.size() > 4096                  ? "a path of more than 4096 bytes"
                       : std::ranges::count(name, '/') >= 64 ? "folders more than 64 deep"
                                                             : nullptr;
  if (excess != nullptr) {
    fail(exit_, "input-too-large", fmt::format("{} holds {}.", origin_, excess),
         "Check that it is the right one, and keep data sets and checkpoints out of it.",
         fmt::format("The limit was passed at {}", name.substr(0, 200)));
  }
  bytes_ += bytes;
}

Tree read_tree(const Path& folder, const std::function<bool(const Path&)>& skip) {
  Tree files;
  TreeMeter meter(folder.string(), Exit::Source);
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    throw_if_interrupted();
    const Path relative = entry->path().lexically_relative(folder);
    if (skip && skip(relative)) {
      entry.disable_recursion_pending();
      continue;
    }
    const bool regular = fs::is_regular_file(entry->symlink_status());
    const std::string name = relative.generic_string();
    meter.add(name, regular ? entry->file_size() : 0);
    if (entry->is_symlink()) files[name] = {fs::read_symlink(*entry).string(), File::Kind::Symlink};
    if (regular)
      files[name].kind = is_executable(*entry) ? File::Kind::Executable : File::Kind::Regular;
  }
  for (auto& [name, file] : files) {
    if (file.kind != File::Kind::Symlink) file.content = read_file(folder / name);
  }
  return files;
}

void sync_tree(const Tree& files, const Path& folder) {
  require_plain_paths(files);
  fs::create_directories(folder);
  std::vector<Path> unwanted;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    const std::string name = entry->path().lexically_relative(folder).generic_string();
    const auto below = files.lower_bound(name + "/");
    const bool wanted = fs::is_directory(entry->symlink_status())
                            ? below != files.end() && below->first.starts_with(name + "/")
                            : files.contains(name);
    if (wanted) continue;
    unwanted.push_back(entry->path());
    entry.disable_recursion_pending();
  }
  for (const auto& path : unwanted) remove_tree(path);
  for (const auto& [name, file] : files) {
    if (file.kind == File::Kind::Symlink) {
      replace_symlink(folder / name, file.content);
    } else {
      write_if_changed(folder / name, file.content, file.kind == File::Kind::Executable);
    }
  }
}

Tree subtree(const Tree& files, const std::string& folder) {
  const std::string prefix = as_prefix(folder);
  Tree below;
  for (auto at = files.lower_bound(prefix); at != files.end() && at->first.starts_with(prefix);
       ++at) {
    below.emplace(at->first.substr(prefix.size()), at->second);
  }
  return below;
}

void graft(Tree& onto, const std::string& folder, const Tree& files) {
  const std::string prefix = as_prefix(folder);
  for (const auto& [name, file] : files) onto[prefix + name] = file;
}

std::string tree_digest(const Tree& files) {
  std::string listing;
  for (const auto& [name, file] : files) {
    listing += fmt::format("{} {} {}{}", sha256_hex(file.content), static_cast<int>(file.kind),
                           name, '\0');
  }
  return sha256_hex(listing);
}

}  // namespace apexbuild
