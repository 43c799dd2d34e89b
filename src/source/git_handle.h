// Shared by the files that call libgit2.
#pragma once

#include <git2.h>

#include <memory>
#include <string>

namespace apexbuild {

template <typename T>
using GitHandle = std::unique_ptr<T, void (*)(T*)>;

// Calls a libgit2 function that gives an object through its first parameter. Null if it fails.
template <typename T, typename... Parameters, typename... Arguments>
GitHandle<T> git_make(void (*release)(T*), int (*make)(T**, Parameters...),
                      Arguments&&... arguments) {
  [[maybe_unused]] static const int started = [] {
    const int count = git_libgit2_init();
    // We run no hooks, and a repository mounted into a container belongs to another user.
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
    return count;
  }();
  T* object = nullptr;
  return {make(&object, std::forward<Arguments>(arguments)...) == 0 ? object : nullptr, release};
}

inline std::string git_message() {
  const git_error* error = git_error_last();
  return error != nullptr && error->message != nullptr ? error->message : "";
}

inline GitHandle<git_repository> open_repository(const std::string& folder) {
  return git_make(git_repository_free, git_repository_open_ext, folder.c_str(),
                  GIT_REPOSITORY_OPEN_NO_SEARCH, nullptr);
}

inline GitHandle<git_object> find_commit(git_repository* repository, const std::string& revision) {
  return git_make(git_object_free, git_revparse_single, repository,
                  (revision + "^{commit}").c_str());
}

}  // namespace apexbuild
