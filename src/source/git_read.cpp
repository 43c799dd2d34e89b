#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"
#include "net/url.h"
#include "source/git.h"
#include "source/git_handle.h"

namespace apexbuild {
namespace {

[[noreturn]] void refuse_incomplete(const Path& folder, const std::string& name) {
  fail(Exit::Source, "source-incomplete",
       fmt::format("The repository {} lacks the content of {}.", folder, name),
       "Check that commit out there once, which makes git fetch it, or clone it again without "
       "--filter.",
       git_message());
}

// Lists first, since a small repository can name one folder a billion times.
class GitTreeReader {
 public:
  explicit GitTreeReader(git_repository* repository)
      : repository_(repository),
        database_(git_make(git_odb_free, git_repository_odb, repository)),
        meter_(git_repository_path(repository), Exit::Source) {}

  void read(const git_oid* id, Snapshot& snapshot) {
    list(id, "", snapshot);
    for (const auto& [name, its_id] : blobs_) {
      const auto blob = git_make(git_blob_free, git_blob_lookup, repository_, &its_id);
      if (!blob) refuse_incomplete(git_repository_path(repository_), name);
      snapshot.files[name].content.assign(static_cast<const char*>(git_blob_rawcontent(blob.get())),
                                          git_blob_rawsize(blob.get()));
    }
  }

 private:
  std::size_t size_of(const git_oid* id) const {
    std::size_t size = 0;
    git_object_t type = GIT_OBJECT_ANY;
    return git_odb_read_header(&size, &type, database_.get(), id) == 0 ? size : 0;
  }

  void list(const git_oid* id, const std::string& prefix, Snapshot& snapshot) {
    const auto tree = git_make(git_tree_free, git_tree_lookup, repository_, id);
    if (!tree) refuse_incomplete(git_repository_path(repository_), prefix + ".");
    for (std::size_t i = 0; i < git_tree_entrycount(tree.get()); ++i) {
      const git_tree_entry* entry = git_tree_entry_byindex(tree.get(), i);
      const git_oid* its_id = git_tree_entry_id(entry);
      const std::string name = prefix + git_tree_entry_name(entry);
      const git_filemode_t mode = git_tree_entry_filemode(entry);
      meter_.add(name,
                 mode == GIT_FILEMODE_TREE || mode == GIT_FILEMODE_COMMIT ? 0 : size_of(its_id));
      if (mode == GIT_FILEMODE_TREE) {
        list(its_id, name + "/", snapshot);
      } else if (mode == GIT_FILEMODE_COMMIT) {
        snapshot.submodules[name].commit = git_oid_tostr_s(its_id);
      } else {
        blobs_[name] = *its_id;
        if (mode == GIT_FILEMODE_LINK) snapshot.files[name].kind = File::Kind::Symlink;
        if (mode == GIT_FILEMODE_BLOB_EXECUTABLE)
          snapshot.files[name].kind = File::Kind::Executable;
      }
    }
  }

  git_repository* repository_;
  GitHandle<git_odb> database_;
  TreeMeter meter_;
  std::map<std::string, git_oid> blobs_;
};

void locate_submodules(Snapshot& snapshot, const std::string& parent) {
  if (!snapshot.files.contains(".gitmodules")) return;
  for (const auto& section : split(snapshot.files[".gitmodules"].content, "[")) {
    const auto value = [&](const std::string& key) {
      return Regex(R"((?m)^\s*)" + key + R"(\s*=\s*(.*?)\s*$)").capture(section);
    };
    const auto found = snapshot.submodules.find(value("path"));
    if (found == snapshot.submodules.end()) continue;
    const std::string url = value("url");
    const bool beside_remote = url.starts_with(".") && is_remote(parent);
    found->second.url = beside_remote ? url_join(parent + "/", url) : resolve_location(url, parent);
    // A clone made with --recursive has it already.
    const Path checked_out = Path(parent) / found->first;
    if (is_repository(checked_out) &&
        find_commit(open_repository(checked_out.string()).get(), found->second.commit)) {
      found->second.url = checked_out.string();
    }
  }
}

}  // namespace

bool is_repository(const Path& folder) { return open_repository(folder.string()) != nullptr; }

Snapshot read_repository(const Path& folder, const Origin& origin) {
  const auto repository = open_repository(folder.string());
  const std::string revision = !origin.commit.empty() ? origin.commit
                               : origin.ref.empty()   ? "HEAD"
                                                      : origin.ref;
  auto object = find_commit(repository.get(), revision);
  if (!object) object = find_commit(repository.get(), "origin/" + revision);
  if (!object) {
    fail(Exit::Source, "ref-not-found",
         fmt::format("{} has no {}{}.", origin.url,
                     origin.commit.empty() ? "tag, branch or commit " : "commit ", revision),
         "Fetch it there (git fetch --tags --unshallow), or name one that it has with --ref or "
         "--patch-ref, such as HEAD.");
  }
  const auto* commit = reinterpret_cast<const git_commit*>(object.get());
  Snapshot snapshot{{}, git_oid_tostr_s(git_commit_id(commit)), git_commit_time(commit)};
  // git would also take a branch or a tag whose name is those 40 digits.
  if (origin.commit.size() == 40 && snapshot.commit != origin.commit) {
    fail(Exit::Source, "commit-mismatch",
         fmt::format("In {}, {} names the commit {}.", origin.url, origin.commit, snapshot.commit),
         "Pin a commit's own hash, not a tag's, and check that the repository is the right one.");
  }
  GitTreeReader(repository.get()).read(git_commit_tree_id(commit), snapshot);
  locate_submodules(snapshot, origin.url);
  return snapshot;
}

std::string git_setting(const std::string& name) {
  const auto live = git_make(git_config_free, git_config_open_default);
  if (!live) return {};
  const auto entry =
      git_make(git_config_entry_free, git_config_get_entry, live.get(), name.c_str());
  return entry && entry->value != nullptr ? entry->value : "";
}

std::string rewritten_url(const std::string& url) {
  const auto config = git_make(git_config_free, git_config_open_default);
  if (!config) return url;
  const auto entries = git_make(git_config_iterator_free, git_config_iterator_glob_new,
                                config.get(), R"(^url\..*\.insteadof$)");
  std::string best = url;
  std::size_t longest = 0;
  for (git_config_entry* entry = nullptr; entries && git_config_next(&entry, entries.get()) == 0;) {
    const std::string prefix = entry->value != nullptr ? entry->value : "";
    if (prefix.size() <= longest || !url.starts_with(prefix)) continue;
    longest = prefix.size();
    best = Regex(R"(^url\.(.*)\.insteadof$)").capture(entry->name) + url.substr(longest);
  }
  return best;
}

}  // namespace apexbuild
